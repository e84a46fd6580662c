import pytest

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.tracks import Keyframe
from stereoroto.core.tracking.detections import Drawn
from stereoroto.core.tracking.identity import unexplained
from stereoroto.core.tracking.remainders import bare_sides, missing_parts
from tests.core.tracking.people import PICTURE, mask, observation, outline

HEAD, FACE = Box(100, 10, 260, 180), Box(160, 60, 260, 180)
HAIR = Box(100, 10, 160, 180), Box(100, 10, 260, 60)


class Clicks:
    """A segmenter that draws whichever of some things is clicked."""

    def __init__(self, *things):
        self.things = things

    def click(self, view, inside):
        ((x, y),) = inside
        return [outline(next(one for one in self.things if one.left <= x < one.right and one.top <= y < one.bottom))]


def parts(thing, score, *others):
    person, drawn = observation(*HAIR), Drawn(Detection(0, HEAD, 0.99), outline(*HAIR))
    found = missing_parts(Clicks(thing, PICTURE), drawn, person, [person, *others], lambda _: score)
    return [part.extent for part in found]


def test_a_face_that_was_left_out_of_its_hair_is_found():
    assert parts(FACE, 0.9) == [FACE]


@pytest.mark.parametrize(
    ("thing", "score", "others"),
    [
        (FACE, 0.2, []),
        (Box(160, 60, 320, 180), 0.9, []),
        (FACE, 0.9, [observation(FACE)]),
        (Box(185, 85, 250, 160), 0.9, []),
    ],
    ids=["scenery", "someone who reaches beyond the box", "someone who is known", "someone who does not touch"],
)
def test_nothing_else_in_the_box_is_taken(thing, score, others):
    assert parts(thing, score, *others) == []


def test_a_side_of_a_box_that_nobody_comes_near_may_hold_someone():
    assert list(bare_sides(Box(20, 10, 265, 180), [mask(HEAD)])) == [Box(20, 10, 100, 180)]
    assert list(bare_sides(Box(95, 10, 320, 180), [mask(HEAD)])) == [Box(260, 10, 320, 180)]
    assert not list(bare_sides(HEAD.grown(10), [mask(HEAD)]))
    assert not list(bare_sides(HEAD, []))


@pytest.mark.parametrize(("score", "doubted"), [(0.95, [Box(20, 10, 100, 180)]), (0.7, [])])
def test_the_bare_side_of_a_sure_box_is_a_missed_person(score, doubted):
    found = unexplained([Detection(0, Box(20, 10, 265, 180), score)], [{0: Keyframe(mask(HEAD), 1)}], PICTURE, 0.9)
    assert [one.box for one in found] == doubted
