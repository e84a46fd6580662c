"""Estimating the left eye's disparity, and which of its pixels the right eye cannot see."""

import cv2
import numpy as np

from stereoroto.core.base.compiled import compiled
from stereoroto.core.base.disparity import STEPS, Disparity, Match
from stereoroto.core.base.rig import Rig
from stereoroto.core.stereo.matching import match_rows


def estimate_disparity(left: np.ndarray, right: np.ndarray, rig: Rig) -> Disparity:
    """Match a pair of RGB pictures along their rows, and fill what has no match from the background beside it."""
    matched = match_rows(left, rig.aligned(right), rig.disparities, smallest_region=120)
    filled = cv2.medianBlur(fill_from_behind(matched, rig.disparities[0]), 5)
    match = np.where(occluded(filled), np.uint8(Match.OCCLUDED), np.isnan(matched) * np.uint8(Match.UNSURE))
    return Disparity(np.rint(filled * STEPS).astype(np.int16), match)


def occluded(disparity: np.ndarray) -> np.ndarray:
    """Mark the left pixels that land outside the right picture, or that a pixel further right in the row overtakes."""
    landing = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    leftmost_after = np.minimum.accumulate(landing[:, ::-1], axis=1)[:, ::-1]
    return (landing > leftmost_after + 0.5) | (landing < -0.5) | (landing > disparity.shape[1] - 0.5)


@compiled(cache=True)
def fill_from_behind(disparity: np.ndarray, farthest: float) -> np.ndarray:
    """Give each run of NaN the smaller of the values at its ends: what one eye alone sees is the background."""
    filled = disparity.copy()
    for row in filled:
        start = 0
        for x in range(len(row) + 1):
            if x < len(row) and np.isnan(row[x]):
                continue
            if start < x:
                value = min(row[start - 1] if start else np.inf, row[x] if x < len(row) else np.inf)
                row[start:x] = value if np.isfinite(value) else farthest
            start = x + 1
    return filled
