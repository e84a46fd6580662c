"""What was exported into a folder, and from which results: the way to resume, and to tell what is stale.

The manifests lie in the folder, and move with it. The store only lists the folders.
"""

import os
import posixpath
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import PARTIAL, write_text
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.parts import PARTS
from stereoroto.core.base.people import SHARED
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.pipeline.status import wanted_prints
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult

_MANIFESTS = ".stereoroto"
_SET_ASIDE = "edited"
_SEVERAL = "film"

Stamp = tuple[int, int]
"""A file's size, and the second in which it was last changed."""


class Manifest(Frozen):
    """The record of some exported files. It is stored as JSON, so its fields keep their names."""

    store: str
    film: str
    """The store's identity."""
    format: str
    editions: dict[str, str]
    """Of each shot's result, by the shot's id, or in format 1 by its first index."""
    places: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it
    """`place_of` each. Format 1 has none."""
    made: str
    """A fingerprint of all that decides the files' content."""
    files: dict[str, str]
    """Each path in the folder, and whose file it is: a person's name, or a `part_owner`."""
    stamps: dict[str, Stamp] = {}  # noqa: RUF012
    """Empty until every file is written."""
    signed: float = 0
    """When it was written, in seconds since the epoch."""


def part_owner(name: str, part: int) -> str:
    return f"{name}\t{PARTS[part]}"


class StaleExport(Frozen):
    folder: str
    format: str
    shot: str

    def __str__(self) -> str:
        return f"{self.shot}: the {self.format} export in {self.folder} is stale."


def place_of(shot: ShotResult) -> str:
    """Hash what a shot is called and how its frames are numbered, which an edit may change with no new result."""
    return fingerprint(
        shot.name, shot.frames.start, shot.rows.start, len(shot.frames), shot.film.timecode(shot.shot.start)
    )


@contextmanager
def recording(folder: Path, manifest: Manifest) -> Iterator[None]:
    """Write a manifest before its files are written, and again with their stamps afterwards.

    So the files of an export that is cut short are known as ours, and as unfinished.
    """
    shots = next(iter(manifest.editions)).partition("-")[0] if len(manifest.editions) == 1 else _SEVERAL
    path = folder / _MANIFESTS / f"{shots}-{fingerprint(list(manifest.files))}.json"
    write_text(path, manifest.model_copy(update={"signed": time.time()}).model_dump_json())
    yield
    stamps = {file: _stamp(folder / file) for file in manifest.files}
    write_text(path, manifest.model_copy(update={"signed": time.time(), "stamps": stamps}).model_dump_json())


