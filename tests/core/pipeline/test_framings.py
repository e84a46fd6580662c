"""The real networks on the framings and the rigs of films, cut out of the twins, whose truth is exact."""

import cv2
import numpy as np
import pytest

import stereoroto
from stereoroto.core.base.geometry import Box
from stereoroto.core.media.clip_folder import Clip
from tests.helpers.forms import write_sequence
from tests.helpers.scenes import EYES, TWINS, twins
from tests.helpers.stores import empty_store, iou, run_stages

COUNT, SIZE = 5, (640, 360)


def shot_of(folder, *windows, first=0, lag=0, cast=(1, 1, 1), find="person"):
    """Run a window of each eye, enlarged, and give the result with the truth by eye. The right eye is `lag` late."""
    eyes, truth = [], {}
    for eye, pictures, window in zip(EYES, twins((960, 540), first + COUNT + lag, 1), windows, strict=False):
        frames = np.arange(COUNT) + first + (lag if eye == "right" else 0)
        shown = [cv2.resize(pictures[frame][window.slices], SIZE, interpolation=cv2.INTER_CUBIC) for frame in frames]
        tinted = [cv2.multiply(picture, (*cast, 0)) if eye == "right" else picture for picture in shown]
        eyes.append(write_sequence(folder / eye, tinted))
        labels = (Clip(TWINS).picture(f"labels_{eye}", frame)[window.slices] for frame in frames)
        truth[eye] = [cv2.resize(one, SIZE, interpolation=cv2.INTER_NEAREST_EXACT) for one in labels]
    settings = stereoroto.Settings(
        media={"swap_eyes": False, "crop_bars": False} | ({} if eyes[1:] else {"packing": "mono"}),
        detect={"find": find},
    )
    run_stages(empty_store(folder / "store", eyes[0], eyes[1] if eyes[1:] else None, settings))
    return stereoroto.open(folder / "store")["sh0010"], truth


def score(shot, truth, person, eye="left"):
    """Give a true person's mean IoU with the id that has most of them, and that id."""
    ious = {
        own: np.mean(
            [
                iou(shot.labels(frame, eye) == own, true == person)
                for frame, true in zip(shot.frames, truth[eye], strict=True)
            ]
        )
        for own in shot.ids
    }
    return max((value, own) for own, value in ious.items())


@pytest.mark.parametrize(
    "window", [Box(560, 60, 880, 240), Box(480, 300, 907, 540)], ids=["head and shoulders", "legs"]
)
def test_a_part_of_someone_is_a_person_whose_joints_beyond_the_frame_are_unknown(tmp_path, window):
    shot, truth = shot_of(tmp_path, window)
    assert len(shot.ids) == 1 and score(shot, truth, int(truth["left"][0].max()))[0] > 0.88
    poses = shot.poses(shot.ids[0])
    outside = ((poses[..., :2] < -0.5) | (poses[..., :2] > SIZE)).any(axis=-1)
    assert not poses[outside, 2].any() and (window.top == 300 or outside[:, 11:].all())


def test_the_right_eye_of_a_rough_rig_has_what_the_left_frame_cuts_off(tmp_path):
    left = Box(120, 130, 840, 535)
    shot, truth = shot_of(tmp_path, left, left.moved(0, -36), lag=1, cast=(1.2, 1.1, 0.9))
    for person in (1, 2):
        (in_left, identity), (in_right, same) = (score(shot, truth, person, eye) for eye in EYES)
        assert identity == same and in_left > 0.9 and in_right > 0.88
    top = [
        (shot.labels(frame, "right")[:30] > 0, true[:30] > 0)
        for frame, true in zip(shot.frames, truth["right"], strict=True)
    ]
    assert np.mean([iou(*pair) for pair in top]) > 0.7


def test_someone_whom_only_the_right_eye_sees_has_a_matte_there(tmp_path):
    shot, truth = shot_of(tmp_path, Box(0, 0, 560, 540), Box(260, 0, 820, 540))
    (stranger,) = set(np.unique(truth["right"][0])) - set(np.unique(truth["left"]))
    in_right, identity = score(shot, truth, stranger, "right")
    assert in_right > 0.85 and not any((shot.labels(frame) == identity).any() for frame in shot.frames)
    assert ("eyes disagree", identity) in {(doubt.reason, doubt.person) for doubt in shot.doubts}


def test_a_thing_has_its_class_a_matte_and_splines_but_no_pose(tmp_path):
    shot, truth = shot_of(tmp_path, Box(0, 0, 960, 540), find="Motorcycle, person")
    (thing, *_) = (one for one, label in shot.classes.items() if label == "motorcycle")
    assert shot.names[thing] == f"motorcycle{thing}" and shot.mattes(thing)[2].mean() > 0.01
    assert not np.nan_to_num(shot.poses(thing)).any() and {one.part for one in shot.shapes(thing)} == {"whole"}
    assert all(score(shot, truth, person)[0] > 0.85 for person in (1, 2))
