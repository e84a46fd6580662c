"""Each person's likelihood β, and their composition from front to back (Alahari et al. 2013, sections 2 and 4)."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from stereoroto.core.base.geometry import Patch

BACKGROUND = 0.9
"""The background's likelihood at every pixel, as in the paper."""
_SEAM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
"""No wider gap between two people is taken for a seam."""
_SEAM_ODDS = 4.0
"""The log odds that a seam is one of the two and not the background, before its own look is considered."""


@dataclass(frozen=True)
class Layer:
    """One person in one frame."""

    person: int
    odds: Patch
    """The logit of β."""
    nearness: float
    """τ, in pixels of disparity. NaN if it is unknown."""


def layered_unary(logits: np.ndarray) -> np.ndarray:
    """Compute equations 3 and 4: −log(β_l ∏ (1 − β_m)) over the people m in front of l.

    `logits` holds the logit of β for each person, front to back, along its first axis. The result has one more row,
    for the background.
    """
    absent = np.logaddexp(0, logits)
    in_front = np.cumsum(absent, axis=0)
    return np.concatenate([in_front - logits, in_front[-1:] - np.log(BACKGROUND)])


def rivalled(layers: list[Layer]) -> list[Layer]:
    """Take from each person's odds those of their surest rival for the pixel.

    The paper's shapes are whole bodies, so the person in front rightly takes whatever they overlap. Ours are the
    visible parts already: where two overlap one is wrong, and depth order only breaks a near tie.
    """
    result = []
    for layer in layers:
        box, claims = layer.odds.box, np.zeros_like(layer.odds.values)
        for other in layers:
            if other is not layer and (shared := other.odds.box & box).area:
                region = claims[shared.within(box).slices]
                np.maximum(region, other.odds.values[shared.within(other.odds.box).slices], out=region)
        result.append(Layer(layer.person, Patch(box, layer.odds.values - 0.9 * claims), layer.nearness))
    return result


def with_seams_closed(layers: list[Layer]) -> list[Layer]:
    """Favour the likelier of two people in any narrow gap between them, in place.

    Each is drawn a little short of an outline that they share, and each one's colour model takes the other for
    background. A true gap still opens if it looks like neither.
    """
    for first, second in combinations(layers, 2):
        if (box := first.odds.box & second.odds.box).area:
            own, theirs = (one.odds.values[box.within(one.odds.box).slices] for one in (first, second))
            inside = [(logits > 0).view(np.uint8) for logits in (own, theirs)]
            near_both = cv2.dilate(inside[0], _SEAM) & cv2.dilate(inside[1], _SEAM)
            either = inside[0] | inside[1]
            if near_both.any():
                seam = (cv2.morphologyEx(either, cv2.MORPH_CLOSE, _SEAM) & near_both) > either
                is_first = own > theirs
                own[seam & is_first] += _SEAM_ODDS
                theirs[seam & ~is_first] += _SEAM_ODDS
    return layers
