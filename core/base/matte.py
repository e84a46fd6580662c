"""Everyone's soft coverage of one picture."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Matte:
    """Everyone in one picture. A pixel is shared by at most two, so that people and background always sum to 1."""

    owner: np.ndarray
    """uint16: who covers most of each pixel. 0 is the background."""
    other: np.ndarray
    """uint16: who covers the rest."""
    share: np.ndarray
    """uint8: how much the other covers, in 255ths. At most 127."""

    def alpha(self, person: int) -> np.ndarray:
        """Compute a person's coverage in 255ths, or the background's for 0."""
        return (self.owner == person) * (255 - self.share) + (self.other == person) * self.share
