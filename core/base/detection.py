"""A box around a person, or around something that people carry."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.torso import Torso

Kind = Literal["person", "worn", "held"]
"""Someone; a thing that belongs to whoever touches it, such as a rucksack; or one that may not, such as a glass."""
KINDS: tuple[Kind, ...] = get_args(Kind)

Recognise = Callable[[np.ndarray, Patch], float]
"""Scores whether a mask on a picture is of a person."""

FAINTEST = 0.3
"""The lowest score at which a detection is kept."""


@dataclass(frozen=True)
class Detection:
    frame: int
    box: Box
    score: float
    torso: Torso | None = None
    """Where the neck is and how large the person, if the detector finds that."""
    kind: Kind = "person"
