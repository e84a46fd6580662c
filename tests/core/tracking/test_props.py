import cv2
import numpy as np
import pytest

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.props import owner_of
from tests.core.tracking.people import PICTURE, mask, observation

PERSON, THING = Box(100, 20, 160, 170), Box(160, 70, 195, 110)


def scene(person_pace, thing_pace):
    wall, *cloths = (
        cv2.GaussianBlur(noise, (0, 0), 1.5)
        for noise in np.random.default_rng(0).integers(0, 256, (3, 180, 320, 3), np.uint8)
    )
    pictures = {}
    for frame in range(5):
        pictures[frame] = picture = wall.copy()
        for box, cloth, pace in zip((THING, PERSON), cloths, (thing_pace, person_pace), strict=True):
            picture[(box.moved(pace * frame, 0) & PICTURE).slices] = cloth[box.slices]
    return Footage(pictures)


@pytest.mark.parametrize(
    ("kind", "person_pace", "thing_pace", "is_theirs"),
    [
        ("worn", -1, -1, True),
        ("worn", 0, 0, True),
        ("worn", -1, 0, False),
        ("held", -1, -1, True),
        ("held", 0, 0, False),
    ],
)
def test_a_thing_is_someones_as_far_as_it_moves_with_them(kind, person_pace, thing_pace, is_theirs):
    person, thing = observation(PERSON), Detection(0, THING, 0.9, kind=kind)
    assert (owner_of(thing, mask(THING), [person], scene(person_pace, thing_pace)) is person) == is_theirs


def test_a_bag_that_nobody_touches_is_nobodys():
    far = THING.moved(60, 0)
    assert owner_of(Detection(0, far, 0.9, kind="worn"), mask(far), [observation(PERSON)], scene(0, 0)) is None
