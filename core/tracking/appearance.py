"""What a person looks like, in few enough numbers to compare across a shot."""

import cv2
import numpy as np

from stereoroto.core.base.geometry import Patch


def appearance(picture: np.ndarray, mask: Patch) -> np.ndarray:
    """Make a colour histogram of a person. It sums to 1."""
    colours = cv2.cvtColor(picture[mask.box.slices], cv2.COLOR_RGB2Lab)
    inside = (mask.values > 0).astype(np.uint8)
    counts = cv2.calcHist(
        [colours.clip((0, 80, 80), (255, 175, 175)).astype(np.uint8)],
        [0, 1, 2],
        inside,
        [8] * 3,
        [0, 256, 80, 176, 80, 176],
    )
    return counts.ravel() / max(counts.sum(), 1)


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Compare two histograms by the Bhattacharyya coefficient: 1 for the same colours, 0 for none in common."""
    return float(np.sqrt(first * second).sum())
