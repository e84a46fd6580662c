from typing import NamedTuple

import cv2
import numpy as np
import pytest

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.occlusion import Ranked, order_by_occlusion

FRAME = Box(0, 0, 400, 240)
EITHER_WAY = pytest.mark.parametrize(("front", "back"), [(1, 2), (2, 1)])


class Actor(NamedTuple):
    person: int
    box: Box
    blur: float = 0.5
    pace: int = 0


def draw(front_to_back, frame):
    """Draw flat rectangles, and give their labels, the picture and the exact flow."""
    labels = np.zeros((FRAME.height, FRAME.width), np.uint16)
    picture, flow = np.full(labels.shape, 20, np.float32), np.zeros((*labels.shape, 2), np.float32)
    for actor in reversed(front_to_back):
        at = (actor.box.moved(actor.pace * frame, 0) & FRAME).slices
        alpha = np.zeros_like(picture)
        alpha[at], labels[at], flow[at] = 1, actor.person, (actor.pace, 0)
        picture += cv2.GaussianBlur(alpha, (0, 0), actor.blur) * (230 - 100 * (actor.person % 2) - picture)
    picture += np.random.default_rng(frame).normal(0, 1, picture.shape)
    return labels, np.dstack([picture.clip(0, 255).astype(np.uint8)] * 3), Patch(FRAME, flow)


def orders(scenes, spoil=lambda labels: labels):
    """Order a shot that has one scene for each frame, and that begins at frame 100."""
    labels, pictures, flows = {}, {}, {}
    for frame, scene in enumerate(scenes, 100):
        drawn, pictures[frame], flow = draw(scene, frame - 100)
        labels[frame] = spoil(drawn)
        if scene and frame < 99 + len(scenes):
            flows[frame] = flow
    found = order_by_occlusion(labels, Footage(pictures), flows)
    assert list(found) == list(labels)
    return list(found.values())


def sure(*people):
    return [Ranked(person, True) for person in people]


def unsure(*people):
    return [Ranked(person, False) for person in people]


def overlapping(front, back):
    """The one in front is smaller and stands higher."""
    return [Actor(front, Box(60, 40, 160, 150)), Actor(back, Box(110, 90, 330, 230))]


def side_by_side(front, back):
    """Both run from the frame's top to its bottom, so that there is no junction. The one in front is smaller."""
    return Actor(front, Box(80, 0, 170, 240)), Actor(back, Box(130, 0, 350, 240))


def rounded_with_a_gap(labels):
    spoilt = np.zeros_like(labels)
    for person in (1, 2):
        spoilt[cv2.GaussianBlur((labels == person).astype(np.float32), (0, 0), 2.5) > 0.65] = person
    return spoilt


@EITHER_WAY
def test_whoever_runs_straight_on_at_the_junctions_is_in_front(front, back):
    assert orders([overlapping(front, back)] * 12) == [sure(front, back)] * 12


@EITHER_WAY
def test_junctions_are_read_through_rounded_corners_and_a_gap(front, back):
    found = orders([overlapping(front, back)] * 6, rounded_with_a_gap)
    assert [[one.person for one in order] for order in found] == [[front, back]] * 6


@EITHER_WAY
@pytest.mark.parametrize(("front_blur", "back_blur"), [(4, 0.5), (0.5, 4)])
def test_the_shared_outline_has_the_blur_of_the_one_in_front(front, back, front_blur, back_blur):
    near, far = side_by_side(front, back)
    assert orders([[near._replace(blur=front_blur), far._replace(blur=back_blur)]]) == [sure(front, back)]


@EITHER_WAY
@pytest.mark.parametrize(("front_pace", "back_pace"), [(2, 0), (-2, 0), (0, 2), (0, -2), (3, 1)])
def test_the_shared_outline_moves_with_the_one_in_front(front, back, front_pace, back_pace):
    near, far = side_by_side(front, back)
    scene = [near._replace(pace=front_pace), far._replace(pace=back_pace)]
    assert orders([scene] * 12) == [sure(front, back)] * 12


@EITHER_WAY
@pytest.mark.parametrize("pace", [0, 2])
def test_an_outline_that_tells_nothing_leaves_the_larger_first_and_unsure(front, back, pace):
    scene = [actor._replace(pace=pace) for actor in side_by_side(front, back)]
    assert orders([scene] * 9) == [unsure(back, front)] * 9


def test_people_apart_go_by_size_and_not_by_who_stands_lower():
    assert orders([[Actor(1, Box(20, 150, 80, 235)), Actor(700, Box(200, 10, 320, 180))]]) == [unsure(700, 1)]


def test_someone_alone_is_sure_and_an_empty_frame_has_nobody():
    alone = [Actor(3, Box(20, 50, 80, 200))]
    assert orders([[], alone, [], alone]) == [[], sure(3), [], sure(3)]
    assert orders([[]]) == [[]]


def test_a_speck_is_ranked_but_unsure():
    assert orders([[Actor(1, Box(99, 99, 101, 101)), Actor(2, Box(50, 50, 200, 200))]]) == [unsure(2, 1)]


def test_order_and_sureness_pass_along_a_chain():
    chain = [Actor(2, Box(30, 30, 110, 110)), Actor(3, Box(70, 70, 200, 170)), Actor(1, Box(160, 120, 330, 235))]
    assert orders([chain] * 12) == [sure(2, 3, 1)] * 12


def test_two_who_stand_apart_before_a_third_leave_only_the_third_sure():
    scene = [Actor(1, Box(30, 30, 130, 140)), Actor(3, Box(270, 30, 350, 140)), Actor(2, Box(80, 90, 310, 230))]
    assert orders([scene] * 12) == [unsure(1, 3) + sure(2)] * 12


def test_the_order_outlasts_the_touch_but_the_sureness_does_not():
    apart = [Actor(1, Box(5, 40, 90, 150)), overlapping(1, 2)[1]]
    found = orders([overlapping(1, 2)] * 15 + [apart] * 21)
    assert [order[0].person for order in found] == [1] * 36
    assert (found[0], found[-1]) == (sure(1, 2), unsure(1, 2))


def test_a_brief_contradiction_does_not_make_the_order_flicker():
    scene = overlapping(1, 2)
    found = orders([scene] * 12 + [scene[::-1]] * 3 + [scene] * 12)
    assert [order[0].person for order in found] == [1] * 27


def test_people_who_change_places_swap_once():
    scene = overlapping(1, 2)
    assert [order[0].person for order in orders([scene] * 27 + [scene[::-1]] * 25)] == [1] * 27 + [2] * 25
