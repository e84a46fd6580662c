"""Everyone's soft coverage of one picture."""

from dataclasses import dataclass

import numpy as np

from stereoroto.core.base.geometry import Box, Patch, regions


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

    def alphas(self) -> dict[int, Patch]:
        """Compute the coverage of everyone who has any, each within their own box."""
        boxes, shared = regions(self.owner), regions(self.other * (self.share > 0))
        boxes |= {person: Box.hull([box, boxes.get(person, box)]) for person, box in shared.items()}
        return {person: Patch(box, self.within(box).alpha(person)) for person, box in sorted(boxes.items())}

    def within(self, box: Box) -> Matte:
        return Matte(self.owner[box.slices], self.other[box.slices], self.share[box.slices])
