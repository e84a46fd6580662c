import cv2
import numpy as np
import pytest

from stereoroto.core.backends.exemplar.backend import ExemplarPoses
from stereoroto.core.backends.exemplar.colours import Palette
from stereoroto.core.backends.exemplar.finding import PerformerFinder, Place, best_path
from stereoroto.core.backends.exemplar.following import SolvedFrame, as_track, follow_performer, refitted
from stereoroto.core.backends.exemplar.making import make_exemplar, with_picture
from stereoroto.core.backends.exemplar.refitting import Evidence
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe
from stereoroto.core.evaluate.poses import stick_hits
from stereoroto.core.models.cardboard import load_exemplar
from stereoroto.core.pose.steadying import steady_poses
from tests.core.backends.exemplar.puppet import TEAL, drawn, joints, wall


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
    (track,) = follow(exemplar, picture, work=0)
    assert track[0].is_doubtful and track[0].mask.iou(Patch(Box.of(mask), mask)) > 0.8


def test_legs_that_are_exchanged_for_some_frames_are_put_back_and_the_arms_left_alone():
    frames, poses = np.arange(20), np.array([joints(200 + 2 * frame) for frame in range(20)]) * [1, 1, 0.5]
    muddled = poses.copy()
    muddled[8:11] = poses[8:11, np.r_[:11, 12, 11, 14, 13, 16, 15]]
    assert steady_poses(frames, frames, muddled, np.ones(20), mirrorings=ExemplarPoses.mirrorings) == pytest.approx(
        poses, abs=0.1
    )


def match(frame, x, likeness):
    key = Keyframe(Patch(Box(0, 0, 1, 1), np.ones((1, 1))), 1, joints(x))
    return SolvedFrame(frame, np.array([[x, 100], [x, 170]]), likeness, key)


def test_a_leap_across_the_picture_is_doubtful_and_a_return_there_after_a_while_is_not():
    places = {0: 100, 1: 100, 2: 100, 3: 400, 4: 400, 12: 100}
    track = as_track([match(frame, x, 0.8) for frame, x in places.items()], range(13))
    assert {frame: key.is_doubtful for frame, key in track.items() if key} == {f: x == 400 for f, x in places.items()}


def test_a_faint_match_needs_a_sure_one_beside_it_and_a_stray_frame_is_left_to_the_cut():
    matches = [match(0, 100, 0.4), match(1, 105, 0.8), match(2, 400, 0.7), match(3, 115, 0.8), match(9, 300, 0.5)]
    track = as_track(matches, range(10))
    assert [frame for frame, key in track.items() if key] == [0, 1, 3]
    assert sorted(track) == [0, 1, *range(3, 10)]


@pytest.mark.parametrize("seed", range(6))
def test_any_picture_of_the_performers_colours_gives_a_track_within_it_or_none(exemplar, seed):
    rng, colours = np.random.default_rng(seed), np.unique(drawn(joints())[0].reshape(-1, 3), axis=0)
    blotches = colours[rng.integers(len(colours), size=rng.integers(1, 9, 2))]
    crop = drawn(joints())[0][rng.integers(150) :, rng.integers(250) :][
        : rng.integers(16, 200), : rng.integers(16, 200)
    ]
    for picture in (cv2.resize(blotches, rng.integers(16, 200, 2), interpolation=cv2.INTER_NEAREST), crop.copy()):
        for key in filter(None, (track[0] for track in follow(exemplar, picture, limbs=20))):
            assert key.mask.box & Box.of(picture) == key.mask.box and np.isfinite(key.pose).all()


def test_a_path_keeps_to_one_place_unless_another_is_better_for_long():
    def at(x, merit):
        return Place(np.array([[x, 100.0], [x, 170.0]]), merit)

    for better, taken in (([3], []), (range(2, 9), range(2, 9))):
        path = best_path({frame: [at(100, 0.7), at(400, 0.9 if frame in better else 0.5)] for frame in range(11)})
        assert [frame for frame, stick in path.items() if stick[0, 0] == 400] == list(taken)


def test_a_dummy_in_the_performers_colours_is_not_taken_for_them_while_they_are_away(exemplar):
    empty = drawn(joints(360, size=50))[0]
    pictures = [drawn(joints(110 + 4 * frame, size=75), picture=empty.copy())[0] for frame in range(2)]
    (track,) = follow(exemplar, *pictures, empty, empty)
    assert [frame for frame, key in track.items() if key] == [0, 1]
    assert all(follow(exemplar, empty)[0].values())


def test_a_bad_pose_is_refitted_to_its_silhouette_and_a_shape_that_no_pose_explains_is_doubted(exemplar):
    true = joints(arms=(2.2, 0.3))
    picture, mask = drawn(true)
    footage, given = Footage({0: picture}), joints(arms=(0.3, 0.3)).astype(np.float32)
    ((_, proposal),) = PerformerFinder(exemplar, Palette.of(exemplar), ExemplarSettings()).proposals(footage)

    def refit(inside):
        key = Keyframe(Patch(Box.of(inside), np.where(inside, 4, -4).astype(np.float32)), 1, given)
        return refitted(exemplar, {0: key}, {0: Evidence.of(proposal, key.mask)}, footage)[0]

    assert not all(hit for _, hit in stick_hits(true, given))
    key = refit(mask > 0)
    assert all(hit for _, hit in stick_hits(true, key.pose)) and not key.is_doubtful
    assert refit(np.roll(mask > 0, 150, axis=1)).is_doubtful


def test_a_further_picture_adds_its_colours_and_its_pose(exemplar):
    changed = drawn(joints(200), TEAL)[0]
    both = with_picture(exemplar, make_exemplar(drawn(joints(), TEAL)[0], joints()))
    assert len(both.poses) == 2 and follow(exemplar, changed) == []
    assert all(follow(both, picture) for picture in (changed, drawn(joints(200))[0]))


def test_an_exemplar_of_the_first_release_has_no_poses_and_is_followed_as_well(exemplar, tmp_path):
    (tmp_path / "old.json").write_text(exemplar.model_dump_json(exclude={"poses"}))
    pose = joints(130, arms=(2.2, 0.3))
    (track,) = follow(load_exemplar(str(tmp_path / "old.json")), drawn(pose)[0])
    assert all(hit for _, hit in stick_hits(pose, track[0].pose))
