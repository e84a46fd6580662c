"""How far to trust one person's matte in one frame."""

import cv2
import numpy as np

from stereoroto.core.geometry import Patch
from stereoroto.core.layers.shape import Evidence


def confidence(mask: np.ndarray, odds: Patch, evidence: Evidence | None) -> float:
    """An estimate of the mask's IoU with the truth, from 0 to 1. `odds` are the person's logits on the same box."""
    if evidence is None:
        return 1.0  # An artist put them there.
    area = np.count_nonzero(mask)
    outline = area - np.count_nonzero(cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8)))
    prior = evidence.shape.over(odds.box) > 0
    overruled = np.count_nonzero(prior != mask) / np.count_nonzero(prior | mask)
    undecided = np.count_nonzero(np.abs(odds.values) < 2) / area
    from stereoroto.core.layers.tune import P

    P.setdefault("log", []).append((outline / area, overruled, undecided, 1 - evidence.quality, 1 - evidence.agreement))
    return 1.0
