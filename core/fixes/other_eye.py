"""Moving a region that was marked in the right eye to the left, where tracks are kept."""

from collections.abc import Callable

import cv2
import numpy as np

from stereoroto.core.base.disparity import Match
from stereoroto.core.base.footage import Footage
from stereoroto.core.stereo.flow import sources


def in_left_eye(inside: np.ndarray, left: Footage, frame: int, right_grey: Callable[[int], np.ndarray]) -> np.ndarray:
    """Move a right eye's mask to the left, by disparity or else by flow. Both are whole pictures of booleans."""
    if frame in left.stereo:
        rig, disparity = left.stereo[frame]
        places = left.box.grid()
        places[..., 0] -= disparity.pixels
        places[..., 1] += rig.drop(places, left.box)
        # What the right eye cannot see lands on whatever hides it.
        places[disparity.match == Match.OCCLUDED] = -1
    else:
        places = sources(left.greys[frame], right_grey(frame), left.box, np.zeros(2)).values
    moved = cv2.remap(inside.astype(np.uint8), places, None, cv2.INTER_NEAREST)
    return cv2.medianBlur(moved, 5) > 0
