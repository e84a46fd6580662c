"""The detector as a latent SVM: which mixture a person is, and where its root and parts lie, are left to the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.linalg import solve

from stereoroto.core.backends.classic.detector import (
    ANCHORS,
    FILTERS,
    SIDE,
    Level,
    PartsDetector,
    Scan,
    pyramid,
    root_grid,
)
from stereoroto.core.backends.classic.hog import Features, depth_of
from stereoroto.core.backends.classic.samples import Example, Sample
from stereoroto.core.backends.classic.svm import MarginConstraint, Svm
from stereoroto.core.backends.classic.tree import stretch
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.torso import Torso

_SMALLEST = 1 / 13
"""The shortest torso at which mistakes are looked for, as a share of the picture's height."""
_COST = 0.004
_MOST_MIXTURES, _PEOPLE_PER_MIXTURE = 3, 60
_SLACKEST = 0.01
"""The least weight of a spring."""
_BIAS, _STRETCH = 5.0, 0.25
"""The scales of the bias's and the springs' features. The larger a feature, the less its weight is held back."""
_NEAR, _FAR = 0.3, 0.8
"""How far `apart` a root and a person are at most for it to stand for them, and at least for it to be a mistake."""
_HARDEST = 12
"""The most mistakes taken from one picture."""
_RIDGE = 15.0
_USUAL_BOX = np.array([-0.6, -0.65, 0.6, 2.8])
_NEGATIVE = 2**32
"""The examples from this number on are not people."""


