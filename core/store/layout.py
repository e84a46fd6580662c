"""The store of one film: its root, and the record of each shot. docs/store.md describes the format."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import Any, Self

from pydantic import ValidationError

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frames import batches
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.film import Film, Rectangle
from stereoroto.core.media.locations import locate, refusing_unreadable
from stereoroto.core.store.keys import Keys, metadata_key
from stereoroto.core.store.lock import LOCK_KEY, holding, writable
from stereoroto.core.store.output import Output

FORMAT = 1
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", LOCK_KEY}


class Root(Frozen):
    format: int = FORMAT
    film: Film
    recipe: dict[str, Any]
    """The latest run's, which `pipeline` reads. A shot whose result was made otherwise is stale."""
    shots: tuple[Shot, ...] = ()


class Change(Frozen):
    """From one result of a shot to the next. Each is from 0 to 1."""

    mattes: float
    """The share of people's pixels that changed hands."""
    poses: float
    """How far a keypoint moved on average, over the person's size."""

    @property
    def size(self) -> float:
        return max(self.mattes, self.poses)

    @property
    def in_words(self) -> dict[str, str]:
        return {"mattes changed": f"{self.mattes:.1%}", "poses moved": f"{self.poses:.1%}"}


class Result(Frozen):
    """One whole result of a shot. It is enough to read the result, whatever has changed since."""

    fingerprints: dict[str, str]
    ingredients: dict[str, str]
    """A hash of each thing that the fingerprints depend on, to tell why a result is stale."""
    versions: dict[str, int] = {}  # noqa: RUF012 - pydantic copies it
    """Each stage's version."""
    graphs: int | None = None
    """The version of the networks' graphs, if any network ran."""
    precisions: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """For each stage that ran a network, the devices and number formats that the workers really used."""
    batch: int
    active: Rectangle
    """The part of the source's picture that the labels and the disparity cover."""
    people: int
    seconds: dict[str, float]
    """CPU time."""
    finished: datetime
    change: Change | None = None
    """From the result that it replaced."""


class Record(Frozen):
    """Only the holder of the store's lock writes it, and in one step: that is how a shot switches to a new result."""

    current: Result | None = None
    earlier: tuple[Result, ...] = ()
    """The latest first."""
    failure: str | None = None
    """Why the last attempt failed."""
    locked: bool = False
    """Someone approved the current result, so no run replaces it."""


class Store:
    def __init__(self, location: str, root: Root) -> None:
        self.location, self.root, self.keys = location, root, Keys(location)

    @property
    def film(self) -> Film:
        return self.root.film

    @classmethod
    def open(cls, typed: str | os.PathLike[str]) -> Self:
        location = locate(typed)
        if (root := _read_root(location)) is None:
            raise InputError(f"There is no store at {location}; `stereoroto run` makes one.")
        return cls(location, root)

    @classmethod
    @contextmanager
    def held(cls, typed: str | os.PathLike[str]) -> Iterator[Self]:
        """Open, and locked against any other writer of records."""
        with holding(cls.open(typed).location):
            yield cls.open(typed)

    @classmethod
    def claim(cls, typed: str | os.PathLike[str], film: Film, recipe: dict[str, Any]) -> Self:
        """The store that this film may use, with nothing written yet."""
        location = locate(typed)
        before = check_claim(location, film)
        return cls(location, Root(film=film, recipe=recipe, shots=before.shots if before else ()))

    def save(self, **changes: object) -> None:
        self.root = self.root.model_copy(update=changes)
        with writable(self.location):
            self.keys.write_group("", {"stereoroto": self.root.model_dump(mode="json")})
            self.keys.write_group("shots")

    def record(self, shot: Shot) -> Record:
        return Record.model_validate(self.keys.attributes(shot_path(shot)) or {})

    def write_record(self, shot: Shot, record: Record) -> None:
        self.keys.write_group(shot_path(shot), record.model_dump(mode="json"))

    def amend(self, shot: Shot, **changes: object) -> None:
        self.write_record(shot, self.record(shot).model_copy(update=changes))

    def switch(self, shot: Shot, result: Result) -> None:
        record = self.record(shot)
        known = [one for one in (record.current, *record.earlier) if one and one.fingerprints != result.fingerprints]
        earlier = tuple(sorted(known, key=lambda one: one.finished, reverse=True))
        self.write_record(shot, record.model_copy(update={"current": result, "earlier": earlier, "failure": None}))

    def fail(self, shot: Shot, cause: str) -> None:
        self.amend(shot, failure=cause)

    def outputs(self, shot: Shot, fingerprints: dict[str, str], batch: int) -> dict[str, Output]:
        parts = batches(shot.frames, batch)
        return {
            stage: Output(self.keys, f"{shot_path(shot)}/{stage}/{fingerprint}", parts)
            for stage, fingerprint in fingerprints.items()
        }


def shot_path(shot: Shot) -> str:
    """By its frames, so that a shot that is renamed keeps its results."""
    return f"shots/{shot.start:07}-{shot.stop:07}"


def check_claim(location: str, film: Film) -> Root | None:
    """What is at the location now. Raises InputError if it is anything but this film's store, or nothing."""
    if (root := _read_root(location)) and root.film.identity != film.identity and _place(root.film) != _place(film):
        raise InputError(
            f"The store {location} belongs to another film, {root.film.reels[0].origin('left')}"
            f" ({root.film.frame_count} frames, {root.film.size[0]}×{root.film.size[1]}); give this one its own."
        )
    return root


def _place(film: Film) -> object:
    """New pictures under the same names, and of the same length and size, are a new version of the same film."""
    files = [[source.file_of(0) for source in reel.sources] for reel in film.reels]
    return files, film.frame_count, film.size, film.eyes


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
    """A feature's root takes a while to parse, and every task opens it."""
    root = json.loads(content)["attributes"]["stereoroto"]
    if (version := root["format"]) != FORMAT:
        raise InputError(f"The store {location} has the newer format {version}; upgrade stereoroto to open it.")
    try:
        return Root.model_validate(root)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"The store {location} was made by another version of stereoroto: see its {where}.") from error


def _is_clutter(name: str) -> bool:
    """What a file manager leaves in an empty folder, or a first write that was cut short."""
    return name in _CLUTTER or name.endswith(".partial")
