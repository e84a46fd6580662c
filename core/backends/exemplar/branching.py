"""The branch and bound of section 2.3, with HiGHS's dual simplex for each bound.

HiGHS's own search spends seconds on cutting planes that gain these programmes little, and has no limit on them but the
clock. Here the limit is a count of iterations, so the answer does not depend on how busy the machine is.
"""

import heapq
from dataclasses import dataclass, replace
from itertools import count

import highspy
import numpy as np

_SETTING_UP = 25
"""What one more linear programme costs before its first iteration, in iterations."""
_ROUND_EVERY = 12
"""Branches between tries at a better solution."""
_WHOLE = 1e-6


@dataclass(frozen=True)
class MilpResult:
    """The best solution found, and whether the search ended before its work ran out."""

    values: np.ndarray
    cost: float
    bound: float
    """No solution costs less."""
    finished: bool


def branch_and_bound(
    highs: highspy.Highs, binaries: np.ndarray, impacts: np.ndarray, best: MilpResult, *, work: int, tolerance: float
) -> MilpResult:
    """Improve on a known solution of the linear programme in `highs`, with some of its variables held to 0 or 1.

    `impacts` say how much each of those can change the cost. The branch with the lowest bound is opened first.
    """
    highs.setOptionValue("presolve", "off")  # Each programme starts from the basis of the one before.
    highs.setOptionValue("solver", "simplex")

    def relax(low: np.ndarray, high: np.ndarray) -> tuple[float, np.ndarray]:
        """Solve the linear programme within these limits, and return its cost and the binaries' values.

        The cost is infinite if there is no solution, and −∞ if the work has run out.
        """
        nonlocal work, best
        highs.changeColsBounds(len(binaries), binaries, low, high)
        highs.setOptionValue("simplex_iteration_limit", max(work, 0))
        highs.run()
        info, status = highs.getInfo(), highs.getModelStatus()
        work -= info.simplex_iteration_count + _SETTING_UP
        if status != highspy.HighsModelStatus.kOptimal:
            return (np.inf if status == highspy.HighsModelStatus.kInfeasible else -np.inf), low
        cost, values = info.objective_function_value, np.array(highs.getSolution().col_value[: len(best.values)])
        if cost < best.cost and np.abs(values[binaries] - values[binaries].round()).max() < _WHOLE:
            best = replace(best, values=values, cost=cost)
        return cost, values[binaries]

    order, low, high = count(), np.zeros(len(binaries)), np.ones(len(binaries))
    bound, values = relax(low, high)
    branches = [(bound, next(order), values, low, high)]
    for opened in count():
        if (finished := branches[0][0] >= best.cost - tolerance - _WHOLE) or work <= 0:
            break
        bound, _, values, low, high = heapq.heappop(branches)
        if opened % _ROUND_EVERY == 0:
            relax(values.round(), values.round())
        split = np.arange(len(binaries)) == (np.minimum(values, 1 - values) * (impacts + _WHOLE)).argmax()
        for floor, ceiling in ((low, high * ~split), (np.maximum(low, split), high)):
            own, values = relax(floor, ceiling)
            heapq.heappush(branches, (max(own, bound), next(order), values, floor, ceiling))
    return replace(best, bound=min(branches[0][0], best.cost), finished=finished)
