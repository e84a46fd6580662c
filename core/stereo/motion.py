"""What moves against its surroundings. Where there is no disparity, that is what sets a person off from the set."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.stereo.flow import dense_flow

_AROUND = 0.2
"""How far the surroundings reach beyond a box, in its heights."""
_LEAST_AROUND = 0.25
"""The share of them that must be in the picture."""
_NOISE = 0.25
"""In pixels: the least by which flow strays from the surroundings' own motion."""
_SAMPLES = 400
_WINDOW, _GRAIN = 5, 6
"""The side of the patches that are compared, and a difference in levels that says little."""


@dataclass(frozen=True)
class Motion:
    """One frame's optical flow, to the next frame or the last."""

    flow: np.ndarray
    here: np.ndarray
    there: np.ndarray
    """The two grey pictures."""

    @classmethod
    def of(cls, footage: Footage, frame: int) -> Self | None:
        """Measure it, unless the frame has depth, or is alone."""
        other = frame + 1 if frame + 1 in footage.frames else frame - 1
        if frame in footage.stereo or other not in footage.frames:
            return None
        greys = footage.greys[frame], footage.greys[other]
        return cls(dense_flow(*greys, fine=True), *greys)

    def apart(self, box: Box) -> Patch:
        """Give the chance that each pixel of a box moves otherwise than what surrounds the box."""
        if (around := self._surroundings(box)) is None:
            return Patch(box, np.zeros((box.height, box.width), np.float32))
        squares = np.square(self.flow[box.slices] - around[0]) @ np.ones(2, np.float32)
        return Patch(box, squares / (squares + np.float32(2 * around[1]) ** 2))

    def needed(self, box: Box) -> np.ndarray:
        """Tell, from −1 to 1, how much better each pixel's own flow matches the other picture than the surroundings'.

        Flow spills from a mover over a plain wall, where either matches as well.
        """
        if (around := self._surroundings(box)) is None:
            return np.zeros((box.height, box.width), np.float32)
        warped = (
            cv2.remap(self.there, box.grid() + one, None, cv2.INTER_LINEAR)
            for one in (self.flow[box.slices], around[0])
        )
        own, theirs = (
            cv2.blur(cv2.absdiff(one, self.here[box.slices]).astype(np.float32), (_WINDOW, _WINDOW)) for one in warped
        )
        return (theirs - own) / (theirs + own + _GRAIN)

    def _surroundings(self, box: Box) -> tuple[np.ndarray, float] | None:
        """Fit an affine motion to what lies around a box. Give it within the box, and how far flow strays from it."""
        whole = box.grown(_AROUND * box.height)
        window = whole & Box.of(self.flow)
        step = max(round((window.area / _SAMPLES) ** 0.5), 1)
        places, flow = window.grid()[::step, ::step], self.flow[window.slices][::step, ::step]
        outside = ((places < box[:2]) | (places >= box[2:])).any(axis=2)
        # With only one side to go by, a wall that is merely nearer would seem to move.
        if outside.sum() < 20 or window.area - box.area < _LEAST_AROUND * (whole.area - box.area):
            return None
        places, flow = places[outside], flow[outside]
        moves = cv2.estimateAffine2D(places, places + flow, method=cv2.LMEDS, refineIters=0)[0]
        moves = np.zeros((2, 3)) if moves is None else moves - np.eye(2, 3)
        usual = np.quantile(np.linalg.norm(flow - cv2.transform(places[None], moves)[0], axis=1), 0.7)
        return cv2.transform(box.grid(), moves), _NOISE + float(usual)


def clearly_moving(apart: Patch) -> np.ndarray:
    """Keep, from 0 to 1, only the motion that noise in the flow would not explain."""
    return (3 * apart.values - 1.7).clip(0, 1)


def agreement(apart: Patch, prior: Patch) -> float:
    """Measure how well what clearly moves matches a shape, as a soft IoU."""
    shape, moving = prior.over(apart.box, 0), clearly_moving(apart)
    shared = float(np.vdot(shape, moving))
    return shared / (float(np.vdot(shape, shape) + moving.sum()) - shared + 1)