class ExportFolder:
    """A folder's exports of one store, as the latest manifest of each file tells them."""

    def __init__(self, store: Store, folder: Path, shots: Iterable[StoredShot] | None = None) -> None:
        """Read the folder's manifests. A feature has thousands, so given `shots` it reads only theirs."""
        self._store, self._folder = store, folder
        # Format 1 knew a shot by its first index, with which its id begins.
        self._ids = {str(int(one.id[:7])): one.id for one in (*store.root.retired, *store.root.shots) if "-" in one.id}
        names = {shot.id: shot.id.partition("-")[0] for shot in shots or ()}
        wanted = (
            None
            if shots is None
            else {_SEVERAL, *names.values(), *(old for old, new in self._ids.items() if new in names)}
        )
        paths = (folder / _MANIFESTS).glob("[!.]*.json")
        texts = (path.read_bytes() for path in paths if wanted is None or path.name.partition("-")[0] in wanted)
        manifests = map(self._parsed, texts)
        latest = {file: one for one in sorted(manifests, key=lambda one: one.signed) for file in one.files}
        self._manifests = {
            file: one for file, one in latest.items() if one.store == store.location or one.film == store.root.identity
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

    def remove_outdated(self, format: str, shots: Sequence[Shot], *, whole: bool, parts: bool) -> None:
        """Remove what some shots that have just been exported no longer have.

        That is the files of people who were dropped, merged or renamed, and with `parts` those of the parts that
        are no longer seen. If the shots were exported `whole`, it is also the frames that have left them, and any file
        of a shot that is gone which lies among theirs.
        """
        exported, living = {shot.shot.id: shot for shot in shots}, {shot.id for shot in self._store.root.shots}
        own = {file: one for file, one in self._manifests.items() if one.format == format and len(one.editions) == 1}
        folders = {posixpath.dirname(file) for file, one in own.items() if one.editions.keys() <= exported.keys()}
        emptied = set()
        for file, manifest in own.items():
            if shot := exported.get(key := next(iter(manifest.editions))):
                name, _, part = manifest.files[file].partition("\t")
                is_absent = name not in (*SHARED, *shot.names.values())
                if parts and part and not is_absent:
                    is_absent = PARTS.index(part) not in shot.parts_in_view[shot.id_of(name)]
                is_outdated = is_absent or (whole and _has_moved(manifest, shot))
            else:
                is_outdated = whole and key not in living and posixpath.dirname(file) in folders
            if is_outdated and self._is_intact(file):
                (self._folder / file).unlink()
                emptied |= {self._folder / parent for parent in Path(file).parents[:-1]}
        for folder in sorted(emptied, reverse=True):
            if not any(folder.iterdir()):
                folder.rmdir()

    def stale(self, shots: Iterable[StoredShot]) -> list[StaleExport]:
        """List the shots with a file that the store, brought up to date, would not give."""
        store, exported, found = self._store, dict[str, list[tuple[str, Manifest]]](), []
        fixes = Fixes(store)
        for file, manifest in self._manifests.items():
            for key in manifest.editions:
                exported.setdefault(key, []).append((file, manifest))
        for shot in (shot for shot in shots if shot.id in exported and shot.recipe):
            record = store.record(shot)
            current = record.current and ShotResult(store, shot, record.current)
            wanted = fingerprint(wanted_prints(shot, Recipe.of(store, shot, fixes), record.current, fixes))
            wanted = current.edition if current and record.locked else wanted
            formats = {
                manifest.format
                for file, manifest in exported[shot.id]
                if (
                    manifest.editions[shot.id] != wanted
                    or not manifest.stamps
                    or (current and _has_moved(manifest, current))
                )
                and (self._folder / file).exists()
            }
            found += [StaleExport(folder=str(self._folder), format=one, shot=shot.name) for one in sorted(formats)]
        return found

    def _parsed(self, text: bytes) -> Manifest:
        manifest = Manifest.model_validate_json(text)
        editions = {key if manifest.places else self._ids.get(key, key): one for key, one in manifest.editions.items()}
        return manifest.model_copy(update={"editions": editions})

    def _is_intact(self, file: str) -> bool:
        stamp = self._manifests[file].stamps.get(file) if file in self._manifests else None
        return stamp is not None and (self._folder / file).exists() and stamp == _stamp(self._folder / file)


def _has_moved(manifest: Manifest, shot: ShotResult) -> bool:
    """Tell whether a shot has another name or other frames than when it was exported."""
    if manifest.places:
        return manifest.places[shot.shot.id] != place_of(shot)
    return shot.shot.id != f"{shot.shot.start:07}-{shot.shot.stop:07}"


def register_folder(store: Store, folder: Path) -> None:
    """Note in the store that it has been exported to a folder."""
    with suppress(OSError):  # Someone who may only read a store may still export from it.
        store.keys.write_group("exports")
        store.keys.write_group(f"exports/{fingerprint(str(folder))}", {"folder": str(folder)})


def stale_exports(store: Store, shots: Collection[StoredShot]) -> list[StaleExport]:
    """List what is stale in every folder that the store has been exported to, and that this machine can see."""
    entries = (store.keys.attributes(f"exports/{name}") for name in store.keys.names("exports") if name != "zarr.json")
    folders = sorted(entry["folder"] for entry in entries if entry)
    return [stale for folder in folders for stale in ExportFolder(store, Path(folder), shots).stale(shots)]


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_size, int(status.st_mtime)
