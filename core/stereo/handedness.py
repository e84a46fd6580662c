"""Whether a stereo pair is the right way round, told from occlusion.

Disparity alone cannot tell: swapped eyes match just as well, with the depth inside out. But beside every near thing
lies a strip of background that one eye alone sees, and the left eye sees it on the thing's left. So a strip that has
no match looks like what is to its left in a left picture, and like what is to its right in a right picture.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from stereoroto.core.stereo.matching import match_rows
from stereoroto.core.stereo.rig import Pair, estimate_rig

Handedness = Literal["right way round", "swapped", "unsure"]

_NARROWEST_STRIP = 3
_FLANK = np.arange(4, 12)
"""How far from a strip its surroundings are sampled: the matcher's window blurs the nearest few pixels."""
_CELL = 32
"""The side of a cell, in pixels. Strips this close lie along one outline, so together they have one vote."""


def find_handedness(pairs: Sequence[Pair]) -> Handedness:
    """Tell whether the eyes are swapped, from a few RGB pairs at the working size. They may be of different shots."""
    votes = np.concatenate([np.empty(0), *(occlusion_votes(pair) for pair in pairs)])
    lead = votes.sum()
    if abs(lead) <= max(4 * np.sqrt(len(votes)), 0.15 * len(votes)):
        return "unsure"
    return "right way round" if lead > 0 else "swapped"


def occlusion_votes(pair: Pair) -> np.ndarray:
    """Let each stretch of outline vote: 1 if it says that the first picture is the left eye, and −1 if the right."""
    rig = estimate_rig([pair])
    if rig is None:
        return np.empty(0)
    first, second = pair[0], rig.aligned(pair[1])
    low, high = rig.disparities
    # Both pictures go through the same matcher the same way up, so that any lean that it has cancels out.
    return np.concatenate([_leanings(first, second, (low, high)), -_leanings(second, first, (-high, -low))])


def _leanings(picture: np.ndarray, other: np.ndarray, disparities: tuple[int, int]) -> np.ndarray:
    """Give 1 for each cell whose unmatched strips look like what is left of them, and −1 if like what is right."""
    disparity = match_rows(picture, other, disparities, smallest_region=120)
    y, x = np.nonzero(np.isfinite(disparity))
    # Between two matched pixels of a row, a rise in disparity is the number of pixels that the other eye lacks.
    rise, gap = np.diff(disparity[y, x]), np.diff(x)
    strips = (np.diff(y) == 0) & (rise >= _NARROWEST_STRIP) & (gap >= 0.7 * rise) & (gap <= 2 * rise + 4)
    strips &= (x[:-1] >= _FLANK[-1]) & (x[1:] < picture.shape[1] - _FLANK[-1])
    y, start, stop = y[:-1][strips, None], x[:-1][strips, None], x[1:][strips, None]

    inside = picture[y, np.rint(start + (stop - start) * np.linspace(0.25, 0.75, 5)).astype(int)].mean(axis=1)
    to_left, to_right = (
        np.abs(picture[y, flank].mean(axis=1) - inside).sum(axis=1) for flank in (start - _FLANK, stop + _FLANK)
    )
    leaning = (to_right - to_left) / (to_right + to_left + 30)
    cells = np.bincount((y // _CELL * picture.shape[1] + start // _CELL).ravel(), leaning)
    return np.sign(cells[np.abs(cells) > 1])
