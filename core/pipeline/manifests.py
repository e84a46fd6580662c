"""What was exported into a folder, and from which results: the way to resume, and to tell what is stale.

The receipts lie in the folder, and move with it. The store only lists the folders.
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

_RECEIPTS = ".stereoroto"
_SET_ASIDE = "edited"
_SEVERAL = "film"

Stamp = tuple[int, int]
"""A file's size, and the second in which it was last changed."""


class Receipt(Frozen):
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


class StaleExport(Frozen):
    folder: str
    format: str
    shot: str

    def __str__(self) -> str:
        return f"{self.shot}: the {self.format} export in {self.folder} is stale."


@contextmanager
def signing(folder: Path, receipt: Receipt) -> Iterator[None]:
    """The files are claimed before they are written, so that those of an export that is cut short are known as ours."""
    shots = str(*receipt.editions) if len(receipt.editions) == 1 else _SEVERAL
    path = folder / _RECEIPTS / f"{shots}-{fingerprint(list(receipt.files))}.json"
    write_text(path, receipt.model_copy(update={"signed": time.time()}).model_dump_json())
    yield
    stamps = {file: _stamp(folder / file) for file in receipt.files}
    write_text(path, receipt.model_copy(update={"signed": time.time(), "stamps": stamps}).model_dump_json())


class Ledger:
    """The latest receipt for each of a store's files in one folder."""

    def __init__(self, store: Store, folder: Path, shots: Iterable[Shot] | None = None) -> None:
        """A feature has thousands of receipts. Given `shots`, it reads only theirs."""
        self._store, self._folder = store, folder
        wanted = None if shots is None else {_SEVERAL, *(str(shot.start) for shot in shots)}
        paths = (folder / _RECEIPTS).glob("[!.]*.json")
        texts = (path.read_bytes() for path in paths if wanted is None or path.name.partition("-")[0] in wanted)
        receipts = map(Receipt.model_validate_json, texts)
        latest = {file: one for one in sorted(receipts, key=lambda one: one.signed) for file in one.files}
        self._receipts = {
            file: one for file, one in latest.items() if one.store == store.location or one.film == store.film.identity
        }

    @property
    def is_empty(self) -> bool:
        return not self._receipts

    def has(self, wanted: Receipt) -> bool:
        return all(self._is_intact(file) and self._receipts[file].made == wanted.made for file in wanted.files)

    def check(self, files: Iterable[str]) -> None:
        """Raises InputError if any of the files is someone else's."""
        for file in files:
            if file not in self._receipts and os.path.lexists(self._folder / file):
                raise InputError(f"{self._folder / file} is not an export of this film; choose another folder.")

    def make_way(self, files: Collection[str]) -> list[Path]:
        """Set aside those that someone has changed since they were exported. Returns where they are now."""
        ours, moved = [file for file in files if file in self._receipts], []
        aside = self._folder / _SET_ASIDE / datetime.now().strftime("%Y%m%d-%H%M%S-%f")
        for file in ours:
            if self._receipts[file].stamps and not self._is_intact(file) and (self._folder / file).exists():
                (aside / file).parent.mkdir(parents=True, exist_ok=True)
                moved.append((self._folder / file).rename(aside / file))
        for interrupted in {(self._folder / file).parent for file in ours if not self._receipts[file].stamps}:
            for partial in interrupted.glob(f"{PARTIAL}*"):
                partial.unlink(missing_ok=True)
        return moved

    def remove_departed(self, format: str, names: Mapping[int, Collection[str]]) -> None:
        """The files of people who have been dropped, merged or renamed. `names` are by each shot's first index."""
        emptied = set()
        for file, receipt in self._receipts.items():
            present = names.get(min(receipt.editions))
            departed = present is not None and receipt.files[file] not in (*SHARED, *present)
            if receipt.format == format and departed and self._is_intact(file):
                (self._folder / file).unlink()
                emptied.add((self._folder / file).parent)
        for folder in emptied:
            if not any(folder.iterdir()):
                folder.rmdir()

    def stale(self, shots: Iterable[Shot]) -> list[StaleExport]:
        """The shots with a file that the store, brought up to date, would not give."""
        recipe, exported = Recipe.of(self._store), dict[int, list[tuple[str, Receipt]]]()
        for file, receipt in self._receipts.items():
            for start in receipt.editions:
                exported.setdefault(start, []).append((file, receipt))
        found = []
        for shot in (shot for shot in shots if shot.start in exported):
            wanted = fingerprint(recipe.for_shot(self._store, shot).fingerprints(shot))
            formats = {
                receipt.format
                for file, receipt in exported[shot.start]
                if (receipt.editions[shot.start] != wanted or not receipt.stamps) and (self._folder / file).exists()
            }
            found += [StaleExport(folder=str(self._folder), format=one, shot=shot.name) for one in sorted(formats)]
        return found

    def _is_intact(self, file: str) -> bool:
        stamp = self._receipts[file].stamps.get(file) if file in self._receipts else None
        return stamp is not None and (self._folder / file).exists() and stamp == _stamp(self._folder / file)


def remember(store: Store, folder: Path) -> None:
    with suppress(OSError):  # Someone who may only read a store may still export from it.
        store.keys.write_group("exports")
        store.keys.write_group(f"exports/{fingerprint(str(folder))}", {"folder": str(folder)})


def stale_exports(store: Store, shots: Collection[Shot]) -> list[StaleExport]:
    """In every folder that the store has been exported to, and that this machine can see."""
    entries = (store.keys.attributes(f"exports/{name}") for name in store.keys.names("exports") if name != "zarr.json")
    folders = sorted(entry["folder"] for entry in entries if entry)
    return [stale for folder in folders for stale in Ledger(store, Path(folder), shots).stale(shots)]


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_size, int(status.st_mtime)
