"""What disparity says of whose a pixel is."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoroto.core.base.geometry import Patch
from stereoroto.core.layers.likelihood import Layer

_LEAST_GAP = 1.5
"""In pixels of disparity. People who stand closer in depth cannot be told apart by it."""
_BINS, _LOW, _HIGH = np.array([16, 24, 24]), np.array([0, 64, 64]), np.array([256, 192, 192])
"""Of a histogram of Y, Cr and Cb."""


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
        """Equation 5: ψ_d for a person at τ = `nearness`."""
        return np.exp(-0.5 * ((self.measured - nearness) / self.spread) ** 2)

    def odds(self, nearness: float) -> np.ndarray:
        """ψ_d as log odds: against a pixel that is off the person's depth, for one that only they explain."""
        fit = self.fit(nearness)
        odds = np.nan_to_num(np.log(fit + 0.03) - fit * np.log(self.others.clip(0.05, 1)))
        # Matching fattens whatever is nearer by a few pixels, so disparity has no say that close to its own edges.
        in_favour = cv2.erode(odds, np.ones((7, 7), np.uint8))
        against = cv2.dilate(odds, np.ones((3, 3), np.uint8))
        return in_favour.clip(min=0) + against.clip(max=0)


def contest(first: Layer, second: Layer, depth: Depth) -> None:
    """Where two people meet, give a pixel that either one claims to the one whose depth it has. `depth` is the first's.

    The segmenter sees no depth, and so joins a limb of the person behind to a person in front who is dressed alike.
    """
    box, gap = first.odds.box & second.odds.box, first.nearness - second.nearness
    if not box.area or abs(gap) < _LEAST_GAP:
        return
    near, far = sorted((first, second), key=lambda layer: -layer.nearness)
    front, back = (layer.odds.values[box.within(layer.odds.box).slices] for layer in (near, far))
    # From -1 at the depth of the person behind to 1 at that of the person in front.
    side = np.nan_to_num((depth.measured[box.within(first.odds.box).slices] - far.nearness) * (2 / abs(gap)) - 1)
    side *= np.abs(side) < 2.5
    someone = np.maximum(front, back).clip(min=0)
    for taker, giver, lean, margin in ((front, back, side, 7), (back, front, -side, 3)):
        sure = cv2.erode((2 * lean - 0.4).clip(0, 1), np.ones((margin, margin), np.uint8)) * (someone > 0)
        taker += sure * (someone - taker)
        giver += sure * (np.minimum(giver, -4) - giver)


def dropped_limbs(shape: Patch, colours: np.ndarray, depth_odds: np.ndarray) -> np.ndarray:
    """Log odds for what lies outside a shape, yet stands free at the person's depth and has the person's colours."""
    free = (cv2.dilate((depth_odds > 0.6).astype(np.uint8), np.ones((7, 7), np.uint8)) > 0) & (shape.values < -1)
    odds = np.zeros_like(shape.values)
    if free.any():
        cells = tuple(((colours[free] - _LOW) * _BINS // (_HIGH - _LOW)).clip(0, _BINS - 1).T)
        ranges = np.column_stack([_LOW, _HIGH]).ravel().tolist()
        sides = shape.values > 3, (shape.values < -1) & ~free
        counts = (cv2.calcHist([colours], [0, 1, 2], side.astype(np.uint8), _BINS.tolist(), ranges) for side in sides)
        own, other = (count[cells] / (count.sum() + 1) + 1e-4 for count in counts)
        odds[free] = 2.5 * np.log(own / other).clip(0, 3)
    return odds
