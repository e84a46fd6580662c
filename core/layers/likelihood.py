"""Each person's likelihood β, and their composition from front to back (Alahari et al. 2013, sections 2 and 4)."""

from dataclasses import dataclass

import numpy as np

from stereoroto.core.base.geometry import Patch

BACKGROUND = 0.9
"""The background's likelihood at every pixel, as in the paper."""


@dataclass(frozen=True)
class Layer:
    """One person in one frame."""

    person: int
    odds: Patch
    """The logit of β."""
    nearness: float
    """τ, in pixels of disparity. NaN if it is unknown."""


def layered_unary(logits: np.ndarray) -> np.ndarray:
    """Equations 3 and 4: −log(β_l ∏ (1 − β_m)) over the people m in front of l.

    `logits` holds the logit of β for each person, front to back, along its first axis. The result has one more row,
    for the background.
    """
    absent = np.logaddexp(0, logits)
    in_front = np.cumsum(absent, axis=0)
    return np.concatenate([in_front - logits, in_front[-1:] - np.log(BACKGROUND)])


def rivalled(layers: list[Layer]) -> list[Layer]:
    """Each person's odds, less those of their surest rival for the pixel.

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
