import pytest

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.identity import Verdicts, credible, reunited
from stereoroto.core.tracking.settings import TrackSettings
from stereoroto.core.tracking.state import TrackState
from tests.core.tracking.people import PICTURE, footage, observation

SETTINGS, STOPS = TrackSettings(), [0, 8, 16]
LARGE, SMALL, OTHER = Box(100, 20, 160, 170), Box(10, 10, 22, 40), Box(200, 20, 260, 170)


@pytest.mark.parametrize(
    ("box", "scores", "kept"),
    [
        (LARGE, (0.95,), 1),
        (LARGE, (0.7,), 0),
        (LARGE, (0.7, 0.5), 2),
        (LARGE, (0.4, 0.4), 0),
        (SMALL, (0.8, 0.8), 0),
        (SMALL, (0.95,), 1),
    ],
)
def test_a_detection_is_followed_if_it_is_sure_or_large_and_there_again(box, scores, kept):
    found = [Detection(frame, box, score) for frame, score in zip(STOPS, scores, strict=False)]
    assert len(credible(found, PICTURE, SETTINGS)) == kept


@pytest.mark.parametrize(
    ("scores", "later", "alone", "verdict"),
    [
        ((0.6, 0.7, 0.4), LARGE, 0, True),
        ((0.7, 0.6, 0), LARGE, 0, True),
        ((0.6, 0, 0), LARGE, 1, False),
        ((0.95, 0, 0), LARGE, 0.9, True),
        ((0.95, 0, 0), LARGE, 0, False),
        ((0.95, 0, 0), SMALL, 0, True),
    ],
    ids=[
        "weak but steady",
        "weak, and missed once",
        "glimpsed once",
        "sure once",
        "sure once of a wall",
        "sure once, and then hidden",
    ],
)
def test_a_track_is_a_person_if_the_detector_takes_most_of_it_for_one(scores, later, alone, verdict):
    looks = zip(STOPS, (LARGE, later, later), scores, strict=True)
    track = TrackState({at: observation(box, frame=at, score=score) for at, box, score in looks})
    assert Verdicts(footage(frames=STOPS), STOPS, lambda *_: alone, 0.9).is_person(track) == verdict


def test_two_tracks_that_meet_are_one_person_unless_both_were_detected_at_once():
    def people(second_at):
        first = TrackState({0: observation(LARGE, score=0.99), 8: None, 16: None})
        second = TrackState({at: observation(OTHER, frame=at, score=0.99) for at in second_at}, met=[first])
        return reunited([first, second], footage(frames=range(17)))

    (one,) = people([8, 16])
    assert list(one.seen) == STOPS and len(people(STOPS)) == 2


@pytest.mark.parametrize(("looks", "count"), [([8], 1), ([8, 16], 2)])
def test_someone_small_who_is_detected_beside_the_lead_twice_is_no_part_of_them(looks, count):
    lead = TrackState({at: observation(LARGE, frame=at, score=0.99) for at in STOPS})
    bystander = TrackState({at: observation(SMALL, frame=at, score=0.95) for at in looks}, met=[lead])
    assert len(reunited([lead, bystander], footage(frames=range(17)))) == count
