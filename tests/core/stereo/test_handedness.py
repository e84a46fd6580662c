import numpy as np
import pytest

from stereoroto.core.stereo.handedness import find_handedness
from tests.helpers.scenes import twins


@pytest.fixture
def pairs():
    return list(zip(*twins((960, 540), count=2, step=12), strict=True))


def test_occlusions_tell_the_left_eye(pairs):
    assert find_handedness(pairs) == "right way round"
    assert find_handedness([pair[::-1] for pair in pairs]) == "swapped"


def test_convergence_does_not_matter(pairs):
    behind_the_screen = [(left[:, 60:], right[:, :-60]) for left, right in pairs]
    assert find_handedness(behind_the_screen) == "right way round"


def test_without_depth_it_is_unsure(pairs):
    left = pairs[0][0]
    flat = [(left, left), (left[:, 8:], left[:, :-8]), (np.zeros_like(left),) * 2]
    assert find_handedness(flat) == find_handedness([]) == "unsure"
