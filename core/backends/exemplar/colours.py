"""How much each pixel looks like each card of the performer, and not like the rest of the picture."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from stereoroto.core.base.geometry import Box
from stereoroto.core.models.cardboard import OTHER_SIDE, Exemplar, Histogram, filled

# A colour is its log brightness and two log ratios, so shading moves it along the first axis alone.
_LOGS = np.log(np.arange(256, dtype=np.float32) + 12)
_BINS = np.array([20, 80, 80])
_AXES = np.array([[1 / 3, 1 / 3, 1 / 3, -_LOGS[0]], [1, -1, 0, 2], [0, -1, 1, 2]]) * (_BINS / [3.11, 4, 4])[:, None]
_SPREAD = 1.1, 1.0, 1.0
"""The width of the kernel that smooths a histogram, in bins."""
_MIRRORED, _WHOLE = 0.3, 0.05
"""The shares of a card's colours that it borrows from the other side's, and from the whole foreground."""
_EVEN_ODDS = 2.0
"""How many times commoner a colour must be on a card than around it, for even odds."""
_RAREST = 2e-5
_BEST = 0.6


def _cells(picture: np.ndarray) -> np.ndarray:
    bins = cv2.transform(cv2.LUT(picture, _LOGS), _AXES).astype(np.int32).clip(0, (_BINS - 1).astype(np.int32))
    return (bins[..., 0] * int(_BINS[1]) + bins[..., 1]) * int(_BINS[2]) + bins[..., 2]


def density_of(cells: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Estimate the density of every colour from some pixels' bins, as a smoothed histogram."""
    counts = np.bincount(cells.ravel(), weights, _BINS.prod()).astype(np.float32).reshape(_BINS)
    return gaussian_filter(counts / counts.sum(), _SPREAD, truncate=3).ravel()


@dataclass(frozen=True)
class Palette:
    """An exemplar's density of each colour, on each card and on the whole performer."""

    cards: list[np.ndarray]
    """For each part, (card, colour)."""
    whole: np.ndarray

    @classmethod
    def of(cls, exemplar: Exemplar) -> Self:
        def density(histogram: Histogram) -> np.ndarray:
            rows = np.array(histogram)
            return density_of(_cells(rows[None, :, :3].astype(np.uint8)), rows[:, 3])

        whole = density(exemplar.histogram)
        own = [np.array([density(card.histogram) for card in part.cards]) for part in exemplar.parts]
        twins = [own[k] if own[k].shape == one.shape else one for k, one in zip(OTHER_SIDE, own, strict=True)]
        cards = [(1 - _MIRRORED - _WHOLE) * a + _MIRRORED * b + _WHOLE * whole for a, b in zip(own, twins, strict=True)]
        # As in the paper, a colour is as good as its best match: a hand is a small share of a body.
        return cls(cards, np.maximum(whole, np.float32(_BEST) * np.concatenate(cards).max(axis=0)))


@dataclass(frozen=True)
class Scene:
    """One frame. The chance that a pixel is on a card is its density there, over that plus `background`."""

    picture: np.ndarray
    cells: np.ndarray
    """Each pixel's colour, as an index into the palette."""
    background: np.ndarray
    edges: np.ndarray
    """Each pixel's distance to the nearest edge."""
    taken: np.ndarray
    """uint8: 1 where the torso is, once that is known."""

    @classmethod
    def of(cls, picture: np.ndarray) -> Self:
        cells, edges = _cells(picture), cv2.Canny(cv2.GaussianBlur(picture, (0, 0), 1.2), 40, 100)
        distances = cv2.distanceTransform(255 - edges, cv2.DIST_L2, 3)
        return cls(picture, cells, _background_density(cells[::2, ::2])[cells], distances, np.zeros_like(edges))

    def focused(self, window: Box, torso: np.ndarray, depth_odds: np.ndarray | None) -> Scene:
        """Take the background's colours from a window around the torso's (card, 4, 2) corners.

        `depth_odds` are log odds on the window.
        """
        taken = filled(self.cells.shape, torso, 1.15)
        around = self.cells[window.slices][~taken[window.slices]]
        background = _background_density(around[::2] if around.size else self.cells)[self.cells]
        if depth_odds is not None:
            background[window.slices] *= np.exp(-depth_odds)
        return Scene(self.picture, self.cells, background, self.edges, taken.view(np.uint8))

    def chance(self, density: np.ndarray, box: Box) -> np.ndarray:
        """Compute the chance that each pixel of a box has its colour from a density, and not from the background."""
        own = density[self.cells[box.slices]]
        return own / (own + self.background[box.slices])


def _background_density(cells: np.ndarray) -> np.ndarray:
    return np.float32(_EVEN_ODDS) * density_of(cells) + np.float32(_RAREST)
