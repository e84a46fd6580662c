import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from stereoroto.core.backends.classic.hog import LARGEST
from stereoroto.core.backends.classic.svm import MarginConstraint, Svm

FLOOR, COST = np.array([0.3, -np.inf]), 0.7


def trained(seed):
    """Five examples of three constraints, each on one of two filters of two weights."""
    rng, svm, rows = np.random.default_rng(seed), Svm((2, 2), FLOOR, COST), []
    for example in np.arange(5).repeat(3):
        row, patch, others = rng.integers(2), rng.integers(-127, 128, 2) * LARGEST / 127, rng.normal(size=2)
        svm.add(example, MarginConstraint.of({row: patch}, others, margin := rng.uniform(0.5, 1.5)))
        rows.append([*np.outer(np.eye(2)[row], patch).ravel(), *others, *np.eye(5)[example], margin])
    svm.optimise(600, rng)
    return svm, np.array(rows)


def weights(svm):
    return np.append(svm.filters, svm.others)


@pytest.mark.parametrize("seed", range(5))
def test_it_reaches_the_optimum_of_the_quadratic_programme(seed):
    svm, rows = trained(seed)
    exact = minimize(
        lambda z: z[:6] @ z[:6] / 2 + COST * z[6:].sum(),
        np.ones(11),
        bounds=[(low, None) for low in (*[-np.inf] * 4, *FLOOR, *[0] * 5)],
        constraints=LinearConstraint(rows[:, :-1], rows[:, -1]),
        tol=1e-10,
    )
    assert weights(svm) == pytest.approx(exact.x[:6], abs=0.01)


def test_its_state_restores_the_weights_and_pruning_keeps_them():
    (svm, _), copy = trained(0), Svm((2, 2), FLOOR, COST)
    svm.prune()
    copy.restore(svm.state())
    assert weights(copy) == pytest.approx(weights(svm), abs=1e-4)
    for example in range(5):
        copy.forget(example)
    assert weights(copy) == pytest.approx([0, 0, 0, 0, 0.3, 0], abs=1e-5)
