"""A mixed integer programme for HiGHS: variables from 0 to 1, with convex, piecewise linear penalties on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import highspy
import numpy as np
from scipy import sparse

_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    # The search trees here have tens of nodes, and each of these costs more than it saves on them.
    "presolve": "off",
    "mip_detect_symmetry": False,
    "mip_allow_restart": False,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_effort": 0.0,
    "mip_find_analytic_centre": False,
    "mip_allow_cut_separation_at_nodes": False,
    **{f"mip_heuristic_run_{name}": False for name in ("feasibility_jump", "rins", "rens", "root_reduced_cost")},
}

Form: TypeAlias = sparse.csr_array
"""Rows of linear forms in the variables."""


@dataclass(frozen=True)
class Outcome:
    values: np.ndarray
    bound: float
    finished: bool


class Milp:
    def __init__(self, costs: Sequence[np.ndarray]) -> None:
        """`groups` then has, for each array of costs, the forms that are its variables."""
        self._costs, identity = np.concatenate(costs), sparse.eye_array(sum(map(len, costs)), format="csr")
        ends = np.cumsum([len(own) for own in costs])
        self.groups: list[Form] = [identity[end - len(own) : end] for own, end in zip(costs, ends, strict=True)]
        self._sums: list[Form] = []
        # A penalty is a further variable, a slack, which rows of the form `form + constant ≤ slack` hold up.
        self._rows: list[tuple[Form, np.ndarray, np.ndarray]] = []
        self._weights = np.empty(0)

    def choose_one(self, group: Form) -> None:
        self._sums.append(Form(group.sum(axis=0)[None]))

    def add_cost(self, form: Form, weights: np.ndarray) -> None:
        self._costs += weights @ form

    def add_largest(self, weights: np.ndarray, *options: tuple[np.ndarray, Form, float]) -> None:
        """Penalties that are each the largest of 0 and their options: which penalties, their forms, and a constant."""
        self._rows += [(form, np.full(len(own), constant), len(self._weights) + own) for own, form, constant in options]
        self._weights = np.append(self._weights, weights)

    def add_absolute(self, weights: np.ndarray | float, form: Form, constant: float = 0) -> None:
        every = np.arange(form.shape[0])
        self.add_largest(np.broadcast_to(weights, len(every)), (every, form, constant), (every, -form, -constant))

    def solve(self, start: np.ndarray, integers: range, *, nodes: int, tolerance: float) -> Outcome:
        """`start` is a solution, so there always is a best so far. It ends `tolerance` from the bound."""
        forms, constants, slacks = zip(*self._rows, strict=True)
        form, constant, slack = sparse.vstack(forms), np.concatenate(constants), np.concatenate(slacks)
        held = -sparse.eye_array(len(self._weights), format="csr")[slack]
        matrix = sparse.block_array([[form, held], [sparse.vstack(self._sums), None]], format="csr")
        ones, penalties = np.ones(len(self._sums)), np.zeros(len(self._weights))
        np.maximum.at(penalties, slack, form @ start + constant)

        highs, count = highspy.Highs(), matrix.shape[1]
        for name, value in (_OPTIONS | {"mip_max_nodes": nodes, "mip_abs_gap": tolerance + 1e-7}).items():
            highs.setOptionValue(name, value)
        highs.addVars(count, np.zeros(count), np.where(np.arange(count) < len(start), 1, np.inf))
        highs.changeColsCost(count, np.arange(count, dtype=np.int32), np.append(self._costs, self._weights))
        highs.changeColsIntegrality(len(integers), np.array(integers, np.int32), np.ones(len(integers), np.uint8))
        bounds = np.append(np.full(len(slack), -np.inf), ones), np.append(-constant, ones)
        highs.addRows(matrix.shape[0], *bounds, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)
        highs.setSolution(count, np.arange(count, dtype=np.int32), np.append(start, penalties))
        highs.run()

        info, finished = highs.getInfo(), highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        values = np.array(highs.getSolution().col_value[: len(start)]) if found else start
        return Outcome(values, info.mip_dual_bound, finished)
