"""What movies and sequences have in common: the contract of a reader."""

from abc import abstractmethod
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

import numpy as np

from stereoroto.core.base.frozen import Frozen

Layout = Literal["mono", "side-by-side", "over-under"]

Views = tuple[np.ndarray, ...]
"""One frame's upright RGB pictures, (height, width, 3), in the file's code values: uint8, uint16 or floating point.

There are two, left then right, if the file has a view for each eye. A packed picture is one view.
"""


class Source(Frozen):
    """One movie or one sequence, as far as its own metadata tells."""

    location: str
    codec: str
    frame_count: int
    first_number: int = 0
    padding: int = 4
    size: tuple[int, int]
    """Width and height, upright."""
    corner: tuple[int, int] = (0, 0)
    """Where an EXR's display window begins."""
    pixel_aspect: Fraction = Fraction(1)
    rate: Fraction | None = None
    timecode: str | None = None
    colourspace: str | None = None
    view_count: int = 1
    layout: Layout | None = None
    right_first: bool = False
    """Whether the metadata puts the right eye in the left or upper half."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Give a name for the film."""

    @abstractmethod
    def read(self, frames: range, *, deep: bool) -> Iterator[Views | None]:
        """Yield the views of each of `frames`, which count from 0 and rise; None for a damaged one.

        Unless `deep` asks for all the precision that the file has, integer pictures may come as uint8.
        """

    def file_of(self, frame: int) -> str:
        """Give the location of the file that holds a frame."""
        return self.location
