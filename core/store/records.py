"""A shot's record: its results, and whether it is approved or has failed."""

from datetime import datetime
from typing import Any

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.film import Rectangle
from stereoroto.core.store.catalogue import Basis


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

    basis: Basis
    fingerprints: dict[str, str]
    recipe: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it
    """The settings, models and fixes that made it."""
    tallies: dict[str, tuple[int, int]] = {}  # noqa: RUF012
    """How many files each stage's output has, and how many bytes of data."""
    ingredients: dict[str, str]
    """A hash of each thing that the fingerprints depend on, to tell why a result is stale."""
    versions: dict[str, int] = {}  # noqa: RUF012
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

    @property
    def results(self) -> list[Result]:
        """The current result, if there is one, and then the earlier ones."""
        return [one for one in (self.current, *self.earlier) if one]
