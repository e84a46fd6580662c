"""People as boxes, for the tracker's decisions to be tested without a network."""

import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.disparity import STEPS, Disparity
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.rig import Rig
from stereoroto.core.tracking.segmenter import Outline, View
from stereoroto.core.tracking.state import Observation

PICTURE = Box(0, 0, 320, 180)


def mask(*boxes):
    logits = np.full((PICTURE.height, PICTURE.width), -6, np.float32)
    for box in boxes:
        logits[box.slices] = 6
    return Patch(PICTURE, logits)


def outline(*boxes):
    return Outline(View(PICTURE, []), mask(*boxes).values, np.empty(0), 0.9, present=True)


def observation(*boxes, frame=0, prior=None, nearness=np.nan, score=None, detected=None):
    body = Box.hull(boxes)
    detection = score and Detection(frame, detected or body, score)
    return Observation(frame, outline(*boxes), mask(*boxes), prior and mask(prior), body, nearness, detection)


def footage(depths=None, frames=range(1)):
    """Grey pictures. `depths` has the disparity of some boxes, the nearest last."""
    steps = np.full((PICTURE.height, PICTURE.width), -20 * STEPS, np.int16)
    for box, nearness in (depths or {}).items():
        steps[box.slices] = nearness * STEPS
    stereo = Rig(vertical=(0,) * 4, gain=(1,) * 3, offset=(0,) * 3), Disparity(steps, np.zeros(steps.shape, np.uint8))
    pictures = dict.fromkeys(frames, np.full((*steps.shape, 3), 128, np.uint8))
    return Footage(pictures, dict.fromkeys(frames, stereo) if depths else {})
