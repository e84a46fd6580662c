"""What the served page may send: a fix, or a verdict."""

from typing import Literal

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.fixes.clicks import Point
from stereoroto.core.media.film import Eye


class Asked(Frozen):
    folder: str
    """Of the result that the artist was looking at. Its ids mean nothing in another."""


class FixRequest(Asked):
    kind: Literal["name", "drop", "merge", "split", "swap", "add", "remove", "prop", "paint"]
    frame: int
    eye: Eye = "left"
    person: int | None = None
    other: int | None = None
    onward: bool = False
    """Whether a drop or a merge starts at the frame."""
    name: str = ""
    inside: tuple[Point, ...] = ()
    outside: tuple[Point, ...] = ()
    box: tuple[float, float, float, float] | None = None


class VerdictRequest(Asked):
    kind: Literal["approve", "send back", "reopen", "dismiss", "restore"]
    note: str = ""
    doubt: int = 0
    """Its place among the result's."""
