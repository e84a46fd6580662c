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


@dataclass(frozen=True)
class Motion:
    """One frame's optical flow, to the next frame or the last."""

    flow: np.ndarray

    @classmethod
    def of(cls, footage: Footage, frame: int) -> Self | None:
        """Measure it, unless the frame has depth, or is alone."""
        other = frame + 1 if frame + 1 in footage.frames else frame - 1
        if frame in footage.stereo or other not in footage.frames:
            return None
        return cls(dense_flow(footage.greys[frame], footage.greys[other], fine=True))

    def apart(self, box: Box) -> Patch:
        """Give the chance that each pixel of a box moves otherwise than what surrounds the box."""
        window = box.grown(_AROUND * box.height) & Box.of(self.flow)
        step = max(round((window.area / _SAMPLES) ** 0.5), 1)
        places, flow = window.grid()[::step, ::step], self.flow[window.slices][::step, ::step]
        outside = ((places < box[:2]) | (places >= box[2:])).any(axis=2)
        # With only one side to go by, a wall that is merely nearer would seem to move.
        if outside.sum() < 20 or window.area - box.area < _LEAST_AROUND * (
            box.grown(_AROUND * box.height).area - box.area
        ):
            return Patch(box, np.zeros((box.height, box.width), np.float32))
        places, flow = places[outside], flow[outside]
        moves = cv2.estimateAffine2D(places, places + flow, method=cv2.LMEDS, refineIters=0)[0]
        moves = np.zeros((2, 3)) if moves is None else moves - np.eye(2, 3)
        usual = _NOISE + np.quantile(np.linalg.norm(flow - cv2.transform(places[None], moves)[0], axis=1), 0.7)
        squares = np.square(self.flow[box.slices] - cv2.transform(box.grid(), moves)) @ np.ones(2, np.float32)
        return Patch(box, squares / (squares + np.float32(2 * usual) ** 2))


def agreement(apart: Patch, prior: Patch) -> float:
    """Measure how well what clearly moves matches a shape, as a soft IoU."""
    shape, moving = prior.over(apart.box, 0), (3 * apart.values - 1.7).clip(0, 1)
    shared = float(np.vdot(shape, moving))
    return shared / (float(np.vdot(shape, shape) + moving.sum()) - shared + 1)
