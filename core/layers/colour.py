"""Local colour models: is this pixel more like the person, or like what lies around them, near here?

One histogram for a whole person fails as soon as a shoe has the colour of a wall. These models are kernel densities
over the few dozen sure pixels that lie nearest, in this frame and in the frames that the shape was carried from.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numba
import numpy as np

from stereoroto.core.base.geometry import Patch

_SPREAD = 9.0
"""Of the kernel, in levels of Y. Cr and Cb count half as much again, as shading changes them less."""
_UNSEEN = 3e-4
"""The density of a colour that no sample has."""


def _sunflower(count: int, radius: float) -> np.ndarray:
    """Spread offsets over a disc, more densely in its middle."""
    step = np.arange(count) + 0.5
    distance, angle = radius * (step / count) ** 0.8, step * np.pi * (3 - np.sqrt(5))
    return np.rint(np.column_stack([distance * np.cos(angle), distance * np.sin(angle)])).astype(np.int64)


@dataclass(frozen=True)
class Reference:
    """A picture in which the person's shape is known."""

    colours: np.ndarray
    mask: Patch
    source: np.ndarray
    """For each pixel in question, its (x, y) in this picture."""


def colour_odds(colours: np.ndarray, asked: np.ndarray, references: Sequence[Reference]) -> np.ndarray:
    """Find the log ratio of the person's density to the background's at each `asked` pixel, and 0 elsewhere."""
    densities = np.zeros((*asked.shape, 4), np.float32)
    offsets = _sunflower(48, radius=20)
    for reference in references:
        box = reference.mask.box
        sure = np.clip((np.abs(reference.mask.values) - 2) / 2, 0, 1) * np.sign(reference.mask.values)
        source = cv2.subtract(reference.source, (*box[:2], 0, 0), dtype=cv2.CV_32S)
        _accumulate(colours, asked, source, reference.colours[box.slices], sure, offsets, densities)
    inside, outside, inside_count, outside_count = densities[asked].T
    odds = np.zeros(asked.shape, np.float32)
    odds[asked] = np.log((inside / (inside_count + 1) + _UNSEEN) / (outside / (outside_count + 1) + _UNSEEN))
    return odds


@numba.njit(cache=True, fastmath=True)
def _accumulate(
    colours: np.ndarray,
    asked: np.ndarray,
    source: np.ndarray,
    known_colours: np.ndarray,
    sure: np.ndarray,
    offsets: np.ndarray,
    densities: np.ndarray,
) -> None:
    height, width = sure.shape
    scale, chroma = np.float32(1 / _SPREAD**2), np.float32(1.5)
    for y, x in zip(*np.nonzero(asked)):  # noqa: B905 - numba's zip takes no keywords
        luma, red, blue = np.float32(colours[y, x, 0]), np.float32(colours[y, x, 1]), np.float32(colours[y, x, 2])
        inside = outside = inside_count = outside_count = np.float32(0)
        for k in range(len(offsets)):
            u, v = source[y, x, 0] + offsets[k, 0], source[y, x, 1] + offsets[k, 1]
            if 0 <= u < width and 0 <= v < height:
                a, b, c = luma - known_colours[v, u, 0], red - known_colours[v, u, 1], blue - known_colours[v, u, 2]
                # The kernel has a heavy tail, so a pixel that mixes both sides goes to the one that it holds more of.
                root = np.float32(1) / (np.float32(1) + (a * a + chroma * (b * b + c * c)) * scale)
                person, other = max(sure[v, u], np.float32(0)), max(-sure[v, u], np.float32(0))
                inside += person * root * root
                outside += other * root * root
                inside_count += person
                outside_count += other
        densities[y, x, 0] += inside
        densities[y, x, 1] += outside
        densities[y, x, 2] += inside_count
        densities[y, x, 3] += outside_count
