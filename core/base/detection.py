"""A box around a person."""

from dataclasses import dataclass

from stereoroto.core.base.geometry import Box
from stereoroto.core.base.torso import Torso

FAINTEST = 0.3
"""A box this doubtful starts no track, but it can vouch for one."""


@dataclass(frozen=True)
class Detection:
    frame: int
    box: Box
    score: float
    torso: Torso | None = None
    """If the detector knows it."""
