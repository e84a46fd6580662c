"""The store of one film: its root, and the record of each shot. docs/store.md describes the format."""

import json
import os
from datetime import datetime
from typing import Self

from stereoroto.core.errors import InputError
from stereoroto.core.frozen import Frozen
from stereoroto.core.media.film import Film, Rectangle
from stereoroto.core.media.locations import file_system, locate, refusing_unreadable
from stereoroto.core.media.shots import Shot
from stereoroto.core.store.keys import Keys
from stereoroto.core.store.output import Output
from stereoroto.core.store.recipe import Recipe, Stage, batches

FORMAT = 1
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


class Root(Frozen):
    format: int = FORMAT
    film: Film
    recipe: Recipe
    """Of the latest run. A shot whose result was made otherwise is stale."""
    shots: tuple[Shot, ...] = ()


class Result(Frozen):
    """One whole result of a shot. It is enough to read the result, whatever has changed since."""

    fingerprints: dict[Stage, str]
    ingredients: dict[str, str]
    """A hash of each thing that the fingerprints depend on, to tell why a result is stale."""
    batch: int
    active: Rectangle
    """The part of the source's picture that the labels and the disparity cover."""
    people: int
    seconds: dict[Stage, float]
    """CPU time."""
    finished: datetime


class Record(Frozen):
    """Only the flow writes it, and in one step: that is how a shot switches to a new result."""

    current: Result | None = None
    earlier: tuple[Result, ...] = ()
    """The latest first."""
    failure: str | None = None
    """Why the last attempt failed."""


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
    def claim(cls, typed: str | os.PathLike[str], film: Film, recipe: Recipe) -> Self:
        """The store that this film may use, with nothing written yet."""
        location = locate(typed)
        before = check_claim(location, film)
        return cls(location, Root(film=film, recipe=recipe, shots=before.shots if before else ()))

    def save(self, **changes: object) -> None:
        self.root = self.root.model_copy(update=changes)
        try:
            self.keys.write_group("", {"stereoroto": self.root.model_dump(mode="json")})
            self.keys.write_group("shots")
        except OSError as error:
            raise InputError(f"The store {self.location} cannot be written: {error.strerror or error}.") from error

    def record(self, shot: Shot) -> Record:
        return Record.model_validate(self.keys.attributes(shot_path(shot)) or {})

    def write_record(self, shot: Shot, record: Record) -> None:
        self.keys.write_group(shot_path(shot), record.model_dump(mode="json"))

    def switch(self, shot: Shot, result: Result) -> None:
        record = self.record(shot)
        known = [one for one in (record.current, *record.earlier) if one and one.fingerprints != result.fingerprints]
        self.write_record(shot, record.model_copy(update={"current": result, "earlier": tuple(known), "failure": None}))

    def fail(self, shot: Shot, cause: str) -> None:
        self.write_record(shot, self.record(shot).model_copy(update={"failure": cause}))

    def outputs(self, shot: Shot, fingerprints: dict[Stage, str], batch: int) -> dict[Stage, Output]:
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
    not_ours = InputError(f"{location} is not a stereoroto store, and is not empty.")
    with refusing_unreadable(location):
        system, path = file_system(location)
        if system.isfile(path):
            raise not_ours
        if not system.exists(path):
            return None
        keys = Keys(location)
        try:
            attributes = keys.attributes("")
        except (json.JSONDecodeError, UnicodeDecodeError, AttributeError) as error:
            raise not_ours from error
        if attributes is None and not [name for name in keys.names("") if not _is_clutter(name)]:
            return None
    if not attributes or "stereoroto" not in attributes:
        raise not_ours
    if (version := attributes["stereoroto"].get("format")) != FORMAT:
        raise InputError(f"The store {location} has the newer format {version}; upgrade stereoroto to open it.")
    return Root.model_validate(attributes["stereoroto"])


def _is_clutter(name: str) -> bool:
    """What a file manager leaves in an empty folder, or a first write that was cut short."""
    return name in _CLUTTER or name.endswith(".partial")
