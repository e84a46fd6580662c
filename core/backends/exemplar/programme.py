"""Equation 3: one candidate for each part and a label for each superpixel, chosen together by HiGHS.

Part 0 is the torso, and the limbs follow in symmetrical pairs. The paper's cover h and foreground g are eliminated.
A block's g is its superpixel's y, and the least |g − h| that the constraints on h allow is

    max(0, y − Σ_n c_n, max_n c_n − y),

where c_n sums the x of part n's candidates that cover the block. On integers that is the same programme, and relaxed it
is a tighter one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from stereoroto.core.backends.exemplar.milp import Milp


@dataclass(frozen=True)
class Body:
    """The terms that form a tree. Every term is weighted already."""

    costs: Sequence[np.ndarray]
    """c_{n,i}: for each part, of each candidate."""
    starts: Sequence[np.ndarray]
    """p_{n,i}: for each limb, (candidate, 2)."""
    joints: np.ndarray
    """t_{n,k}: (torso candidate, limb, 2)."""
    plan: float
    """α2."""


@dataclass(frozen=True)
class Problem(Body):
    """All the terms of equation 3: the tree's, and those of the superpixels and their agreement with the parts."""

    symmetry: float
    """α3."""
    covers: Sequence[sparse.csr_array]
    """For each part, (candidate, block): 1 where it covers."""
    owners: np.ndarray
    """Each block's superpixel."""
    agreement: np.ndarray
    """The cost of each block, if it is covered or foreground, but not both."""
    colours: np.ndarray
    """c_i and b_i: what each superpixel costs as foreground."""
    neighbours: np.ndarray
    borders: np.ndarray
    """b_{i,j}: the cost of parting each of the (pair, 2) neighbours."""
    areas: np.ndarray
    area: float
    """r_i and s_f."""

    def among(self, kept: Sequence[np.ndarray]) -> Problem:
        """Narrow the problem to some candidates of each part."""
        return replace(
            self,
            costs=[costs[rows] for costs, rows in zip(self.costs, kept, strict=True)],
            covers=[cover[rows] for cover, rows in zip(self.covers, kept, strict=True)],
            starts=[starts[rows] for starts, rows in zip(self.starts, kept[1:], strict=True)],
            joints=self.joints[kept[0]],
        )

    def covered(self, choice: Sequence[int]) -> np.ndarray:
        """Mark the blocks that the chosen candidates cover."""
        return np.any([cover[[one]].toarray()[0] for cover, one in zip(self.covers, choice, strict=True)], axis=0)

    def energy(self, choice: Sequence[int], foreground: np.ndarray) -> float:
        """Evaluate equation 1 for a choice of candidates and of foreground superpixels."""
        slips = (
            np.array([starts[one] for starts, one in zip(self.starts, choice[1:], strict=True)])
            - self.joints[choice[0]]
        )
        body = sum(costs[one] for costs, one in zip(self.costs, choice, strict=True))
        body += self.plan * np.abs(slips).sum() + self.symmetry * np.abs(slips[::2] + slips[1::2]).sum()
        parted = foreground[self.neighbours[:, 0]] != foreground[self.neighbours[:, 1]]
        labelling = self.colours @ foreground + self.borders @ parted + abs(self.areas @ foreground - self.area)
        return float(body + labelling + self.agreement @ (self.covered(choice) != foreground[self.owners]))


@dataclass(frozen=True)
class Answer:
    shares: list[np.ndarray]
    """x: for each part, of each candidate."""
    foreground: np.ndarray
    """y."""
    bound: float
    """No solution of what was asked costs less."""
    finished: bool
    """False if it reached the work limit, and is only the best so far."""

    @property
    def choice(self) -> list[int]:
        """The candidate with the largest share, for each part."""
        return [int(shares.argmax()) for shares in self.shares]


