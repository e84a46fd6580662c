"""Fitting a rig to pairs of pictures: the cameras' vertical error, their exposures, and the range of disparity."""

from collections.abc import Sequence

import cv2
import numpy as np
import scipy

from stereoroto.core.base.rig import Rig
from stereoroto.core.stereo.matching import match_rows

Pair = tuple[np.ndarray, ...]
"""The left and the right picture, as uint8 RGB."""

_FEWEST_MATCHES = 20
_LEAST_PARALLAX = 0.5
"""In pixels. A shot whose disparities all lie this close together is flat: a 2D insert, or a title."""
_DEEPEST = 1 / 6
"""Of the picture's width. A corner whose disparity is further from the usual has matched a twin in its row."""
_SURVEY_WIDTH = 320


def estimate_rig(pairs: Sequence[Pair]) -> Rig | None:
    """Fit the rig that took these pairs, or return None if they hold no depth: no parallax, or nothing that matches."""
    matches = np.concatenate([_match_corners(left, right) for left, right in pairs])
    if len(matches) < _FEWEST_MATCHES:
        return None
    u, v = (2 * matches[:, 2:4] / pairs[0][0].shape[1::-1] - 1).T
    terms, drop = np.column_stack([np.ones_like(u), u, v, u * v]), matches[:, 3] - matches[:, 1]
    vertical = np.array([np.median(drop), 0, 0, 0])
    for tolerance in (3.0, 0.5):
        vertical = scipy.optimize.least_squares(
            lambda x: terms @ x - drop, vertical, loss="cauchy", f_scale=tolerance
        ).x
    agreed = matches[np.abs(terms @ vertical - drop) < 1.5]
    if len(agreed) < max(_FEWEST_MATCHES, 0.3 * len(matches)):
        return None
    shifts = agreed[:, 0] - agreed[:, 2]
    usual = np.quantile(shifts, 0.5, method="nearest")
    nearest, farthest = np.quantile(shifts[np.abs(shifts - usual) < _DEEPEST * pairs[0][0].shape[1]], [0.99, 0.01])
    if nearest - farthest < _LEAST_PARALLAX:
        return None
    left_colours, right_colours = agreed[:, 4:7], agreed[:, 7:]
    gain = (left_colours.std(0) + 1) / (right_colours.std(0) + 1)
    offset = np.median(left_colours - gain * right_colours, axis=0)
    rig = Rig(vertical=tuple(vertical), gain=tuple(gain), offset=tuple(offset))
    return rig.model_copy(update={"disparities": _search_range(pairs, rig, farthest, nearest)})


def _match_corners(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Match corners between the eyes, as rows of the left (x, y), the right (x, y), and the colour around each."""
    greys = [cv2.equalizeHist(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)) for picture in (left, right)]
    orb = cv2.ORB_create(800, nlevels=2, edgeThreshold=16, fastThreshold=10)
    (left_corners, left_codes), (right_corners, right_codes) = (orb.detectAndCompute(grey, None) for grey in greys)
    if left_codes is None or right_codes is None:
        return np.empty((0, 10))
    found = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(left_codes, right_codes)
    here = np.array([left_corners[match.queryIdx].pt for match in found], np.float32)
    there = np.array([right_corners[match.trainIdx].pt for match in found], np.float32)
    there, settled, _ = cv2.calcOpticalFlowPyrLK(
        *greys, here, there, winSize=(11, 11), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    colours = [
        cv2.remap(cv2.blur(picture, (5, 5)), points[None], None, cv2.INTER_LINEAR)[0]
        for picture, points in ((left, here), (right, there))
    ]
    level = np.abs(there[:, 1] - here[:, 1]) < 0.1 * left.shape[0]
    return np.column_stack([here, there, *colours])[level & (settled[:, 0] > 0)].astype(float)


def _search_range(pairs: Sequence[Pair], rig: Rig, farthest: float, nearest: float) -> tuple[int, int]:
    """Widen the corners' range by a coarse, wide search: a plain coat close to the lens has no corners."""
    scale = max(pairs[0][0].shape[1] / _SURVEY_WIDTH, 1)
    wide = round(farthest / scale) - 16, round(nearest / scale) + 32
    for left, right in pairs:
        small = [
            cv2.resize(picture, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
            for picture in (left, rig.aligned(right))
        ]
        disparity = match_rows(small[0], small[1], wide, smallest_region=250)
        if (matched := disparity[np.isfinite(disparity)]).size:
            low, high = scale * np.quantile(matched, [0.002, 0.998])
            farthest, nearest = min(farthest, low), max(nearest, high)
    margin = 3 + 0.1 * (nearest - farthest)
    return int(np.floor(farthest - margin)), int(np.ceil(nearest + margin))
