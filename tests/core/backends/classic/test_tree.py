from itertools import product

import numpy as np
import pytest

from stereoroto.core.backends.classic.tree import Tree, best_place, distance_transform, stretch


def random_springs(rng, *shape):
    return np.concatenate([rng.uniform(0.01, 1, (*shape, 2)), rng.uniform(-1, 1, (*shape, 2))], axis=-1)


@pytest.mark.parametrize("seed", range(20))
def test_the_distance_transform_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 3, rng.integers(1, 9, 2)).astype(np.float32)
    spring, anchor, stride = random_springs(rng), rng.uniform(-4, 4, 2), int(rng.integers(1, 3))
    places = np.stack(np.indices(scores.shape)[::-1], axis=-1)
    best = [[(scores - stretch(places - parent - anchor) @ spring).max() for parent in row] for row in places]
    assert distance_transform(scores, spring, anchor, stride) == pytest.approx(
        np.array(best)[::stride, ::stride], abs=1e-4
    )
    score, x, y = best_place(scores, spring, anchor)
    assert score == pytest.approx(best[0][0]) == pytest.approx(scores[y, x] - stretch([x, y] - anchor) @ spring)


@pytest.mark.parametrize("seed", range(6))
def test_tree_inference_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    parents = np.array([0, *(rng.integers(part) for part in range(1, 4))])
    tree = Tree(parents, rng.uniform(-2, 2, (4, 2, 2)), random_springs(rng, 4, 2), rng.normal(size=(4, 2, 2)))
    scores = rng.normal(0, 2, (4, 2, 2, 3)).astype(np.float32)

    layouts = np.array(list(product(product(range(2), range(3), range(2)), repeat=4)))
    mixtures, places, parts = layouts[..., 0], layouts[..., 1:], np.arange(4)
    pulls = stretch(places - places[:, parents] - tree.anchors[parts, mixtures]) * tree.springs[parts, mixtures]
    joints = tree.affinity[parts, mixtures, mixtures[:, parents]] - pulls.sum(axis=2)
    totals = scores[parts, mixtures, places[..., 1], places[..., 0]].sum(axis=1) + joints[:, 1:].sum(axis=1)

    total, layout = tree.best(scores)
    assert total == pytest.approx(totals.max(), abs=1e-4)
    assert layout.tolist() == layouts[totals.argmax()].tolist()
