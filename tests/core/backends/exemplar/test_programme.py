from itertools import combinations, product

import numpy as np
import pytest
from scipy import sparse

from stereoroto.core.backends.exemplar.programme import Problem, best_tree, optimise, solve


def random_problem(seed, candidates=2, superpixels=4, blocks=14):
    rng = np.random.default_rng(seed)
    neighbours = np.array(
        [pair for pair in combinations(range(superpixels), 2) if rng.random() < 0.5 or pair == (0, 1)]
    )
    return Problem(
        costs=list(rng.uniform(0, 1, (5, candidates))),
        starts=list(rng.normal(size=(4, candidates, 2))),
        joints=rng.normal(size=(candidates, 4, 2)),
        plan=0.3,
        symmetry=0.2,
        covers=[sparse.csr_array(rng.random((candidates, blocks)) < 0.15, dtype=float) for _ in range(5)],
        owners=rng.integers(superpixels, size=blocks),
        agreement=rng.uniform(0.1, 0.7, blocks),
        colours=rng.normal(0, 0.5, superpixels),
        neighbours=neighbours,
        borders=rng.uniform(0, 0.3, len(neighbours)),
        areas=rng.uniform(0, 0.5, superpixels),
        area=0.12 * superpixels,
    )


def test_the_energy_on_paper():
    """Each part costs 1. The left arm is 3 and 4 off its joint. Of three blocks, one is bare and one is spilt on."""
    problem = Problem(
        costs=[np.ones(1)] * 5,
        starts=[np.array([[3.0, -4.0]]), *[np.zeros((1, 2))] * 3],
        joints=np.zeros((1, 4, 2)),
        plan=10,
        symmetry=100,
        covers=[sparse.csr_array([[0.0, 1, 1]])] * 5,
        owners=np.array([0, 0, 1]),
        agreement=np.array([1000, 2000, 4000]),
        colours=np.array([0.5, 0.25]),
        neighbours=np.array([[0, 1]]),
        borders=np.array([0.01]),
        areas=np.array([0.002, 0.001]),
        area=0.005,
    )
    assert problem.energy([0] * 5, np.array([True, False])) == pytest.approx(5 + 70 + 700 + 5000 + 0.5 + 0.01 + 0.003)


@pytest.mark.parametrize("seed", range(8))
def test_the_integer_programme_equals_exhaustive_search_and_the_relaxation_bounds_it(seed):
    problem = random_problem(seed)
    labellings = np.array(list(product([False, True], repeat=4)))
    least = min(problem.energy(choice, labels) for choice in product(range(2), repeat=5) for labels in labellings)

    whole, relaxed = (optimise(problem, whole_parts=kind, work=10**6) for kind in (True, False))
    assert whole.finished and whole.bound == pytest.approx(least, abs=1e-5)
    assert problem.energy(whole.choice, whole.foreground) == pytest.approx(least)
    assert relaxed.finished and relaxed.bound <= least + 1e-6

    answer = solve(problem, work=10**6)
    assert all(relaxed.shares[part][one] > 0 for part, one in enumerate(answer.choice))
    assert answer.bound - 1e-6 <= least <= problem.energy(answer.choice, answer.foreground) + 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_dynamic_programming_finds_the_best_tree(seed):
    problem = random_problem(seed, candidates=3)

    def cost(choice):
        slips = [
            starts[one] - problem.joints[choice[0], k]
            for k, (starts, one) in enumerate(zip(problem.starts, choice[1:], strict=True))
        ]
        return np.array(problem.costs)[range(5), choice].sum() + problem.plan * np.abs(slips).sum()

    assert tuple(best_tree(problem)) == min(product(range(3), repeat=5), key=cost)


@pytest.mark.parametrize("work", [0, 400])
def test_at_its_work_limit_it_gives_the_best_so_far_and_always_the_same(work):
    problem = random_problem(1, candidates=12, superpixels=25, blocks=120)
    first, second = (solve(problem, work=work) for _ in range(2))
    assert not first.finished and all(shares.max() == pytest.approx(1) for shares in first.shares)
    assert (first.choice, first.foreground.tolist()) == (second.choice, second.foreground.tolist())
    assert problem.energy(first.choice, first.foreground) >= first.bound
