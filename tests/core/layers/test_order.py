import numpy as np
import pytest

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth
from stereoroto.core.layers.order import choose_nearness

FRAME = Box(0, 0, 200, 100)


def shape(box):
    inside = Patch(box, np.ones((box.height, box.width), np.float32)).over(FRAME, 0)
    return Patch(FRAME, 12 * inside - 6)


def test_tau_orders_two_people_who_overlap():
    near, far = Box(40, 10, 100, 90), Box(80, 10, 140, 90)
    nearness = np.where(shape(near).values > 0, 8, np.where(shape(far).values > 0, 3, -10)).astype(np.float32)
    shapes = {1: shape(far), 2: shape(near)}
    chosen = choose_nearness(shapes, {person: Depth.measure(nearness, one) for person, one in shapes.items()})
    assert (chosen[1], chosen[2]) == pytest.approx((3, 8), abs=1)


def test_a_few_stray_matches_give_no_depth():
    nearness = np.full((100, 200), np.nan, np.float32)
    nearness[20:30] = 70
    assert Depth.measure(nearness, shape(Box(40, 10, 100, 90))) is None
