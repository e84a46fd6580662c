"""Motion against the surroundings, on a textured square that crosses a panning wall."""

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box
from stereoroto.core.stereo.motion import Motion

SQUARE = Box(100, 70, 150, 130)


def motion(pace, contrast):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (2, 200, 260)).transpose(1, 2, 0), (0, 0), 1.5)
    pictures = {}
    for frame in range(2):
        grey = np.roll(120 + contrast * grain[..., 0], 2 * frame, axis=1)
        grey[SQUARE.moved((2 + pace) * frame, 0).slices] = 160 + 200 * grain[..., 1][SQUARE.slices]
        pictures[frame] = np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)
    return Motion.of(Footage(pictures), 0)


def test_only_what_moves_against_a_pan_is_apart():
    box = SQUARE.grown(25)
    moving, still = (motion(pace, 200).apart(box) for pace in (4, 0))
    assert moving.over(SQUARE.grown(-5)).mean() > 0.9 and still.values.mean() < 0.1
    assert moving.values[:8].mean() < 0.2


def test_flow_that_spills_over_a_plain_wall_is_not_needed():
    needed = motion(4, 0).needed(SQUARE.grown(25))
    assert needed[30:-30, 30:-30].mean() > 0.5 and np.abs(needed[:20]).max() < 0.05
