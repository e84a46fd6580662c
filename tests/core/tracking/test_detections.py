from dataclasses import replace

import pytest

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.detections import Drawn, has_swallowed, match, mended, needs_recognising
from tests.core.tracking.people import footage, observation, outline

FRONT, BACK, HEAD = Box(60, 20, 160, 180), Box(160, 40, 200, 180), Box(90, 20, 130, 60)


def drawn(box, score=0.99):
    return Drawn(Detection(0, box, score), outline(box))


def test_each_person_has_one_detection_and_a_box_around_a_group_is_nobodys():
    people = [observation(FRONT), observation(BACK)]
    found = [drawn(Box.hull([FRONT, BACK]), 0.9), drawn(BACK), drawn(FRONT)]
    assert match(found, people) == {1: people[1], 2: people[0]}


def test_a_sure_box_makes_a_whole_person_of_a_face_but_leaves_a_good_outline_alone():
    assert mended(observation(HEAD), drawn(FRONT), [], lambda _: 1).extent == FRONT
    assert mended(observation(FRONT), drawn(FRONT.grown(4) & Box(0, 0, 320, 180)), [], lambda _: 1).extent == FRONT


def test_of_two_boxes_that_fit_someone_the_one_that_draws_well_is_theirs():
    badly = Drawn(Detection(0, FRONT, 0.99), replace(outline(FRONT), quality=0.15))
    person = observation(FRONT)
    assert match([badly, drawn(FRONT.moved(5, 0), 0.9)], [person]) == {1: person}


@pytest.mark.parametrize("passes", [False, True], ids=["their hair", "a person"])
def test_a_mask_that_spans_its_box_is_made_whole_only_if_it_passes_for_no_person(passes):
    person = observation(Box(60, 20, 160, 60), Box(60, 20, 80, 180))
    part = person.mask.area
    area = mended(person, drawn(FRONT), [], lambda mask: float(passes or mask.area > part)).area
    assert area == (part if passes else FRONT.area)


@pytest.mark.parametrize(
    ("box", "score", "is_needed"),
    [
        (BACK, 0.99, False),
        (BACK, 0.7, True),
        (Box(140, 40, 200, 180), 0.7, False),
        (Box(135, 0, 200, 200), 0.7, True),
        (Box(135, 0, 200, 200), 0.99, False),
        (Box.hull([FRONT, BACK]), 0.99, True),
    ],
    ids=[
        "sure and in the clear",
        "weak and in the clear",
        "half hidden",
        "weak and loose",
        "sure and loose",
        "around someone else",
    ],
)
def test_whose_mask_must_pass_for_a_person_by_itself(box, score, is_needed):
    assert needs_recognising(Detection(0, box, score), outline(BACK).mask, [observation(FRONT)], 0.9) == is_needed


@pytest.mark.parametrize(
    ("detected", "depths", "is_two"),
    [
        (FRONT, None, True),
        (None, None, False),
        (None, {BACK: 2, FRONT: 8}, True),
        (None, {FRONT: 2, BACK: 8}, False),
    ],
    ids=["their box ends before it", "their box holds it", "it lies behind them", "it is held out before them"],
)
def test_a_part_of_a_mask_is_a_second_person_only_on_evidence(detected, depths, is_two):
    host = observation(FRONT, BACK, score=0.99, detected=detected)
    assert has_swallowed(host, drawn(BACK, 0.8), footage(depths)) == is_two
