"""An upper body's pose as a flexible mixture of parts (Yang and Ramanan 2011), around a torso that is roughly known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stereoroto.core.backends.classic.body import MIXTURES, PARENTS, PARTS, SEEN_MIXTURES, pose_of
from stereoroto.core.backends.classic.hog import Features, FramePlanes, Grid, responses
from stereoroto.core.backends.classic.tree import NEVER, Tree
from stereoroto.core.base.torso import Torso

SIDE = 5
"""The side of a part's filter, in cells."""
TORSO = 12
"""The torso's length, in cells."""
NECK, COLUMNS, ROWS = np.array([21, 17]), 43, 36
"""The places that are searched, which reach as far as an arm does, and where the neck is expected among them."""
_LEEWAY = 3
"""How far from there the neck may be. Any further, and it could be a neighbour's."""


@dataclass(frozen=True)
class Window:
    """The cells around one person. A part at place (x, y) has its filter's top left on cell (x, y)."""

    torso: Torso
    cells: np.ndarray

    @classmethod
    def around(cls, planes: FramePlanes, features: Features, torso: Torso) -> Window:
        cell = torso.size / TORSO
        grid = Grid(torso.neck + 0.5 - (NECK + SIDE / 2) * cell, cell, ROWS + SIDE - 1, COLUMNS + SIDE - 1)
        return cls(torso, planes.describe(features, grid))

    def in_pixels(self, places: np.ndarray) -> np.ndarray:
        """Convert places in the window to pixels of the picture."""
        return self.torso.neck + (places - NECK) * self.torso.size / TORSO

    def in_places(self, pixels: np.ndarray) -> np.ndarray:
        """Convert pixels of the picture to places in the window."""
        return NECK + (pixels - self.torso.neck) * TORSO / self.torso.size


@dataclass(frozen=True)
class PoseModel:
    features: Features
    filters: np.ndarray
    """(part, mixture, `SIDE`, `SIDE`, depth)."""
    centres: np.ndarray
    """(part, mixture, 2): its usual offset from its parent, in torsos. NaN for a mixture that is not in use."""
    springs: np.ndarray
    affinity: np.ndarray

    @cached_property
    def tree(self) -> Tree:
        return Tree(PARENTS, np.nan_to_num(self.centres).astype(float) * TORSO, self.springs, self.affinity)

    def scores(self, window: Window) -> np.ndarray:
        """Score each part alone at each place in the window, as (part, mixture, y, x)."""
        scores = responses(window.cells, self.filters.reshape(-1, *self.filters.shape[2:]))
        scores = scores.reshape(len(PARTS), MIXTURES, ROWS, COLUMNS)
        scores[np.isnan(self.centres[..., 0])] = NEVER
        y, x = np.indices((ROWS, COLUMNS))
        scores[0][:, np.hypot(x - NECK[0], y - NECK[1]) > _LEEWAY] = NEVER
        return scores

    def estimate(self, planes: FramePlanes, torso: Torso) -> np.ndarray:
        """Find the best pose around a torso, as COCO's keypoints."""
        window = Window.around(planes, self.features, torso)
        layout = self.tree.best(self.scores(window))[1]
        return pose_of(window.in_pixels(layout[:, 1:]), layout[:, 0] >= SEEN_MIXTURES, torso.size)
