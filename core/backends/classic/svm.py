"""One solver for the latent and the structured SVM: dual coordinate ascent over the constraints found so far.

It minimises ½‖w‖² + C Σ_i max(0, max_j (margin_ij − w·x_ij)). The constraints j of one example i share their slack.
The weights are a bank of filters, of which a constraint touches few, and a short vector of the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from stereoroto.core.backends.classic.hog import LARGEST
from stereoroto.core.base.compiled import compiled

_STEP = LARGEST / 127
"""Features are kept as int8, in steps of this."""


@dataclass(eq=False)
class MarginConstraint:
    """A demand that w·x reach a margin, with its dual variable `alpha`."""

    rows: np.ndarray
    """Which filters it touches."""
    codes: np.ndarray
    """(row, n): the features under each."""
    others: np.ndarray
    margin: float
    norm: float
    alpha: float = 0.0

    @classmethod
    def of(cls, patches: Mapping[int, np.ndarray], others: np.ndarray, margin: float) -> Self:
        """Make the constraint for an x that has these patches of cells under these filters."""
        codes = np.rint(np.array([patch.ravel() for patch in patches.values()]) / _STEP)
        norm = np.sqrt(np.vdot(codes, codes) * _STEP**2 + np.vdot(others, others))
        return cls(np.array(list(patches)), codes.astype(np.int8), others.astype(np.float32), margin, float(norm))


class Svm:
    def __init__(self, filters: tuple[int, ...], floor: np.ndarray, cost: float) -> None:
        """Start with no constraints.

        `filters` is the bank's shape. `floor` is the least value of each other weight, and `cost` is C.
        """
        self.filters, self._floor, self._cost = np.zeros(filters, np.float32), floor, cost
        self._bank, self._unclipped = self.filters.reshape(filters[0], -1), np.zeros(len(floor))
        self.examples: dict[int, list[MarginConstraint]] = {}

    @property
    def others(self) -> np.ndarray:
        """The weights that are not filters."""
        return np.maximum(self._unclipped, self._floor)

    def add(self, example: int, constraint: MarginConstraint) -> None:
        """Add a constraint to an example, and take a step towards meeting it."""
        self.examples.setdefault(example, []).append(constraint)
        self._step(self.examples[example])

    def forget(self, example: int) -> None:
        """Remove an example's constraints, and their share of the weights."""
        for constraint in self.examples.pop(example, ()):
            self._move(constraint, -constraint.alpha)

    def optimise(self, epochs: int, rng: np.random.Generator) -> None:
        """Take a step on every example in random order, once in each epoch."""
        examples = list(self.examples.values())
        for _ in range(epochs):
            for k in rng.permutation(len(examples)):
                self._step(examples[k])

    def prune(self, *, spare: int = 0) -> None:
        """Drop the constraints that are met with room to spare, except in the examples numbered below `spare`."""
        kept = {
            example: [one for one in own if example < spare or one.alpha or self._shortfall(one) > -0.05]
            for example, own in self.examples.items()
        }
        self.examples = {example: own for example, own in kept.items() if own}

    def state(self) -> dict[str, np.ndarray]:
        """Write the constraints as arrays, for `restore`. The weights follow from them."""
        every = [(example, one) for example, own in self.examples.items() for one in own]
        return {
            "facts": np.array([(example, len(one.rows), one.margin, one.norm, one.alpha) for example, one in every]),
            "others": np.array([one.others for _, one in every]),
            "rows": np.concatenate([one.rows for _, one in every]),
            "codes": np.concatenate([one.codes for _, one in every]),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Add the constraints of a `state`, and so rebuild the weights."""
        ends = np.cumsum(state["facts"][:-1, 1]).astype(int)
        parts = np.split(state["rows"], ends), np.split(state["codes"], ends), state["others"], state["facts"].tolist()
        for rows, codes, others, (example, _, margin, norm, alpha) in zip(*parts, strict=True):
            self.examples.setdefault(int(example), []).append(
                one := MarginConstraint(rows, codes, others, margin, norm)
            )
            self._move(one, alpha)

    def _step(self, own: list[MarginConstraint]) -> None:
        """Move α from the constraint that is best met to the one that is worst. What none has is on x = 0."""
        shortfalls = [*map(self._shortfall, own), 0.0]
        alphas, norms = [one.alpha for one in own], [*(one.norm for one in own), 0.0]
        alphas.append(self._cost - sum(alphas))
        taker = max(range(len(alphas)), key=shortfalls.__getitem__)
        giver = min((k for k, alpha in enumerate(alphas) if alpha > 1e-12), key=shortfalls.__getitem__)
        if (gap := shortfalls[taker] - shortfalls[giver]) > 1e-4:
            amount = min(gap / ((norms[taker] + norms[giver]) ** 2 + 1e-12), alphas[giver])
            for k, change in ((taker, amount), (giver, -amount)):
                if k < len(own):
                    self._move(own[k], change)

    def _shortfall(self, one: MarginConstraint) -> float:
        return one.margin - _STEP * _dot(self._bank, one.rows, one.codes) - float(self.others @ one.others)

    def _move(self, one: MarginConstraint, change: float) -> None:
        one.alpha += change
        _add(self._bank, one.rows, one.codes, np.float32(change * _STEP))
        self._unclipped += change * one.others


@compiled(cache=True, fastmath=True)
def _dot(bank: np.ndarray, rows: np.ndarray, codes: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(len(rows)):
        weights, own = bank[rows[k]], codes[k]
        for i in range(len(own)):
            total += weights[i] * np.float32(own[i])
    return float(total)


@compiled(cache=True, fastmath=True)
def _add(bank: np.ndarray, rows: np.ndarray, codes: np.ndarray, amount: np.float32) -> None:
    for k in range(len(rows)):
        weights, own = bank[rows[k]], codes[k]
        for i in range(len(own)):
            weights[i] += amount * np.float32(own[i])
