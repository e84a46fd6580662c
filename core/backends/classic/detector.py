"""A deformable part model (Felzenszwalb et al. 2010): a root filter, and finer parts on springs, in a few mixtures.

The root is a window from above the head to the knees, in which a torso is four cells long. The parts have cells of half
that size, so they are an octave lower in the pyramid.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile

import cv2
import numpy as np
import scipy

from stereoroto.core.backends.classic.hog import Features, FramePlanes, Grid, responses
from stereoroto.core.backends.classic.tree import best_place, distance_transform
from stereoroto.core.base.detection import FAINTEST, Detection
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.torso import Torso

SIDE = 6
"""The side of every filter, in cells. The root is two of them, one above the other."""
ANCHORS = np.array([(3, 0), (0, 5), (6, 5), (0, 11), (6, 11), (3, 17)], float)
"""Where the parts rest in the root, in their own cells: the head, each shoulder, each hip, and the thighs."""
FILTERS = 2 + len(ANCHORS)
"""The filters in each mixture: the root's two halves, then the parts."""
TORSO, NECK = 4, np.array([3, 3])
"""The torso's length and the neck's place, in the root's cells."""
SMALLEST = 1 / 16
"""The shortest torso that is looked for, as a share of the picture's height."""

_OCTAVE = 5
"""The levels in an octave of the pyramid."""
_PADDING = 8
"""Cells around each level, so that a person may be partly outside the picture."""
_SAME = 0.55
"""Two torsos that are less far `apart` are one person's."""
_WEIGHED = 80
"""The most places in a picture at which further evidence is sought."""

_Candidate = tuple[float, Box, Torso]
"""With its score."""


@dataclass(frozen=True)
class Level:
    """One level of the feature pyramid: the cells for one size of person."""

    grid: Grid
    """The grid of the root's cells."""
    coarse: np.ndarray
    fine: np.ndarray
    """Features for the root and for the parts, over the same area."""

    @classmethod
    def around(cls, planes: FramePlanes, features: Features, torso: Torso) -> Level:
        """Compute only the cells of the root's window around a torso."""
        grid = root_grid(torso)
        finer = Grid(grid.corner, grid.cell / 2, 2 * grid.rows, 2 * grid.columns)
        return cls(grid, planes.describe(features, grid), planes.describe(features, finer))

    def torso(self, x: int, y: int) -> Torso:
        """Find the torso of a root whose top left cell is (x, y)."""
        across, down = (self.grid.corner + (NECK + np.array([x, y])) * self.grid.cell).tolist()
        return Torso(across, down, TORSO * self.grid.cell)

    def root(self, x: int, y: int) -> np.ndarray:
        """Cut out the cells under a root whose top left cell is (x, y)."""
        return self.coarse[y : y + 2 * SIDE, x : x + SIDE]


def root_grid(torso: Torso) -> Grid:
    """Lay the root's cells around a torso."""
    cell = torso.size / TORSO
    return Grid(torso.neck - NECK * cell, cell, 2 * SIDE, SIDE)


def pyramid(planes: FramePlanes, features: Features, smallest: float) -> Iterator[Level]:
    """Compute a level for each size of torso, from `smallest` pixels to most of the picture's height."""
    height, width = planes.grey.shape

    def described(cell: float) -> np.ndarray:
        rows, columns = (2 * int(np.ceil(side / cell / 2)) + 2 * _PADDING for side in (height, width))
        return planes.describe(features, Grid(np.full(2, -_PADDING * cell), cell, rows, columns))

    cells = (smallest / TORSO / 2 * 2 ** (level / _OCTAVE) for level in count())
    sizes = list(takewhile(lambda cell: TORSO * cell < 0.75 * height, cells))
    levels, half = list(map(described, sizes)), _PADDING // 2
    for cell, coarse, fine in zip(sizes[_OCTAVE:], levels[_OCTAVE:], levels, strict=False):
        rows, columns = len(fine) // 2, fine.shape[1] // 2
        yield Level(Grid(np.full(2, -half * cell), cell, rows, columns), coarse[half:, half:][:rows, :columns], fine)


@dataclass(frozen=True)
class Scan:
    """A model's scores on one level."""

    level: Level
    parts: np.ndarray
    """(mixture, part, y, x): the part filters' responses."""
    scores: np.ndarray
    """(y, x): with the root's top left cell there, and the best mixture and places for the parts."""
    mixtures: np.ndarray

    def peaks(self, least: float) -> list[tuple[float, int, int]]:
        """List the score, x and y of each local maximum that reaches `least`."""
        y, x = np.nonzero((self.scores >= least) & (self.scores == cv2.dilate(self.scores, None)))
        return list(zip(self.scores[y, x].tolist(), x.tolist(), y.tolist(), strict=True))


