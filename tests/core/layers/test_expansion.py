from itertools import combinations, product

import numpy as np
import pytest

from stereoroto.core.layers.expansion import Energy, expand, minimise

NODES = 7


def random_energy(seed, labels, choices):
    rng = np.random.default_rng(seed)
    edges = np.array([pair for pair in combinations(range(NODES), 2) if rng.random() < 0.5] or [(0, 1)]).T
    candidates = np.array([rng.permutation(labels)[:choices] for _ in range(NODES)])
    return Energy(candidates, rng.uniform(0, 3, candidates.shape), edges, rng.uniform(0, 1.5, edges.shape[1]))


def least(energy, options):
    return min(energy.total(np.array(labels)) for labels in product(*options))


@pytest.mark.parametrize("seed", range(12))
def test_two_labels_reach_the_brute_force_minimum(seed):
    energy = random_energy(seed, 2, 2)
    assert energy.total(minimise(energy)) == pytest.approx(least(energy, energy.candidates))


@pytest.mark.parametrize("seed", range(12))
def test_each_expansion_is_the_best_of_its_kind_and_so_never_raises_the_energy(seed):
    energy = random_energy(seed, 4, 3)
    labels = energy.candidates[:, 0]
    for alpha in range(4):
        expanded = expand(energy, labels, alpha)
        assert energy.total(expanded) == pytest.approx(least(energy, [{label, alpha} for label in labels]))
        assert energy.total(expanded) <= energy.total(labels) + 1e-9
        labels = expanded
