import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.layers.doubts import find_doubts


def row(frame, person=1, box=(400, 100, 500, 400), rank=0, confidence=0.95, area=(9000, 9000)):
    return {"frame": frame, "person": person, "box": box, "rank": rank, "confidence": confidence, "area": area}


def doubts(rows):
    table = {name: np.array([one[name] for one in rows]) for name in row(0)}
    return [(one.reason, one.person, one.first, one.last) for one in find_doubts(table, range(10), Box(0, 0, 960, 540))]


def test_a_sound_track_raises_none():
    assert doubts([row(frame) for frame in range(10)]) == []


def test_each_stretch_of_low_confidence_is_one():
    rows = [row(frame, confidence=0.7 if frame in (2, 3, 4, 8) else 0.8) for frame in range(10)]
    assert doubts(rows) == [("low confidence", 1, 2, 4), ("low confidence", 1, 8, 8)]


def test_a_gap_in_plain_view_is_a_loss_at_both_ends():
    assert doubts([row(frame) for frame in (0, 1, 2, 7, 8, 9)]) == [("track lost", 1, 3, 3), ("track lost", 1, 6, 6)]


def test_walking_off_or_behind_something_is_no_loss():
    assert doubts([row(frame, box=(0, 100, 80, 400)) for frame in range(5)]) == []
    assert doubts([row(frame, area=[9000 - 2100 * frame] * 2) for frame in range(5)]) == []
    assert doubts([row(frame, rank=1) for frame in range(5)] + [row(frame, person=2) for frame in range(10)]) == []


def test_eyes_may_differ_only_at_the_sides():
    def rows(box):
        return [row(frame, box=box, area=(9000, 5000 if frame == 4 else 8800)) for frame in range(10)]

    assert doubts(rows((400, 100, 500, 400))) == [("eyes disagree", 1, 4, 4)]
    assert doubts(rows((0, 100, 100, 400))) == []
