"""Local colour models: is this pixel more like the person, or like what lies around them, near here?

One histogram for a whole person fails as soon as a shoe has the colour of a wall. These models are kernel densities
over the few dozen sure pixels that lie nearest, in this frame and in the frames that the shape was carried from.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stereoroto.core.base.compiled import compiled
from stereoroto.core.base.geometry import Patch

_SPREAD = 9.0
"""Of the kernel, in levels of Y. Cr and Cb count half as much again, as shading changes them less."""
_UNSEEN = 3e-4
"""The density of a colour that no sample has."""
_SUREST = 126


def _sunflower(count: int, radius: float) -> np.ndarray:
    """Spread offsets over a disc, more densely in its middle."""
    step = np.arange(count) + 0.5
    distance, angle = radius * (step / count) ** 0.8, step * np.pi * (3 - np.sqrt(5))
    return np.rint(np.column_stack([distance * np.cos(angle), distance * np.sin(angle)])).astype(np.int64)


_OFFSETS = _sunflower(48, radius=20)


@dataclass(frozen=True)
class Reference:
    """A picture in which the person's shape is known."""

    colours: np.ndarray
    mask: Patch
    source: np.ndarray
    """For each pixel in question, its (x, y) in this picture."""


def colour_odds(colours: np.ndarray, asked: np.ndarray, references: Sequence[Reference]) -> np.ndarray:
    """Find the log ratio of the person's density to the background's at each `asked` pixel, and 0 elsewhere."""
    densities = np.zeros((np.count_nonzero(asked), 4), np.float32)
    for reference in references:
        box = reference.mask.box
        source = cv2.subtract(reference.source, (*box[:2], 0, 0), dtype=cv2.CV_32S)
        _accumulate(colours, asked, source, _packed(reference.colours[box.slices], reference.mask.values), densities)
    inside, outside, inside_count, outside_count = densities.T / np.float32(_SUREST)
    odds = np.zeros(asked.shape, np.float32)
    odds[asked] = np.log((inside / (inside_count + 1) + _UNSEEN) / (outside / (outside_count + 1) + _UNSEEN))
    return odds


def _packed(colours: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Put each pixel in one word, whose top byte says how surely it is the person or, if negative, is not."""
    sure = (logits.clip(-4, 4) - logits.clip(-2, 2)) * np.float32(_SUREST / 2)
    words = cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA)
    cv2.insertChannel(sure.astype(np.int8).view(np.uint8), words, 3)
    return words.view("<i4")[..., 0]


@compiled(cache=True, fastmath=True, error_model="numpy")
def _accumulate(
    colours: np.ndarray, asked: np.ndarray, source: np.ndarray, known: np.ndarray, densities: np.ndarray
) -> None:
    """Add up each asked pixel's samples. They are gathered first, so that the processor can weigh many at once."""
    (height, width), samples = known.shape, np.empty(len(_OFFSETS), np.int32)
    scale, chroma = np.float32(1 / _SPREAD**2), np.float32(1.5)
    for row, (y, x) in enumerate(zip(*np.nonzero(asked))):  # noqa: B905 - numba's zip takes no keywords
        for k in range(len(samples)):
            u, v = source[y, x, 0] + _OFFSETS[k, 0], source[y, x, 1] + _OFFSETS[k, 1]
            samples[k] = known[np.uintp(v), np.uintp(u)] if 0 <= u < width and 0 <= v < height else 0
        luma, red, blue = np.float32(colours[y, x, 0]), np.float32(colours[y, x, 1]), np.float32(colours[y, x, 2])
        inside = outside = inside_count = outside_count = np.float32(0)
        for k in range(len(samples)):
            word = samples[k]
            a, b, c = luma - _byte(word, 0), red - _byte(word, 1), blue - _byte(word, 2)
            # The kernel has a heavy tail, so a pixel that mixes both sides goes to the one that it holds more of.
            root = np.float32(1) / (np.float32(1) + (a * a + chroma * (b * b + c * c)) * scale)
            sure = np.float32(np.int32(word >> 24))
            person, other = max(sure, np.float32(0)), max(-sure, np.float32(0))
            inside += person * root * root
            outside += other * root * root
            inside_count += person
            outside_count += other
        for column, total in enumerate((inside, outside, inside_count, outside_count)):
            densities[row, column] += total


@compiled(forceinline=True)
def _byte(word: np.int32, place: int) -> np.float32:
    return np.float32(np.uint8(word >> 8 * place))
