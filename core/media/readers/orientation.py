"""Which way up a picture is stored."""

from fractions import Fraction

import numpy as np

from stereoroto.core.base.frozen import Frozen


class Orientation(Frozen):
    """The operations, in this order, that stand a stored picture upright."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    @classmethod
    def from_exif(cls, code: int) -> Orientation:
        return cls(transpose=code in (5, 6, 7, 8), mirror=code in (2, 3, 6, 7), flip=code in (3, 4, 7, 8))

    def upright(self, picture: np.ndarray) -> np.ndarray:
        if self.transpose:
            picture = picture.swapaxes(0, 1)
        return picture[:: -1 if self.flip else 1, :: -1 if self.mirror else 1]

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transpose else (width, height)

    def pixel_aspect(self, stored: Fraction | None) -> Fraction:
        return Fraction(stored or 1) ** (-1 if self.transpose else 1)
