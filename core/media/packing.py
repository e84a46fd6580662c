"""Telling from the pictures whether one frame holds both eyes, and whether they are squeezed."""

from collections.abc import Sequence
from fractions import Fraction

import cv2
import numpy as np

from stereoroto.core.media.plates import unpack
from stereoroto.core.media.readers.source import Layout

_PACKED_ABOVE = 0.3
"""Of `halves_alike`. Mono footage seldom has a tenth, and stereo seldom under a half."""
_BY_CHANCE = 2
"""Corners that any two pictures may have alike. It matters in graphics, which have few."""
_SCREEN_SHAPES = (4 / 3, 1.37, 1.5, 1.6, 5 / 3, 16 / 9, 1.85, 1.9, 2.2, 2.35, 2.37, 2.39, 2.4)


def find_layout(pictures: Sequence[np.ndarray]) -> Layout:
    """Tell how grey pictures from all over a film hold the eyes. One that repeats both ways is a pattern, and mono."""
    layouts: tuple[Layout, ...] = ("side-by-side", "over-under")
    alike = [layout for layout in layouts if halves_alike(pictures, layout) > _PACKED_ABOVE]
    return alike[0] if len(alike) == 1 else "mono"


def halves_alike(pictures: Sequence[np.ndarray], layout: Layout) -> float:
    """Rate from 0 to 1 how alike the halves are, both in their corners and as a whole, in the median picture.

    The two walls of a corridor share many corners, but as a whole they are each other's mirror image.
    """
    halves = [(unpack(picture, layout, 0), unpack(picture, layout, 1)) for picture in pictures]
    ratings = [share * _correlation(*pair) for pair in halves if (share := _matched_share(*pair)) is not None]
    return float(np.median(ratings or [0]))


def is_squeezed(layout: Layout, packed_shape: Fraction) -> bool:
    """Tell whether packed eyes are squeezed, which they are if their frame has the shape of a screen.

    `packed_shape` is its width over its height.
    """
    if layout == "over-under":
        return packed_shape > 1.3
    return layout == "side-by-side" and any(abs(packed_shape / shape - 1) < 0.01 for shape in _SCREEN_SHAPES)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Correlate two pictures at a glance, over any shift that disparity could be."""
    first, second = (cv2.resize(half, (48, 16), interpolation=cv2.INTER_AREA) for half in (first, second))
    return max(float(cv2.matchTemplate(first, second[:, 6:-6], cv2.TM_CCOEFF_NORMED).max()), 0)


def _matched_share(first: np.ndarray, second: np.ndarray, *, side: int = 224, radius: int = 7) -> float | None:
    # Never enlarged: a patch of a few blurred pixels matches anywhere.
    width, height = min(first.shape[1], side), min(first.shape[0], side)
    first, second = (cv2.resize(half, (width, height), interpolation=cv2.INTER_AREA) for half in (first, second))
    reach_x, reach_y = width // 8, height // 20
    inner = np.zeros_like(first)
    inner[radius + reach_y : -radius - reach_y, radius + reach_x : -radius - reach_x] = 1
    corners = cv2.goodFeaturesToTrack(first, 80, 0.02, radius + 3, mask=inner, blockSize=5)
    if corners is None or first.std() < 2:
        return None
    votes = []
    for x, y in corners.reshape(-1, 2).astype(int):
        patch = first[y - radius : y + radius + 1, x - radius : x + radius + 1]
        around = second[
            y - radius - reach_y : y + radius + reach_y + 1, x - radius - reach_x : x + radius + reach_x + 1
        ]
        scores = cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED)
        _, best, _, place = cv2.minMaxLoc(scores)
        cv2.circle(scores, place, 4, -1, cv2.FILLED)
        if best < 0.8:
            votes.append(False)
        # Bricks and railings match in many places, and in any film: they are no evidence either way.
        elif 1 - scores.max() > 1.5 * (1 - best) + 0.02:
            votes.append(True)
    return max(sum(votes) - _BY_CHANCE, 0) / len(votes) if len(votes) >= 8 else None
