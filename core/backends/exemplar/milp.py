"""A mixed integer programme for HiGHS: variables from 0 to 1, with convex, piecewise linear penalties on them."""

from collections.abc import Sequence

import highspy
import numpy as np
from scipy import sparse

from stereoroto.core.backends.exemplar.branching import MilpResult, branch_and_bound

type Form = sparse.csr_array
"""Rows of linear forms in the variables."""


class Milp:
    def __init__(self, costs: Sequence[np.ndarray]) -> None:
        """Make a variable for each cost. `groups` then has, for each array of costs, the forms of its variables."""
        self._costs, identity = np.concatenate(costs), sparse.eye_array(sum(map(len, costs)), format="csr")
        ends = np.cumsum([len(own) for own in costs])
        self.groups: list[Form] = [identity[end - len(own) : end] for own, end in zip(costs, ends, strict=True)]
        self._sums: list[Form] = []
        # A penalty is a further variable, a slack, which rows of the form `form + constant ≤ slack` hold up.
        self._rows: list[tuple[Form, np.ndarray, np.ndarray]] = []
        self._weights = np.empty(0)

    def choose_one(self, group: Form) -> None:
        """Require a group's variables to sum to 1."""
        self._sums.append(sparse.csr_array(group.sum(axis=0)[None]))

    def add_cost(self, form: Form, weights: np.ndarray) -> None:
        """Add a weighted sum of linear forms to the cost."""
        self._costs += weights @ form

    def add_largest(self, weights: np.ndarray, *options: tuple[np.ndarray, Form, float]) -> None:
        """Add a penalty for each weight: the largest of 0 and its options.

        An option has the indices of the penalties that it bears on, their forms, and a constant.
        """
        self._rows += [(form, np.full(len(own), constant), len(self._weights) + own) for own, form, constant in options]
        self._weights = np.append(self._weights, weights)

    def add_absolute(self, weights: np.ndarray | float, form: Form, constant: float = 0) -> None:
        """Add a penalty on the absolute value of each form plus a constant."""
        every = np.arange(form.shape[0])
        self.add_largest(np.broadcast_to(weights, len(every)), (every, form, constant), (every, -form, -constant))

    def solve(self, start: np.ndarray, integers: range, *, work: int, tolerance: float) -> MilpResult:
        """Minimise the cost, until it is within `tolerance` of the bound or `work` simplex iterations are spent.

        `start` is a solution, so there always is a best so far.
        """
        forms, constants, slacks = zip(*self._rows, strict=True)
        form, constant, slack = sparse.vstack(forms), np.concatenate(constants), np.concatenate(slacks)
        held = -sparse.eye_array(len(self._weights), format="csr")[slack]
        matrix = sparse.block_array([[form, held], [sparse.vstack(self._sums), None]], format="csr")
        ones, costs = np.ones(len(self._sums)), np.append(self._costs, self._weights)

        highs = highspy.Highs()
        highs.silent()
        highs.addVars(len(costs), np.zeros(len(costs)), np.where(np.arange(len(costs)) < len(start), 1, np.inf))
        highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
        bounds = np.append(np.full(len(slack), -np.inf), ones), np.append(-constant, ones)
        highs.addRows(matrix.shape[0], *bounds, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

        penalties = np.zeros(len(self._weights))
        np.maximum.at(penalties, slack, form @ start + constant)
        first = MilpResult(start, float(costs @ np.append(start, penalties)), -np.inf, finished=False)
        impacts = np.abs(self._costs) + self._weights[slack] @ abs(form)
        return branch_and_bound(
            highs, np.array(integers, np.int32), impacts[integers], first, work=work, tolerance=tolerance
        )
