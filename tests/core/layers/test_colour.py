import numpy as np
import pytest

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.colour import _OFFSETS, Reference, colour_odds


@pytest.mark.parametrize("seed", range(3))
def test_the_odds_are_those_of_the_kernel_densities_written_plainly(seed):
    rng, box = np.random.default_rng(seed), Box(5, 8, 45, 38)
    colours, logits = rng.integers(110, 150, (50, 60, 3), np.uint8), rng.normal(0, 4, (30, 40)).astype(np.float32)
    asked, source = rng.random((30, 40)) < 0.02, box.moved(9, -6).grid()
    found = colour_odds(colours[box.slices], asked, [Reference(colours, Patch(box, logits), source)])
    assert asked.any() and not found[~asked].any()
    for at in zip(*np.nonzero(asked), strict=True):
        places = source[at].astype(int) + _OFFSETS - box[:2]
        x, y = places[((places >= 0) & (places < (40, 30))).all(axis=1)].T
        squares = (colours[box.slices][y, x] - colours[box.slices][at].astype(float)) ** 2 @ (1, 1.5, 1.5)
        weights = [((side * logits[y, x] - 2) / 2).clip(0, 1) for side in (1, -1)]
        inside, outside = (one @ (1 + squares / 81) ** -2 / (one.sum() + 1) + 3e-4 for one in weights)
        assert found[at] == pytest.approx(np.log(inside / outside), abs=0.06)  # Weights have seven bits.
