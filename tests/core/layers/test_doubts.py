from typing import get_args

import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.doubts import NOBODY, Reason
from stereoroto.core.base.geometry import Box
from stereoroto.core.layers.doubts import close_calls, find_doubts, missed_people, unfilled_boxes


def row(frame, person=1, box=(400, 100, 500, 400), rank=0, confidence=0.95, area=(9000, 9000), holes=0, unseen=0):
    return {
        "holes": holes,
        "unseen": unseen,
        "frame": frame,
        "person": person,
        "box": box,
        "rank": rank,
        "confidence": confidence,
        "area": area,
    }


def table(rows):
    return {name: np.array([one[name] for one in rows]) for name in row(0)}


def plain(found):
    return [(one.reason, one.person, one.first, one.last) for one in found]


def doubts(rows):
    return plain(find_doubts(table(rows), range(10), Box(0, 0, 960, 540)))


def test_a_sound_track_raises_none():
    assert doubts([row(frame) for frame in range(10)]) == []


def test_each_stretch_of_low_confidence_is_one():
    rows = [row(frame, confidence=0.7 if frame in (2, 3, 4, 8) else 0.8) for frame in range(10)]
    assert doubts(rows) == [("low confidence", 1, 2, 4), ("low confidence", 1, 8, 8)]


def test_a_gap_in_plain_view_is_a_loss_at_both_ends():
    assert doubts([row(frame) for frame in (0, 1, 2, 7, 8, 9)]) == [("track lost", 1, 3, 3), ("track lost", 1, 6, 6)]


def test_walking_off_or_behind_something_is_no_loss():
    assert doubts([row(frame, box=(0, 100, 80, 400)) for frame in range(5)]) == []
    assert doubts([row(frame, area=[9000 * 0.76**frame] * 2) for frame in range(9)]) == []
    assert doubts([row(frame, rank=1) for frame in range(5)] + [row(frame, person=2) for frame in range(10)]) == []


def test_eyes_may_differ_only_at_the_sides():
    def rows(box):
        return [row(frame, box=box, area=(9000, 5000 if frame == 4 else 8800)) for frame in range(10)]

    assert doubts(rows((400, 100, 500, 400))) == [("eyes disagree", 1, 4, 4)]
    assert doubts(rows((0, 100, 100, 400))) == []


def test_a_leap_in_area_holes_and_a_right_eye_with_no_evidence_are_doubted():
    assert doubts([row(frame, area=[9000 if frame < 5 else 6000] * 2) for frame in range(10)]) == [
        ("area leaps", 1, 4, 5)
    ]
    assert doubts([row(frame, holes=0.05 if frame == 3 else 0) for frame in range(10)]) == [("holes", 1, 3, 3)]
    assert doubts([row(frame, unseen=0.3 if frame > 7 else 0) for frame in range(10)]) == [
        ("right eye unsure", 1, 8, 9)
    ]


def test_a_detection_with_no_matte_is_a_missed_person_until_someone_has_its_box():
    people, frames = table([row(frame) for frame in range(30)]), range(30)
    elsewhere = [Detection(frame, Box(700, 100, 800, 400), 0.8) for frame in (0, 8, 24)]
    assert plain(missed_people(people, frames, elsewhere)) == [
        ("missed person", NOBODY, 0, 12),
        ("missed person", NOBODY, 20, 28),
    ]
    assert missed_people(people, frames, [Detection(8, Box(400, 100, 510, 400), 0.8)]) == []


def test_a_matte_that_fills_little_of_its_box_is_doubted():
    found = [Detection(8, Box(400, 100, 500, 400), 0.99)]
    assert unfilled_boxes(table([row(8)]), range(10), found) == []
    assert plain(unfilled_boxes(table([row(8, area=(1500, 1500))]), range(10), found)) == [("box not filled", 1, 4, 9)]


def test_a_close_call_is_about_whoever_is_in_its_box():
    people = table([row(5, person=1, box=(0, 0, 90, 300)), row(5, person=7)])
    assert plain(close_calls(people, range(10), [(5, Box(400, 100, 500, 400))])) == [("identity unsure", 7, 1, 9)]


def test_no_two_reasons_share_an_initial():
    assert len({reason[0] for reason in (*get_args(Reason), "fix finds nobody")}) == len(get_args(Reason)) + 1