def solve(problem: Problem, *, work: int, tolerance: float = 0.0) -> Answer:
    """Choose the parts and the foreground together, in the two passes of section 2.3.

    First the parts are relaxed and the superpixels binary; then all is integer over the candidates that are left.
    The work is limited in simplex iterations and not in time, so the answer is the same on a busy machine.
    """
    relaxed = optimise(problem, whole_parts=False, work=work, tolerance=tolerance)
    kept = [np.flatnonzero(shares > 1e-6) for shares in relaxed.shares]
    if all(len(rows) == 1 for rows in kept):
        return relaxed
    likeliest = [int(shares[rows].argmax()) for shares, rows in zip(relaxed.shares, kept, strict=True)]
    whole = optimise(problem.among(kept), whole_parts=True, work=work, tolerance=tolerance, choice=likeliest)
    shares = [
        np.bincount(rows, own, len(costs)) for rows, own, costs in zip(kept, whole.shares, problem.costs, strict=True)
    ]
    return Answer(shares, whole.foreground, relaxed.bound, relaxed.finished and whole.finished)


def best_tree(problem: Body) -> list[int]:
    """Choose the parts by their costs and the body plan alone, by dynamic programming."""
    totals = [
        costs + problem.plan * np.abs(starts - problem.joints[:, limb, None]).sum(axis=2)
        for limb, (costs, starts) in enumerate(zip(problem.costs[1:], problem.starts, strict=True))
    ]
    torso = int((problem.costs[0] + sum(total.min(axis=1) for total in totals)).argmin())
    return [torso, *(int(total[torso].argmin()) for total in totals)]


def optimise(
    problem: Problem, *, whole_parts: bool, work: int, tolerance: float = 0.0, choice: Sequence[int] = ()
) -> Answer:
    """Solve one programme, with the parts whole or relaxed. It starts from `choice`, or else from the tree's."""
    sizes, choice = [len(costs) for costs in problem.costs], choice or best_tree(problem)
    bare = np.bincount(problem.owners, problem.agreement * (1 - 2 * problem.covered(choice)), len(problem.colours))
    parts = (np.arange(size) == one for size, one in zip(sizes, choice, strict=True))
    start = np.concatenate([*parts, problem.colours + bare < 0], dtype=float)
    integers = range(0 if whole_parts else sum(sizes), len(start))
    result = _programme(problem).solve(start, integers, work=work, tolerance=tolerance)
    *shares, labels = np.split(result.values, np.cumsum(sizes))
    return Answer(shares, labels > 0.5, result.bound, result.finished)


def _programme(problem: Problem) -> Milp:
    milp = Milp([*problem.costs, problem.colours])
    *x, y = milp.groups
    for own in x:
        milp.choose_one(own)
    slips = [
        sparse.csr_array(starts.T) @ own - sparse.csr_array(problem.joints[:, limb].T) @ x[0]
        for limb, (starts, own) in enumerate(zip(problem.starts, x[1:], strict=True))
    ]
    milp.add_absolute(problem.plan, sparse.vstack(slips))
    milp.add_absolute(problem.symmetry, sparse.vstack(slips[::2]) + sparse.vstack(slips[1::2]))
    milp.add_absolute(problem.borders, y[problem.neighbours[:, 0]] - y[problem.neighbours[:, 1]])
    milp.add_absolute(1, sparse.csr_array(problem.areas[None]) @ y, -problem.area)

    # Blocks of one superpixel that the same candidates cover share a row. Those that none covers only cost their y.
    coverers = np.packbits(sparse.vstack(problem.covers).T.astype(bool).toarray(), axis=1)
    kinds = np.unique(coverers, axis=0, return_inverse=True)[1].ravel() * len(problem.colours) + problem.owners
    _, blocks, shared = np.unique(kinds, return_index=True, return_inverse=True)
    reached, weights = coverers[blocks].any(axis=1), np.bincount(shared, problem.agreement)
    milp.add_cost(y[problem.owners[blocks[~reached]]], weights[~reached])
    owner = y[problem.owners[blocks[reached]]]
    covers = [sparse.csr_array(cover.T)[blocks[reached]] @ own for cover, own in zip(problem.covers, x, strict=True)]
    bare = np.arange(owner.shape[0]), owner - sum(covers[1:], covers[0]), 0.0
    spilt = [(rows := np.flatnonzero(np.diff(cover.indptr)), (cover - owner)[rows], 0.0) for cover in covers]
    milp.add_largest(weights[reached], bare, *spilt)
    return milp
