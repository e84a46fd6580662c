"""What disparity says of whose a pixel is."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoroto.core.base.geometry import Patch
from stereoroto.core.layers.likelihood import Layer
from stereoroto.core.tracking.competition import share_by_depth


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
    def measure(cls, nearness: np.ndarray, shape: Patch) -> Depth | None:
        known = np.isfinite(nearness)
        inside = nearness[known & (shape.values > 1)]
        # Someone beyond the right eye's view has only a few matches, and those are false.
        if inside.size < max(50, 0.3 * np.count_nonzero(shape.values > 1)):
            return None
        middle = float(np.median(inside))
        spread = 0.5 + 2 * float(np.quantile(np.abs(inside - middle), 0.7))
        # The floor is as near as the feet that stand on it, so the comparison is made row by row.
        alike = (np.abs(nearness - middle) < 2 * spread) & (shape.values < -1)
        rows = [cv2.blur(x.astype(np.float32), (61, 15)) for x in (alike, known & (shape.values < -1))]
        return cls(nearness, middle, spread, (rows[0] + 0.01) / (rows[1] + 0.02))

    def fit(self, nearness: float) -> np.ndarray:
        """Compute equation 5: ψ_d for a person at τ = `nearness`."""
        return np.exp(-0.5 * ((self.measured - nearness) / self.spread) ** 2)

    def odds(self, nearness: float) -> np.ndarray:
        """Give ψ_d as log odds: against a pixel that is off the person's depth, for one that only they explain."""
        fit = self.fit(nearness)
        odds = np.nan_to_num(np.log(fit + 0.03) - fit * np.log(self.others.clip(0.05, 1)))
        # Matching fattens whatever is nearer by a few pixels, so disparity has no say that close to its own edges.
        in_favour = cv2.erode(odds, np.ones((7, 7), np.uint8))
        against = cv2.dilate(odds, np.ones((3, 3), np.uint8))
        return in_favour.clip(min=0) + against.clip(max=0)


def contest(first: Layer, second: Layer, depth: Depth) -> None:
    """Share the pixels where two people meet by their depth. `depth` is the first's."""
    if (box := first.odds.box & second.odds.box).area:
        logits = [layer.odds.values[box.within(layer.odds.box).slices] for layer in (first, second)]
        share_by_depth(logits, (first.nearness, second.nearness), depth.measured[box.within(first.odds.box).slices])
