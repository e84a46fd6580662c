import numpy as np
import pytest

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, merged
from stereoroto.core.tracking.linking import TrackedShot, Traits, link_tracks
from tests.core.tracking.people import footage, mask

BATCHES = [range(20), range(20, 40)]
RED, BLUE = np.eye(2)


def key(x, width=40):
    return Keyframe(Patch(Box(x, 0, x + width, 120), np.full((120, width), 5, np.float32)), 0.9)


def walker(frames, x, colours, *, pace=2, nearness=0.0):
    return {frame: key(x + pace * frame) for frame in frames}, Traits(colours, (nearness, nearness))


def links(*batches):
    return link_tracks(TrackedShot(BATCHES, lambda batch: batches[BATCHES.index(batch)], footage=None))


def link(*batches):
    return links(*batches).people


def test_tracks_are_joined_on_the_frame_that_two_batches_share():
    first = [walker((0, 10, 20), 300, RED), walker((0, 10, 20), 0, RED)]
    second = [walker((20, 30, 39), 0, RED), walker((20, 30, 39), 300, RED)]
    assert link(first, second) == {(0, 1): 1, (1, 0): 1, (0, 0): 2, (1, 1): 2}


@pytest.mark.parametrize(
    ("colours", "x", "nearness", "person"), [(RED, 0, 0, 1), (BLUE, 0, 0, 2), (RED, 600, 0, 2), (RED, 0, 20, 2)]
)
def test_a_gap_is_bridged_only_to_someone_alike_nearby_and_as_near(colours, x, nearness, person):
    assert link([walker((0, 4, 8), 0, RED)], [walker((28, 39), x, colours, nearness=nearness)])[1, 0] == person


def test_two_who_are_seen_together_are_never_one():
    assert link([walker((0, 4, 8, 12), 0, RED), walker((4, 8, 12, 16), 45, RED)], []) == {(0, 0): 1, (0, 1): 2}


def test_merged_tracks_unite_two_halves_and_forget_a_miss_that_the_other_saw_through():
    track = merged({0: key(0, 10), 4: None, 8: key(0, 10)}, {0: key(30, 10), 8: key(30, 10)})
    assert list(track) == [0, 8] and track[0].mask.area == 2 * 10 * 120


def test_a_scrap_of_one_track_does_not_stand_for_someone_whom_the_other_follows_whole():
    whole, other = {0: key(0), 8: key(8)}, {2: key(90, 4), 5: key(5, 30), 9: key(90, 4)}
    assert sorted(merged(whole, other)) == sorted(merged(other, whole)) == [0, 5, 8, 9]


def test_an_entrance_that_two_who_left_fit_equally_is_a_close_call():
    left = [walker((0, 4, 8), 0, RED), walker((0, 4, 8), 90, RED)]
    assert {frame for frame, _ in links(left, [walker((28, 39), 5, RED)]).close_calls} == {28}
    assert links(left[:1], [walker((28, 39), 5, RED)]).close_calls == []


def test_a_sliver_beside_a_pillar_has_no_say_in_someones_depth():
    pillar, body = Box(100, 0, 160, 180), Box(30, 20, 90, 170)
    track = {frame: Keyframe(mask(Box(100, 40, 110, 120) if frame < 3 else body), 1) for frame in range(5)}
    assert Traits.of(track, footage({body: -1, pillar: 6}, range(5))).nearness == (-1, -1)
