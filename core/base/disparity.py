"""Signed disparity for the left eye, and whether each of its pixels was found in the right."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from stereoroto.core.base.geometry import Box

STEPS = 16
"""Disparity is kept in sixteenths of a pixel."""


class Match(IntEnum):
    """How the search for a left pixel in the right eye ended."""

    FOUND = 0
    OCCLUDED = 1
    """The right eye cannot see it: it is behind something nearer, or beyond the frame."""
    UNSURE = 2


@dataclass(frozen=True)
class Disparity:
    steps: np.ndarray
    """int16: `STEPS` × (x_left − x_right) at the working size. Larger is nearer, and zero is the screen."""
    match: np.ndarray
    """uint8 `Match`. A pixel that was not found has the disparity of its farther neighbour in the row."""

    @property
    def pixels(self) -> np.ndarray:
        """The disparity in pixels, as float32."""
        return self.steps / np.float32(STEPS)

    def within(self, box: Box) -> Disparity:
        """Crop it to a box."""
        return Disparity(self.steps[box.slices], self.match[box.slices])
