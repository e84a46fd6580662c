"""Lining another view up with one: on the people, and on what is behind them.

Dense flow is wrong just where it is wanted, at an edge and in hair, where two things move in one pixel. So each side's
motion is measured where it is pure, to a fraction of a pixel, and spread from there over the edge.
"""

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.features import Alignment
from stereoroto.core.matting.fields import resized, size_of, spread
from stereoroto.core.matting.views import Cutout

_SPACING = 12
"""Of the points at which motion is measured, in pixels of the working size."""
_WINDOW = 11
_NOISE = 1.0
"""In levels. Two windows that match perfectly still differ by about this much."""
_LEAST_MATCHED = 0.03
"""The share of the points that must match for a view to be of use."""
_FEWEST_POINTS = 20
"""From which exposure is fitted."""


def align(own: Cutout, other: Cutout, wanted: np.ndarray) -> Alignment | None:
    """Measure where the other view shows this one's people and background, and how it is exposed.

    It is exact only where it is `wanted`. A view of which hardly anything matches, as in a flash, gives None.
    """
    size = np.array(size_of(own.mask))
    columns, rows = np.maximum(size // _SPACING, 1).tolist()
    points = ((Box(0, 0, columns, rows).grid() + 0.5) * size / (columns, rows) - 0.5).astype(np.float32)
    flow = resized(own.picture.rough_flow(other.picture), (columns, rows))
    distance = _at(own.distance, points)

    # The rough flow is believed where it leads from well within one side of the outline to the same side.
    sides = np.stack([distance, -distance])
    purity = (np.minimum(sides, np.sign(distance) * _at(other.distance, points + flow)) / _WINDOW).clip(0, 2) / 2
    rough = np.stack([spread(flow, one**3) for one in purity])
    guess = np.where(distance[..., None] > 0, *rough)

    motion, trust = guess.copy(), np.zeros_like(distance)
    if (near := (np.abs(distance) > 2) & (_at(wanted.view(np.uint8), points) > 0)).any():
        motion[near], trust[near] = _tracked(own.picture.grey, other.picture.grey, points[near], guess[near])
    theirs = np.sign(distance) * _at(other.distance, points + motion)
    weights = trust * (np.minimum(sides, theirs) / _WINDOW).clip(0, 1) ** 2
    if (matched := weights.sum(axis=0) > 0.02).sum() <= _LEAST_MATCHED * near.sum():
        return None
    person, background = (_consensus(motion, *one) / np.float32(size) for one in zip(weights, rough, strict=True))
    return Alignment(person, background, _exposure(own, other, points[matched], (points + motion)[matched]))


def _at(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.remap(picture, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _tracked(here: np.ndarray, there: np.ndarray, points: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, ...]:
    """Refine some points' motion. Each is trusted, from 0 to 1, as its texture outweighs what is left unmatched."""
    # Where one picture is darker, a window would slide up any slope of brightness.
    there = cv2.convertScaleAbs(there, alpha=cv2.mean(here)[0] / max(cv2.mean(there)[0], 1))
    found, settled, residual = cv2.calcOpticalFlowPyrLK(
        here,
        there,
        points,
        points + guess,
        winSize=(_WINDOW, _WINDOW),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    offsets = Box(0, 0, _WINDOW, _WINDOW).grid().reshape(-1, 2) - _WINDOW // 2
    windows = _at(here, points[:, None] + offsets).reshape(-1, _WINDOW, _WINDOW).astype(np.float32)
    down, across = (slope.reshape(len(points), -1) for slope in np.gradient(windows, axis=(1, 2)))
    xx, xy, yy = ((first * second).mean(axis=1) for first, second in ((across, across), (across, down), (down, down)))
    texture = ((xx * yy - xy**2) / (xx + yy + 1e-3)).clip(0)
    trust = texture / (texture + 2 * (np.where(settled, residual, 0).ravel() + _NOISE) ** 2)
    return np.where(settled, found - points, guess), settled.ravel() * trust**2


def _consensus(motion: np.ndarray, weights: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Spread the points' motion over the picture, without those that disagree with their neighbours."""
    if not weights.any():
        return rough
    field = rough
    for tolerance in (3, 1.5, 0.5):
        field = _smoothed(motion, weights / (1 + np.square(motion - field).sum(axis=-1) / tolerance**2) ** 2)
    return field


def _smoothed(motion: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = cv2.GaussianBlur(np.dstack([motion * weights[..., None], weights]), (0, 0), 1)
    return spread(sums[..., :2] / np.maximum(sums[..., 2:], 1e-20), sums[..., 2])


def _exposure(own: Cutout, other: Cutout, here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """Fit a gain and an offset for each channel to the colours around matched points."""
    if len(here) < _FEWEST_POINTS:
        return np.array([np.ones(3), np.zeros(3)])
    around = Box(-2, -2, 3, 3).grid().reshape(-1, 2)
    ours, theirs = (
        _at(one.picture.working, at[:, None] + around).mean(axis=1) for one, at in ((own, here), (other, there))
    )
    gain = (ours.std(axis=0) + 1) / (theirs.std(axis=0) + 1)
    return np.array([gain, np.median(ours - gain * theirs, axis=0)])
