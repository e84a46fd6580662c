import numpy as np
import pytest

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth
from stereoroto.core.layers.order import choose_nearness, order_by_occlusion

FRAME = Box(0, 0, 200, 100)


def shape(box, hidden_by=None):
    inside = Patch(box, np.ones((box.height, box.width), np.float32)).over(FRAME, 0)
    if hidden_by:
        inside[hidden_by.slices] = 0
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


@pytest.mark.parametrize("front", [1, 2])
def test_whoever_hides_another_is_in_front_though_they_stand_higher(front):
    shapes, places = {}, {}
    for frame in range(24):
        near, far = Box(20, 10, 50, 70).moved(5 * frame, 0), Box(80, 10, 115, 90)
        shapes[frame] = {front: shape(near), 3 - front: shape(far, hidden_by=near)}
        places[frame] = {front: np.array([5.0 * frame, 0]), 3 - front: np.zeros(2)}
    orders = order_by_occlusion(shapes, places)
    assert all(orders[frame] == [front, 3 - front] for frame in range(6, 18))


def test_people_who_never_meet_are_ordered_by_where_they_stand():
    shapes = {0: {1: shape(Box(10, 10, 30, 60)), 2: shape(Box(100, 10, 130, 95))}}
    assert order_by_occlusion(shapes, {0: {1: np.zeros(2), 2: np.zeros(2)}}) == {0: [2, 1]}
