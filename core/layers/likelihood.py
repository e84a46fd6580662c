"""Each person's likelihood β, and their composition from front to back (Alahari et al. 2013, sections 2 and 4)."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoroto.core.geometry import Patch
from stereoroto.core.layers.tune import P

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


@dataclass(frozen=True)
class Depth:
    """Where a person stands, and how that compares with whatever else is around them."""

    measured: np.ndarray
    """Nearness on the person's box, NaN where it is unknown."""
    middle: float
    """μ: the median on the person's mask."""
    spread: float
    """σ of equation 5: how deep the person is."""
    others: np.ndarray
    """For each pixel, how common its nearness is among the pixels nearby that are not this person's."""

    @classmethod
    def measure(cls, nearness: np.ndarray, shape: Patch) -> "Depth | None":
        known = np.isfinite(nearness)
        inside, outside = nearness[known & (shape.values > 1)], nearness[known & (shape.values < -1)]
        if inside.size < 50:
            return None
        middle = float(np.median(inside))
        spread = P["sdmin"] + P["sdk"] * float(np.quantile(np.abs(inside - middle), 0.7))
        # The floor is as near as the feet that stand on it, so the comparison is made row by row.
        alike = (np.abs(nearness - middle) < 2 * spread) & (shape.values < -1)
        rows = [cv2.blur(x.astype(np.float32), (61, 15)) for x in (alike, known & (shape.values < -1))]
        return cls(nearness, middle, spread, (rows[0] + 0.01) / (rows[1] + 0.02))

    def fit(self, nearness: float) -> np.ndarray:
        """Equation 5: ψ_d for a person at τ = `nearness`."""
        return np.exp(-0.5 * ((self.measured - nearness) / self.spread) ** 2)

    def odds(self, nearness: float) -> np.ndarray:
        """ψ_d as log odds: against a pixel that is off the person's depth, for one that only they explain."""
        fit = self.fit(nearness)
        odds = np.nan_to_num(np.log(fit + P["deps"]) - P["dpos"] * fit * np.log(self.others.clip(0.05, 1)))
        # Matching fattens whatever is nearer by a few pixels, so disparity has no say that close to its own edges.
        in_favour = cv2.erode(odds, np.ones((P["er"], P["er"]), np.uint8))
        against = cv2.dilate(odds, np.ones((P["di"], P["di"]), np.uint8))
        return in_favour.clip(min=0) + against.clip(max=0)
