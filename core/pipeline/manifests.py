"""What was exported into a folder, and from which results: the way to resume, and to tell what is stale.

The manifests lie in the folder, and move with it. The store only lists the folders.
"""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import PARTIAL, write_text
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.people import SHARED
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.store.layout import Store

_MANIFESTS = ".stereoroto"
_SET_ASIDE = "edited"
_SEVERAL = "film"

Stamp = tuple[int, int]
"""A file's size, and the second in which it was last changed."""


class Manifest(Frozen):
    """The record of some exported files. It is stored as JSON, so its fields keep their names."""

    store: str
    film: str
    """Its identity."""
    format: str
    editions: dict[int, str]
    """Of each shot's result, by the shot's first index."""
    made: str
    """A fingerprint of all that decides the files' content."""
    files: dict[str, str]
    """Each path in the folder, and the name of the person whose file it is."""
    stamps: dict[str, Stamp] = {}  # noqa: RUF012 - pydantic copies it
    """Empty until every file is written."""
    signed: float = 0
    """When it was written, in seconds since the epoch."""


class StaleExport(Frozen):
    folder: str
    format: str
    shot: str

    def __str__(self) -> str:
        return f"{self.shot}: the {self.format} export in {self.folder} is stale."


@contextmanager
def recording(folder: Path, manifest: Manifest) -> Iterator[None]:
    """Write a manifest before its files are written, and again with their stamps afterwards.

    So the files of an export that is cut short are known as ours, and as unfinished.
    """
    shots = str(*manifest.editions) if len(manifest.editions) == 1 else _SEVERAL
    path = folder / _MANIFESTS / f"{shots}-{fingerprint(list(manifest.files))}.json"
    write_text(path, manifest.model_copy(update={"signed": time.time()}).model_dump_json())
    yield
    stamps = {file: _stamp(folder / file) for file in manifest.files}
    write_text(path, manifest.model_copy(update={"signed": time.time(), "stamps": stamps}).model_dump_json())


class ExportFolder:
    """A folder's exports of one store, as the latest manifest of each file tells them."""

    def __init__(self, store: Store, folder: Path, shots: Iterable[Shot] | None = None) -> None:
        """Read the folder's manifests. A feature has thousands, so given `shots` it reads only theirs."""
        self._store, self._folder = store, folder
        wanted = None if shots is None else {_SEVERAL, *(str(shot.start) for shot in shots)}
        paths = (folder / _MANIFESTS).glob("[!.]*.json")
        texts = (path.read_bytes() for path in paths if wanted is None or path.name.partition("-")[0] in wanted)
        manifests = map(Manifest.model_validate_json, texts)
        latest = {file: one for one in sorted(manifests, key=lambda one: one.signed) for file in one.files}
        self._manifests = {
            file: one for file, one in latest.items() if one.store == store.location or one.film == store.film.identity
        }

    @property
    def is_empty(self) -> bool:
        return not self._manifests

    def has(self, wanted: Manifest) -> bool:
        """Tell whether all of a manifest's files are there already, up to date and unchanged."""
        return all(self._is_intact(file) and self._manifests[file].made == wanted.made for file in wanted.files)

    def check(self, files: Iterable[str]) -> None:
        """Raise InputError if any of the files exists and is not an export of this film."""
        for file in files:
            if file not in self._manifests and os.path.lexists(self._folder / file):
                raise InputError(f"{self._folder / file} is not an export of this film; choose another folder.")

    def set_aside_edited(self, files: Collection[str]) -> list[Path]:
        """Move away the files that someone has changed since they were exported, and return where they are now.

        It also removes what an interrupted export left half written.
        """
        ours, moved = [file for file in files if file in self._manifests], []
        aside = self._folder / _SET_ASIDE / datetime.now().strftime("%Y%m%d-%H%M%S-%f")
        for file in ours:
            if self._manifests[file].stamps and not self._is_intact(file) and (self._folder / file).exists():
                (aside / file).parent.mkdir(parents=True, exist_ok=True)
                moved.append((self._folder / file).rename(aside / file))
        for interrupted in {(self._folder / file).parent for file in ours if not self._manifests[file].stamps}:
            for partial in interrupted.glob(f"{PARTIAL}*"):
                partial.unlink(missing_ok=True)
        return moved

    def remove_absent_people(self, format: str, names: Mapping[int, Collection[str]]) -> None:
        """Remove the files of people who were dropped, merged or renamed. `names` are by each shot's first index."""
        emptied = set()
        for file, manifest in self._manifests.items():
            present = names.get(min(manifest.editions))
            is_absent = present is not None and manifest.files[file] not in (*SHARED, *present)
            if manifest.format == format and is_absent and self._is_intact(file):
                (self._folder / file).unlink()
                emptied.add((self._folder / file).parent)
        for folder in emptied:
            if not any(folder.iterdir()):
                folder.rmdir()

    def stale(self, shots: Iterable[Shot]) -> list[StaleExport]:
        """List the shots with a file that the store, brought up to date, would not give."""
        recipe, exported = Recipe.of(self._store), dict[int, list[tuple[str, Manifest]]]()
        for file, manifest in self._manifests.items():
            for start in manifest.editions:
                exported.setdefault(start, []).append((file, manifest))
        found = []
        for shot in (shot for shot in shots if shot.start in exported):
            wanted = fingerprint(recipe.for_shot(self._store, shot).fingerprints(shot))
            formats = {
                manifest.format
                for file, manifest in exported[shot.start]
                if (manifest.editions[shot.start] != wanted or not manifest.stamps) and (self._folder / file).exists()
            }
            found += [StaleExport(folder=str(self._folder), format=one, shot=shot.name) for one in sorted(formats)]
        return found

    def _is_intact(self, file: str) -> bool:
        stamp = self._manifests[file].stamps.get(file) if file in self._manifests else None
        return stamp is not None and (self._folder / file).exists() and stamp == _stamp(self._folder / file)


def register_folder(store: Store, folder: Path) -> None:
    """Note in the store that it has been exported to a folder."""
    with suppress(OSError):  # Someone who may only read a store may still export from it.
        store.keys.write_group("exports")
        store.keys.write_group(f"exports/{fingerprint(str(folder))}", {"folder": str(folder)})


def stale_exports(store: Store, shots: Collection[Shot]) -> list[StaleExport]:
    """List what is stale in every folder that the store has been exported to, and that this machine can see."""
    entries = (store.keys.attributes(f"exports/{name}") for name in store.keys.names("exports") if name != "zarr.json")
    folders = sorted(entry["folder"] for entry in entries if entry)
    return [stale for folder in folders for stale in ExportFolder(store, Path(folder), shots).stale(shots)]


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_size, int(status.st_mtime)
