"""Consecutive frames of one shot, held in memory at the working size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import cv2
import numpy as np

from stereoroto.core.base.disparity import Disparity, Match
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.rig import Rig


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture, with its disparity if it has any."""

    picture: np.ndarray
    disparity: Disparity | None = None


@dataclass(frozen=True)
class Footage:
    """One eye's pictures. Every mapping is by the frame's index in the film."""

    pictures: Mapping[int, np.ndarray]
    """uint8 RGB."""
    stereo: Mapping[int, tuple[Rig, Disparity]] = field(default_factory=dict)
    """For the left eye, the frames that have depth."""

    @property
    def frames(self) -> range:
        return range(min(self.pictures), max(self.pictures) + 1)

    @cached_property
    def box(self) -> Box:
        """The box of the whole picture."""
        return Box.of(self.pictures[self.frames.start])

    @cached_property
    def greys(self) -> Mapping[int, np.ndarray]:
        return {frame: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for frame, picture in self.pictures.items()}

    @cached_property
    def colours(self) -> Mapping[int, np.ndarray]:
        """The pictures as uint8 Y, Cr and Cb."""
        return {frame: cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb) for frame, picture in self.pictures.items()}

    def frame(self, index: int) -> Frame:
        return Frame(self.pictures[index], self.stereo[index][1] if index in self.stereo else None)

    def nearness(self, frame: int, box: Box) -> np.ndarray | None:
        """Measure how near each pixel of a box is, or return None if the frame has no depth.

        Nearness is disparity less the rig's bias, so that it depends on depth alone. It is NaN where no match was
        found.
        """
        if frame not in self.stereo:
            return None
        rig, disparity = self.stereo[frame]
        disparity = disparity.within(box)
        nearness = disparity.pixels - _bias(rig, self.box)[box.slices]
        return np.where(disparity.match == Match.FOUND, nearness, np.float32("nan"))

    def nearness_of(self, frame: int, mask: Patch) -> float:
        """Measure the median nearness within a mask, or return NaN if none is known there."""
        nearness = self.nearness(frame, mask.box)
        if nearness is None or not (known := (mask.values > 0) & np.isfinite(nearness)).any():
            return float("nan")
        return float(np.median(nearness[known]))


@lru_cache(maxsize=4)
def _bias(rig: Rig, picture: Box) -> np.ndarray:
    return rig.bias(picture.grid(), picture)
