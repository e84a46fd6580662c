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
    """The attributes of the store's root group."""

    format: int = FORMAT
    film: Film
    recipe: dict[str, Any]
    """The latest run's recipe, which `pipeline` reads. A shot whose result was made otherwise is stale."""
    shots: tuple[Shot, ...] = ()


class Change(Frozen):
    """How much a shot's result differs from the one before. Each figure is from 0 to 1."""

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
    """How much it differs from the result that it replaced."""


class Record(Frozen):
    """A shot's results, and its state.

    Only the holder of the store's lock writes it, and in one step: that is how a shot switches to a new result.
    """

    current: Result | None = None
    earlier: tuple[Result, ...] = ()
    """The latest first."""
    failure: str | None = None
    """Why the last attempt failed."""
    locked: bool = False
    """Someone approved the current result, so no run replaces it."""


class Store:
    """One film's store. Its root is read once, when it is opened, and the records whenever they are asked for."""

    def __init__(self, location: str, root: Root) -> None:
        self.location, self.root, self.keys = location, root, Keys(location)

    @property
    def film(self) -> Film:
        return self.root.film

    @classmethod
    def open(cls, typed: str | os.PathLike[str]) -> Self:
        """Open the store at a path or a URL. Raises InputError if there is none."""
        location = locate(typed)
        if (root := _read_root(location)) is None:
            raise InputError(f"There is no store at {location}; `stereoroto run` makes one.")
        return cls(location, root)

    @classmethod
    @contextmanager
    def held(cls, typed: str | os.PathLike[str]) -> Iterator[Self]:
        """Open a store, and hold its lock against any other writer of records."""
        with holding(cls.open(typed).location):
            yield cls.open(typed)

    @classmethod
    def claim(cls, typed: str | os.PathLike[str], film: Film, recipe: dict[str, Any]) -> Self:
        """Make the store that a film is to use, writing nothing yet. Raises InputError if the location is another's."""
        location = locate(typed)
        before = check_claim(location, film)
        return cls(location, Root(film=film, recipe=recipe, shots=before.shots if before else ()))

    def save(self, **changes: object) -> None:
        """Write the root, with these of its fields changed."""
        self.root = self.root.model_copy(update=changes)
        with writable(self.location):
            self.keys.write_group("", {"stereoroto": self.root.model_dump(mode="json")})
            self.keys.write_group("shots")

    def record(self, shot: Shot) -> Record:
        """Read a shot's record, which is empty if the shot has never been run."""
        return Record.model_validate(self.keys.attributes(shot_path(shot)) or {})

    def write_record(self, shot: Shot, record: Record) -> None:
        self.keys.write_group(shot_path(shot), record.model_dump(mode="json"))

    def amend(self, shot: Shot, **changes: object) -> None:
        """Change some fields of a shot's record."""
        self.write_record(shot, self.record(shot).model_copy(update=changes))

    def switch(self, shot: Shot, result: Result) -> None:
        """Make a result the shot's current one, keeping the others as earlier ones, and clear any failure."""
        record = self.record(shot)
        known = [one for one in (record.current, *record.earlier) if one and one.fingerprints != result.fingerprints]
        earlier = tuple(sorted(known, key=lambda one: one.finished, reverse=True))
        self.write_record(shot, record.model_copy(update={"current": result, "earlier": earlier, "failure": None}))

    def fail(self, shot: Shot, cause: str) -> None:
        """Record why a shot failed. It keeps its results."""
        self.amend(shot, failure=cause)

    def outputs(self, shot: Shot, fingerprints: dict[str, str], batch: int) -> dict[str, Output]:
        """Locate each stage's output for a shot, from its fingerprint and the most frames in a batch."""
        parts = batches(shot.frames, batch)
        return {
            stage: Output(self.keys, f"{shot_path(shot)}/{stage}/{fingerprint}", parts)
            for stage, fingerprint in fingerprints.items()
        }


def shot_path(shot: Shot) -> str:
    """Name a shot's group by its frames, so that a shot that is renamed keeps its results."""
    return f"shots/{shot.start:07}-{shot.stop:07}"


def check_claim(location: str, film: Film) -> Root | None:
    """Read the root at a location, or return None if nothing is there.

    Raises InputError if the location holds anything but this film's store.
    """
    if (
        (root := _read_root(location))
        and root.film.identity != film.identity
        and _files_and_shape(root.film) != _files_and_shape(film)
    ):
        raise InputError(
            f"The store {location} belongs to another film, {root.film.reels[0].origin('left')}"
            f" ({root.film.frame_count} frames, {root.film.size[0]}×{root.film.size[1]}); give this one its own."
        )
    return root


def _files_and_shape(film: Film) -> object:
    """List what a new version of a film has in common with the old: its files' names, its length, size and eyes."""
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
    """Parse a root. It is cached, since a feature's takes a while and every task opens it."""
    root = json.loads(content)["attributes"]["stereoroto"]
    if (version := root["format"]) != FORMAT:
        raise InputError(f"The store {location} has the newer format {version}; upgrade stereoroto to open it.")
    try:
        return Root.model_validate(root)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"The store {location} was made by another version of stereoroto: see its {where}.") from error


def _is_clutter(name: str) -> bool:
    """Tell whether a file was left by a file manager, or by a first write that was cut short."""
    return name in _CLUTTER or name.endswith(".partial")
