"""A box around a person."""

from dataclasses import dataclass

from stereoroto.core.base.geometry import Box
from stereoroto.core.base.torso import Torso

FAINTEST = 0.3
"""The lowest score at which a detection is kept. Such a box starts no track, but it can confirm one."""


@dataclass(frozen=True)
class Detection:
    frame: int
    box: Box
    score: float
    torso: Torso | None = None
    """Where the neck is and how large the person, if the detector finds that."""
