"""A store: its root, and the record of each shot. docs/store.md describes the format."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from typing import Self

from pydantic import ValidationError

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frames import batches
from stereoroto.core.media.editorial.selection import select_shots
from stereoroto.core.media.film import Film
from stereoroto.core.media.locations import locate, refusing_unreadable
from stereoroto.core.store.catalogue import FORMAT, Basis, Plate, Root, StoredShot
from stereoroto.core.store.format1 import upgraded_record, upgraded_root
from stereoroto.core.store.keys import Keys, UnwrittenKeys, metadata_key
from stereoroto.core.store.lock import LOCK_KEY, check_held, holding, writable
from stereoroto.core.store.output import Output
from stereoroto.core.store.records import Record, Result
from stereoroto.core.store.scans import read_plate, write_plate

_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", LOCK_KEY}


class Store:
    """The store of a film or a show. Its root is read when it is opened, and a record whenever it is wanted."""

    def __init__(self, location: str, root: Root, keys: Keys | None = None) -> None:
        self.location, self.keys = location, keys or Keys(location)
        self.use(root)

    @classmethod
    def open(cls, typed: str | os.PathLike[str]) -> Self:
        """Open the store at a path or a URL. Raises InputError if there is none."""
        location = locate(typed)
        if (root := _read_root(location)) is None:
            raise InputError(f"There is no store at {location}; `stereoroto run` makes one.")
        return cls(location, root)

    @classmethod
    def open_or_new(cls, typed: str | os.PathLike[str]) -> Self:
        """Open a store, or make an empty one without writing it. Raises InputError if anything else is there."""
        return cls(location := locate(typed), _read_root(location) or Root())

    @classmethod
    @contextmanager
    def held(cls, typed: str | os.PathLike[str]) -> Iterator[Self]:
        """Open a store, and hold its lock against any other writer of records."""
        with holding(cls.open(typed).location):
            yield cls.open(typed)

    def unwritten(self) -> Store:
        """Make a copy whose writes stay in memory."""
        return Store(self.location, self.root, UnwrittenKeys(self.location))

    def use(self, root: Root) -> None:
        """Take another root, without writing it."""
        self.root, self.plates = root, {plate.name: plate for plate in root.plates}
        starts = accumulate((plate.film.frame_count for plate in root.plates), initial=0)
        self._starts = dict(zip(self.plates, starts, strict=False))

    def save(self, **changes: object) -> None:
        """Write the root, with these of its fields changed. That migrates a store of format 1."""
        with writable(self.location):
            check_held(self.location)
            if self.root.format != FORMAT:
                write_plate(self.keys, self.root.plates[0])
            self.use(self.root.model_copy(update={**changes, "format": FORMAT}))
            self.keys.write_group("", {"stereoroto": self.root.model_dump(mode="json")})
            self.keys.write_group("shots")

    def plate(self, shot: StoredShot) -> Plate:
        """Find a shot's plate, in the version that the shot is of."""
        plate = self.plates.get(shot.plate)
        return plate if plate and plate.scan == shot.scan else read_plate(self.keys, shot.scan)

    def film(self, shot: StoredShot) -> Film:
        return self.plate(shot).film

    def place(self, shot: StoredShot) -> int:
        """Count the frames before a shot, through all the plates."""
        return self._starts.get(shot.plate, 0) + shot.start

    def select(self, frames: str | None = None, names: str | None = None) -> list[StoredShot]:
        """Pick the shots that `--frames` and `--shots` ask for. Raises InputError if they ask for what is not there."""
        shots = list(self.root.shots)
        return select_shots(self.film, shots, frames, names) if shots else []

    def record(self, shot: StoredShot) -> Record:
        """Read a shot's record, which is empty if the shot has never been run."""
        try:
            stored = self.keys.attributes(shot_path(shot.id)) or {}
        except ValueError:
            return Record(failure="Its record in the store is damaged, and with it any approval.")
        return Record.model_validate(upgraded_record(stored, shot.id, self.root.former))

    def write_record(self, shot: StoredShot, record: Record) -> None:
        if self.root.format != FORMAT:
            self.save()
        check_held(self.location)
        self.keys.write_group(shot_path(shot.id), record.model_dump(mode="json"))

    def amend(self, shot: StoredShot, **changes: object) -> None:
        """Change some fields of a shot's record."""
        self.write_record(shot, self.record(shot).model_copy(update=changes))

    def switch(self, shot: StoredShot, result: Result) -> None:
        """Make a result the shot's current one, keeping the others as earlier ones, and clear any failure."""
        record = self.record(shot)
        known = [one for one in record.results if one.fingerprints != result.fingerprints]
        earlier = tuple(sorted(known, key=lambda one: one.finished, reverse=True))
        self.write_record(shot, record.model_copy(update={"current": result, "earlier": earlier, "failure": None}))

    def fail(self, shot: StoredShot, cause: str) -> None:
        """Record why a shot failed. It keeps its results."""
        self.amend(shot, failure=cause)

    def outputs(self, basis: Basis, fingerprints: dict[str, str], batch: int) -> dict[str, Output]:
        """Locate each stage's output, from its fingerprint and the most frames in a batch."""
        parts = batches(basis.frames, batch)
        return {
            stage: Output(self.keys, f"{shot_path(basis.home)}/{stage}/{fingerprint}", parts)
            for stage, fingerprint in fingerprints.items()
        }


def shot_path(shot_id: str) -> str:
    return f"shots/{shot_id}"


def _read_root(location: str) -> Root | None:
    keys = Keys(location)
    with refusing_unreadable(location):
        is_file = keys.folder is not None and keys.folder.is_file()
        content = None if is_file else keys.read(metadata_key(""))
        if content is None and not is_file and all(map(_is_clutter, keys.names(""))):
            return None
        try:
            return _parsed_root(location, content or b"")
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{location} is not a stereoroto store, and is not empty.") from error


@lru_cache(maxsize=2)
def _parsed_root(location: str, content: bytes) -> Root:
    """Parse a root. It is cached, since a feature's takes a while and every task opens it."""
    root, keys = json.loads(content)["attributes"]["stereoroto"], Keys(location)
    if (version := root["format"]) > FORMAT:
        raise InputError(f"The store {location} has the newer format {version}; upgrade stereoroto to open it.")
    try:
        if version == 1:
            return upgraded_root(root, keys.names("shots"), has_changes=bool(keys.names("changes")))
        return Root.model_validate(root)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"The store {location} was made by another version of stereoroto: see its {where}.") from error


def _is_clutter(name: str) -> bool:
    """Tell whether a file was left by a file manager, or by a first write that was cut short."""
    return name in _CLUTTER or name.endswith(".partial")
