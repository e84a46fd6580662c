"""The pose model as a structured SVM: the true layout must beat every other, by a margin that grows with its error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stereoroto.core.backends.classic.body import MIXTURES, PARENTS, PARTS, mixtures_of, offsets
from stereoroto.core.backends.classic.hog import Features, FramePlanes, depth_of
from stereoroto.core.backends.classic.pose import COLUMNS, ROWS, SIDE, PoseModel, Window
from stereoroto.core.backends.classic.samples import Example, Sample
from stereoroto.core.backends.classic.svm import MarginConstraint, Svm
from stereoroto.core.backends.classic.tree import NEVER, stretch
from stereoroto.core.base.torso import Torso

_COST = 0.04
_SLACKEST = 0.005
"""The least weight of a spring."""
_STRETCH = 0.2
"""The scale of the springs' features. The larger a feature, the less its weight is held back."""
_RIGHT, _WRONG = 1.0, 3.0
"""Cells from the truth. A part's loss rises from 0 to 1 between the two."""
_SHAKE = 0.05
"""How far off the detector's torso usually is, in torsos."""


@dataclass
class PoseTrainer:
    """Trains the pose model. A round shows each person as they are and mirrored, and adds the worst answer to each."""

    features: Features
    samples: Sequence[Sample]
    rng: np.random.Generator
    centres: np.ndarray

    def __post_init__(self) -> None:
        floor = np.full((len(PARTS), MIXTURES, 4 + MIXTURES), -np.inf)
        floor[..., :2] = _SLACKEST / _STRETCH
        self.svm = Svm((len(PARTS) * MIXTURES, SIDE, SIDE, depth_of(self.features)), floor.ravel(), _COST)

    def learn(self, round_number: int) -> None:
        """Add one round's constraints to the SVM, and optimise it."""
        for done, turn in enumerate(self.rng.permutation(2 * len(self.samples)).tolist()):
            sample = self.samples[turn // 2].mirrored() if turn % 2 else self.samples[turn // 2]
            planes = sample.planes()
            for k, example in enumerate(sample.examples):
                if constraint := self._most_violated(planes, example):
                    self.svm.add(turn * 256 + k, constraint)
            if done % 100 == 19:
                self.svm.optimise(1, self.rng)
        self.svm.optimise(6, self.rng)
        self.svm.prune()

    def finish(self) -> Mapping[str, np.ndarray]:
        """Return the pose model's arrays by name."""
        return {name: value for name, value in vars(self._model()).items() if name != "features"}

    def _model(self) -> PoseModel:
        others = self.svm.others.reshape(len(PARTS), MIXTURES, -1)
        filters = self.svm.filters.reshape(len(PARTS), MIXTURES, *self.svm.filters.shape[1:])
        return PoseModel(self.features, filters, self.centres, _STRETCH * others[..., :4], others[..., 4:])

    def _most_violated(self, planes: FramePlanes, example: Example) -> MarginConstraint | None:
        """Find the layout whose score plus loss is highest, as a constraint that the true layout must beat it."""
        (x, y, size), model = example.torso, self._model()
        across, down, zoom = self.rng.normal(0, _SHAKE, 3).clip(-2.5 * _SHAKE, 2.5 * _SHAKE).tolist()
        window = Window.around(planes, self.features, Torso(x + across * size, y + down * size, size * np.exp(zoom)))
        places = window.in_places(example.parts).clip(0, (COLUMNS - 1, ROWS - 1))
        mixtures = mixtures_of(offsets(example.parts, example.torso), example.hidden, self.centres)
        scores = model.scores(window)
        truth = _completed(
            model, scores, np.column_stack([mixtures, np.rint(np.nan_to_num(places, nan=-1))]).astype(int)
        )

        row, column = np.indices((ROWS, COLUMNS), np.float32)
        errors = np.hypot(column - places[:, 0, None, None], row - places[:, 1, None, None])
        losses = np.nan_to_num((errors - _RIGHT) / (_WRONG - _RIGHT)).clip(0, 1).astype(np.float32)
        rival = model.tree.best(scores + losses[:, None])[1]
        if not (loss := float(losses[np.arange(len(PARTS)), rival[:, 2], rival[:, 1]].sum())):
            return None

        patches: dict[int, np.ndarray] = {}
        others = np.zeros((len(PARTS), MIXTURES, 4 + MIXTURES))
        for layout, sign in ((truth, 1), (rival, -1)):
            for part, (mixture, u, v) in enumerate(layout.tolist()):
                if (truth[part] != rival[part]).any():
                    own = part * MIXTURES + mixture
                    patches[own] = patches.get(own, 0) + sign * window.cells[v : v + SIDE, u : u + SIDE]
                if part:
                    above, *place = layout[PARENTS[part]]
                    offset = layout[part, 1:] - place - model.tree.anchors[part, mixture]
                    others[part, mixture, :4] -= sign * _STRETCH * stretch(offset)
                    others[part, mixture, 4 + above] += sign
        return MarginConstraint.of(patches, others.ravel(), loss) if patches else None


def _completed(model: PoseModel, scores: np.ndarray, layout: np.ndarray) -> np.ndarray:
    """Fill in what the labels leave open, marked −1, as the model likes best."""
    if (layout >= 0).all():
        return layout
    allowed = scores.copy()
    for part, (mixture, x, y) in enumerate(layout.tolist()):
        if x >= 0:
            own = slice(None) if mixture < 0 else mixture
            allowed[part] = NEVER
            allowed[part, own, y, x] = scores[part, own, y, x]
    return model.tree.best(allowed)[1]
