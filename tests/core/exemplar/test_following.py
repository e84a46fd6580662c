import numpy as np
import pytest

from stereoroto.core.evaluate.poses import stick_hits
from stereoroto.core.exemplar.following import follow_performer
from stereoroto.core.exemplar.making import make_exemplar
from stereoroto.core.exemplar.settings import ExemplarSettings
from stereoroto.core.footage import Footage
from stereoroto.core.geometry import Box, Patch
from stereoroto.core.people.posing import one_way_round
from tests.core.exemplar.puppet import TEAL, drawn, joints, wall


@pytest.fixture(scope="module")
def exemplar():
    return make_exemplar(drawn(joints())[0], joints())


def follow(exemplar, *pictures, **settings):
    return follow_performer(exemplar, Footage(dict(enumerate(pictures))), ExemplarSettings(**settings))


@pytest.mark.parametrize(
    "pose",
    [
        joints(130, arms=(2.2, 0.3)),
        joints(350, size=40),
        joints(size=98, arms=(0.4, 1.5)),
        joints(roll=1.6),
        joints(roll=3.1),
    ],
    ids=["moved", "further", "nearer", "lying", "upside down"],
)
def test_the_performer_is_found_anywhere_at_any_size_and_angle(exemplar, pose):
    picture, mask = drawn(pose)
    ((key,),) = (track.values() for track in follow(exemplar, picture))
    assert all(hit for _, hit in stick_hits(pose, key.pose))
    assert key.mask.iou(Patch(Box.of(mask), mask)) > 0.85 and not key.is_doubtful


def test_another_person_is_neither_followed_nor_taken_for_the_performer(exemplar):
    other = drawn(joints(340, size=80), TEAL)[0]
    both, mask = drawn(joints(120, size=60), picture=other)
    (track,) = follow(exemplar, both, other, wall())
    assert track[0].mask.iou(Patch(Box.of(mask), mask)) > 0.85
    assert (track[1], track[2]) == (None, None)
    assert follow(exemplar, np.zeros_like(other)) == []


def test_a_frame_at_its_work_limit_is_kept_and_marked(exemplar):
    picture, mask = drawn(joints(200))
    (track,) = follow(exemplar, picture, nodes=0)
    assert track[0].is_doubtful and track[0].mask.iou(Patch(Box.of(mask), mask)) > 0.8


def test_legs_that_are_exchanged_for_a_frame_are_put_back_and_the_arms_left_alone():
    poses, legs = np.array([joints(200 + 2 * frame) for frame in range(7)]), np.r_[:11, 12, 11, 14, 13, 16, 15]
    muddled = poses.copy()
    muddled[3] = poses[3, legs]
    assert np.array_equal(one_way_round(np.arange(7), muddled, np.ones(7), 200, legs), poses)