@dataclass(frozen=True)
class PartsDetector:
    """The weights of the model, for one kind of features."""

    features: Features
    filters: np.ndarray
    """(mixture, `FILTERS`, `SIDE`, `SIDE`, depth)."""
    springs: np.ndarray
    """(mixture, part, 4)."""
    biases: np.ndarray
    refiner: np.ndarray
    """From the root's cells, and a 1, to the box's four edges and the true neck in torsos, and the log of the size."""

    def detect(
        self,
        planes: FramePlanes,
        frame: int = 0,
        *,
        faintest: float = FAINTEST,
        smallest: float = 0,
        further: Callable[[Torso], float] | None = None,
    ) -> list[Detection]:
        """Find the people in a frame, the surest first.

        `faintest` is the lowest score to keep. `smallest` is a torso in pixels, in place of `SMALLEST`. `further` adds
        other evidence to the scores of the likeliest.
        """
        scans = map(self.scan, pyramid(planes, self.features, smallest or SMALLEST * len(planes.grey)))
        peaks = [(peak, scan.level) for scan in scans for peak in scan.peaks(-1.5)]
        candidates = []
        for (score, x, y), level in sorted(peaks, key=lambda peak: -peak[0][0])[:300]:
            box, torso = self._refined(level, x, y)
            if (box := box & Box.of(planes.grey)).area:
                candidates.append((score, box, torso))
        candidates = _reweighed(candidates, further) if further else candidates
        found: list[Detection] = []
        for score, box, torso in candidates:
            if _chance(score) >= faintest and not any(_repeats(box, torso, one) for one in found):
                found.append(Detection(frame, box, _chance(score), torso))
        return found

    def scan(self, level: Level) -> Scan:
        """Score the model at every place on one level."""
        mixtures, shape = len(self.filters), self.filters.shape[2:]
        halves = responses(level.coarse, self.filters[:, :2].reshape(-1, *shape))
        totals = halves[::2, :-SIDE] + halves[1::2, SIDE:] + self.biases[:, None, None]
        parts = responses(level.fine, self.filters[:, 2:].reshape(-1, *shape))
        parts = parts.reshape(mixtures, len(ANCHORS), *parts.shape[1:])
        for total, own, springs in zip(totals, parts, self.springs, strict=True):
            for scores, spring, anchor in zip(own, springs, ANCHORS, strict=True):
                total += distance_transform(scores, spring, anchor, 2)[: len(total), : total.shape[1]]
        return Scan(level, parts, totals.max(axis=0), totals.argmax(axis=0))

    def places(self, scan: Scan, x: int, y: int) -> np.ndarray:
        """Find the best place of each part, in its own cells, for the root at (x, y)."""
        mixture = scan.mixtures[y, x]
        found = map(
            best_place, scan.parts[mixture], self.springs[mixture], ANCHORS + np.array([2 * x, 2 * y]), strict=True
        )
        return np.array([place for _, *place in found])

    def _refined(self, level: Level, x: int, y: int) -> tuple[Box, Torso]:
        """Regress the person's box and torso from the cells of the root at (x, y)."""
        rough, moves = level.torso(x, y), np.append(level.root(x, y), 1) @ self.refiner
        left, top, right, bottom, across, down = (np.tile(rough.neck, 3) + rough.size * moves[:6]).tolist()
        box = Box(round(left), round(top), round(right), round(bottom))
        return box, Torso(across, down, rough.size * float(np.exp(moves[6])))


def _reweighed(candidates: Sequence[_Candidate], further: Callable[[Torso], float]) -> list[_Candidate]:
    """Add further evidence to the likeliest candidates, the surest first. What one has used, no other can."""
    gains: dict[_Candidate, float] = {}
    for one in candidates:
        if len(gains) < _WEIGHED and all(one[2].apart(other[2]) > _SAME / 2 for other in gains):
            gains[one] = further(one[2])
    weighed = []
    while gains:
        score, box, torso = best = max(gains, key=lambda one: one[0] + gains[one])
        weighed.append((score + gains.pop(best), box, torso))
        gains = {one: gain * (1 - (box & one[1]).area / min(box.area, one[1].area)) ** 2 for one, gain in gains.items()}
    return weighed


def _chance(score: float) -> float:
    """Put the SVM's score on the scale of a network's, where 0.9 starts a track."""
    return float(scipy.special.expit(4 * score + 3))


def _repeats(box: Box, torso: Torso, surer: Detection) -> bool:
    """Tell whether a detection shows the person of a surer one again, or some of them."""
    assert surer.torso
    inside = (box & surer.box).area > 0.8 * box.area and torso.size < 0.55 * surer.torso.size
    # The head and shoulders of one person also fit a model of another size.
    same_neck = np.linalg.norm((torso.neck - surer.torso.neck) * (1, 0.6)) < 0.2 * max(torso.size, surer.torso.size)
    return inside or bool(same_neck) or torso.apart(surer.torso) < _SAME