@dataclass
class DetectorTrainer:
    """Trains the detector. Round 0 learns rigid templates against random windows; later ones mine for mistakes."""

    features: Features
    samples: Sequence[Sample]
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._people = [example for sample in self.samples for example in sample.examples]
        self._mixtures = int(np.clip(2 * len(self._people) // _PEOPLE_PER_MIXTURE, 1, _MOST_MIXTURES))
        floor = np.full((self._mixtures, len(ANCHORS) + 1, 4), -np.inf)
        floor[:, 1:, :2] = _SLACKEST / _STRETCH
        shape = self._mixtures * FILTERS, SIDE, SIDE, depth_of(self.features)
        self.svm, self._refiner = Svm(shape, floor.ravel(), _COST), np.zeros(0)

    def learn(self, round_number: int) -> None:
        """Add one round's constraints to the SVM, and optimise it."""
        self._negative_ids = count(_NEGATIVE * (round_number + 1))
        if round_number:
            self._mine_mistakes(round_number)
        else:
            self._learn_rigid()
        self.svm.optimise(15, self.rng)
        self.svm.prune(spare=_NEGATIVE)

    def finish(self) -> Mapping[str, np.ndarray]:
        """Learn the box's regression, and return the detector's arrays by name."""
        self._refiner = self._learn_refiner()
        return {name: value for name, value in vars(self._model()).items() if name != "features"}

    def _model(self) -> PartsDetector:
        others = self.svm.others.reshape(self._mixtures, -1, 4)
        filters = self.svm.filters.reshape(self._mixtures, FILTERS, *self.svm.filters.shape[1:])
        biases = (_BIAS * others[:, 0, 0]).astype(np.float32)
        return PartsDetector(self.features, filters, _STRETCH * others[:, 1:], biases, self._refiner)

    def _learn_rigid(self) -> None:
        """Add every person and some random windows, with the parts at rest.

        The first mixtures are clusters of boxes: wide to one side or the other, narrow, or cut short.
        """

        def outline(example: Example) -> np.ndarray:
            return np.minimum(_edges(example.box, example.torso)[[0, 2, 3]], 2)

        outlines = np.array(list(map(outline, self._people)))
        outlines = np.vstack([outlines, outlines[:, [1, 0, 2]] * [-1, -1, 1]])
        centres, rest = kmeans(outlines, self._mixtures, iter=5, rng=self.rng)[0], ANCHORS.astype(int)
        for number, stored in enumerate(self.samples):
            for mirrored, sample in enumerate((stored, stored.mirrored())):
                planes = sample.planes()
                for k, example in enumerate(sample.examples):
                    level, mixture = Level.around(planes, self.features, example.torso), vq([outline(example)], centres)
                    self.svm.add(
                        _example_id(number, k, mirrored), self._constraint(level, mixture[0][0], 0, 0, rest, 1)
                    )
                height, width = planes.grey.shape
                for x, y, size in self.rng.uniform(0, 1, (4, 3)):
                    torso = Torso(x * width, y * height, height * _SMALLEST * 6**size)
                    if _is_mistake(torso, sample):
                        level, mixture = Level.around(planes, self.features, torso), self.rng.integers(self._mixtures)
                        self.svm.add(next(self._negative_ids), self._constraint(level, int(mixture), 0, 0, rest, -1))

    def _mine_mistakes(self, round_number: int) -> None:
        """Scan every picture, to place each person's root and parts anew and to add the worst false detections."""
        for done, number in enumerate(self.rng.permutation(len(self.samples)).tolist()):
            mirrored = (number + round_number) % 2
            sample, model = self.samples[number].mirrored() if mirrored else self.samples[number], self._model()
            planes = sample.planes()
            # The finest levels cost most, and have so many windows that a few pictures are enough.
            smallest = _SMALLEST * len(planes.grey) * (1 if done % 4 == 0 else 1.6) * self.rng.uniform(0.93, 1.07)
            scans = list(map(model.scan, pyramid(planes, self.features, smallest)))

            def placed(scan: Scan, x: int, y: int, sign: int, model: PartsDetector = model) -> MarginConstraint:
                return self._constraint(scan.level, scan.mixtures[y, x], x, y, model.places(scan, x, y), sign)

            for k, example in enumerate(sample.examples):
                if best := _best_near(scans, example.torso):
                    self.svm.forget(_example_id(number, k, mirrored))
                    self.svm.add(_example_id(number, k, mirrored), placed(*best, 1))
            peaks = [(peak, scan) for scan in scans for peak in scan.peaks(-1)]
            mistakes: list[Torso] = []
            for (_, x, y), scan in sorted(peaks, key=lambda peak: -peak[0][0])[: 20 * _HARDEST]:
                torso = scan.level.torso(x, y)
                if len(mistakes) < _HARDEST and _is_mistake(torso, sample) and _is_clear(torso, mistakes, 0.5):
                    mistakes.append(torso)
                    self.svm.add(next(self._negative_ids), placed(scan, x, y, -1))
            if done % 20 == 4:
                self.svm.optimise(2, self.rng)
                self.svm.prune(spare=_NEGATIVE)

    def _constraint(
        self, level: Level, mixture: int, x: int, y: int, places: np.ndarray, sign: int
    ) -> MarginConstraint:
        patches = [*np.split(level.root(x, y), 2), *(level.fine[v : v + SIDE, u : u + SIDE] for u, v in places)]
        others = np.zeros((self._mixtures, len(ANCHORS) + 1, 4))
        others[mixture, 0, 0], others[mixture, 1:] = _BIAS, -_STRETCH * stretch(places - ANCHORS - (2 * x, 2 * y))
        signed = {mixture * FILTERS + k: sign * patch for k, patch in enumerate(patches)}
        return MarginConstraint.of(signed, sign * others.ravel(), 1)

    def _learn_refiner(self) -> np.ndarray:
        """Fit the box and the torso to roots that are a little off, by ridge regression.

        A box's edge that lies on the picture's says nothing, and is left out.
        """
        roots, wanted = [], []
        for sample in (one for stored in self.samples for one in (stored, stored.mirrored())):
            planes = sample.planes()
            for example in sample.examples:
                x, y, size = example.torso
                across, down, zoom = self.rng.normal(0, 0.08, 3).tolist()
                rough = Torso(x + across * size, y + down * size, size * np.exp(zoom))
                roots.append(planes.describe(self.features, root_grid(rough)).ravel())
                cut_off = np.abs(np.subtract(example.box, Box.of(planes.grey))) < 2
                edges = np.where(cut_off, np.nan, _edges(example.box, rough))
                wanted.append([*edges, *(example.torso.neck - rough.neck) / rough.size, -zoom])
        cells, columns = np.array(roots), []
        usual = cells.mean(axis=0)
        cells -= usual
        gram = cells @ cells.T + _RIDGE * np.eye(len(cells), dtype=np.float32)
        for values, prior in zip(np.array(wanted, np.float32).T, [*_USUAL_BOX, 0, 0, 0], strict=True):
            known = np.isfinite(values)
            mean = (values[known].sum() + prior) / (known.sum() + 1)
            weights = solve(gram[np.ix_(known, known)], values[known] - np.float32(mean), assume_a="pos") @ cells[known]
            columns.append(np.append(weights, mean - weights @ usual))
        return np.column_stack(columns)


def _example_id(sample: int, person: int, mirrored: int) -> int:
    return sample * 512 + person * 2 + mirrored


def _edges(box: Box, torso: Torso) -> np.ndarray:
    """Measure a box's edges from the neck, in torsos."""
    return (box - np.tile(torso.neck, 2)) / torso.size


def _is_clear(torso: Torso, others: Sequence[Torso], distance: float) -> bool:
    return all(torso.apart(other) > distance for other in others)


def _is_mistake(torso: Torso, sample: Sample) -> bool:
    """Tell whether nobody is at a torso. Someone whose torso is unknown may be anywhere in their box."""
    unsure = any(box.left <= torso.x <= box.right and box.top <= torso.y <= box.bottom for box in sample.unsure)
    return not unsure and _is_clear(torso, sample.torsos, _FAR)


def _best_near(scans: Sequence[Scan], torso: Torso) -> tuple[Scan, int, int] | None:
    """Find the root with the best score among those close to a torso."""
    options = []
    for scan in (scan for scan in scans if abs(np.log2(scan.level.torso(0, 0).size / torso.size)) < _NEAR):
        middle = np.rint((torso.neck - scan.level.torso(0, 0).neck) / scan.level.grid.cell).astype(int).tolist()
        for x, y in (Box(0, 0, 1, 1).moved(*middle).grown(1) & Box.of(scan.scores)).grid().reshape(-1, 2).astype(int):
            if scan.level.torso(x, y).apart(torso) < _NEAR:
                options.append((scan, x, y))
    return max(options, key=lambda option: option[0].scores[option[2], option[1]], default=None)
