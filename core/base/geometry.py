"""Rectangles, and pictures that cover only a rectangle of the frame.

x runs right and y down. A pixel's centre has whole coordinates; a box's edges lie between pixels, as in a slice.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
import scipy


class Box(NamedTuple):
    """A rectangle of pixels. `right` and `bottom` lie just outside it, and `&` gives the intersection."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, picture: np.ndarray) -> Self:
        """Make the box of a whole picture."""
        return cls(0, 0, picture.shape[1], picture.shape[0])

    @classmethod
    def around(cls, mask: np.ndarray) -> Self:
        """Find the smallest box that holds a mask's true pixels."""
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return cls(left, top, left + width, top + height)

    @classmethod
    def hull(cls, boxes: Iterable[Box]) -> Self:
        """Find the smallest box that holds all the boxes."""
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.left + self.right, self.top + self.bottom]) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index that cuts the box out of a picture."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def __and__(self, other: Box) -> Box:
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, max(left, min(self.right, other.right)), max(top, min(self.bottom, other.bottom)))

    def grown(self, margin: float) -> Box:
        by = round(margin)
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def moved(self, x: float, y: float) -> Box:
        return Box(self.left + round(x), self.top + round(y), self.right + round(x), self.bottom + round(y))

    def within(self, outer: Box) -> Box:
        """Measure the same box from the top left corner of another."""
        return self.moved(-outer.left, -outer.top)

    def iou(self, other: Box) -> float:
        shared = (self & other).area
        return shared / max(self.area + other.area - shared, 1)

    def grid(self) -> np.ndarray:
        """List the (x, y) of each pixel, as float32 of shape (height, width, 2)."""
        grid = np.empty((self.height, self.width, 2), np.float32)
        grid[..., 0], grid[..., 1] = np.arange(self.left, self.right), np.arange(self.top, self.bottom)[:, None]
        return grid


@dataclass(frozen=True)
class Patch:
    """Values for the pixels of a box. For a person they are logits, positive inside, and `OUTSIDE` beyond the box."""

    box: Box
    values: np.ndarray

    OUTSIDE = -12.0

    def over(self, box: Box, fill: float = OUTSIDE) -> np.ndarray:
        """Lay the values out on another box, with `fill` wherever the patch does not reach."""
        result = np.full((box.height, box.width, *self.values.shape[2:]), fill, self.values.dtype)
        if (shared := self.box & box).area:
            result[shared.within(box).slices] = self.values[shared.within(self.box).slices]
        return result

    @property
    def extent(self) -> Box:
        """The box around the positive values."""
        return Box.around(self.values > 0).moved(self.box.left, self.box.top)

    @property
    def area(self) -> int:
        """The number of positive values."""
        return int(np.count_nonzero(self.values > 0))

    def shared(self, other: Patch) -> int:
        """Count the pixels that are positive in both."""
        box = self.box & other.box
        return int(np.count_nonzero((self.over(box) > 0) & (other.over(box) > 0)))

    def iou(self, other: Patch) -> float:
        shared = self.shared(other)
        return shared / max(self.area + other.area - shared, 1)

    def trimmed(self, margin: int) -> Patch:
        """Crop the patch to its positive values and a margin around them."""
        box = self.extent.grown(margin) & self.box
        return Patch(box, self.over(box))


def regions(labels: np.ndarray) -> dict[int, Box]:
    """Find the box around each label but 0."""
    found = enumerate(scipy.ndimage.find_objects(labels), 1)
    return {label: Box(at[1].start, at[0].start, at[1].stop, at[0].stop) for label, at in found if at}
