import cv2
import numpy as np
import pytest

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.edges import MatteSettings, soften


@pytest.mark.parametrize("seed", range(6))
def test_people_and_background_sum_to_one_and_the_bars_stay_empty(seed):
    rng = np.random.default_rng(seed)
    labels = cv2.resize(rng.integers(0, 4, (4, 5)).astype(np.uint16), (50, 40), interpolation=cv2.INTER_NEAREST)
    active = Box(3, 7, 3 + int(rng.integers(50, 140)), 7 + int(rng.integers(40, 100)))
    plate = rng.integers(0, 256, (active.bottom + 7, active.right + 3, 3), np.uint8)
    matte = soften(labels, [np.roll(labels, 9, 1)], plate, active, MatteSettings())
    assert (sum(matte.alpha(person).astype(int) for person in range(4)) == 255).all()
    assert (matte.alpha(0)[:7] == 255).all() and (matte.alpha(0)[:, -3:] == 255).all()


def test_a_blurred_edge_is_found_at_the_plates_resolution():
    alpha = np.tile(((np.arange(160) - 79.2) / 5 + 0.5).clip(0, 1), (80, 1))
    plate = (alpha[..., None] * (220, 60, 40) + (1 - alpha[..., None]) * (20, 90, 200)).astype(np.uint8)
    labels = (cv2.resize(alpha, (80, 40), interpolation=cv2.INTER_AREA) > 0.5).astype(np.uint16)
    solved, plain = (soften(labels, [], plate, Box.of(plate), MatteSettings(sweeps=n)).alpha(1) for n in (12, 0))
    assert np.abs(solved / 255 - alpha).sum() < 0.7 * np.abs(plain / 255 - alpha).sum()
