import numpy as np
import pytest

from stereoroto.core.backends.exemplar.blocks import lay_blocks


@pytest.mark.parametrize("seed", range(8))
def test_about_2500_blocks_tile_the_window_and_are_small_on_the_performer(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(100, 700, 2)
    low, high = (size * rng.uniform(*span, 2) for span in ((0, 0.4), (0.6, 1)))
    likely = np.zeros(size[::-1], bool)
    likely[int(low[1]) : int(high[1]), int(low[0]) : int(high[0])] = True
    middles, shares = lay_blocks(likely)
    assert len(shares) == pytest.approx(2500, rel=0.12)
    assert shares.sum() == pytest.approx(1) and shares @ middles == pytest.approx([0.5, 0.5])
    on = likely[tuple((middles * size).astype(int).T[::-1])]
    assert shares[on].sum() == pytest.approx(likely.mean(), abs=0.03)
    assert shares[on].max() == pytest.approx(shares.max() / 9)
