"""A box around a person, around something that people carry, or around a thing that is to have its own matte."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.torso import Torso

Kind = Literal["person", "worn", "held", "thing"]
"""Someone; what belongs to whoever touches it, as a rucksack; what may not, as a glass; or a thing by itself."""
KINDS: tuple[Kind, ...] = get_args(Kind)
PERSON, PROP = "person", "prop"
"""The class of people, and that of the things which an artist has clicked on. The others are the detector's."""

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
    label: str = PERSON
    """A thing's class."""
