"""The shipped models, on a clip that they were not trained on."""

import numpy as np
import pytest

from stereoroto.core.backends.classic.body import (
    MIXTURES,
    PARTS,
    SEEN_MIXTURES,
    learn_mixtures,
    mixtures_of,
    parts_of,
    pose_of,
)
from stereoroto.core.backends.classic.estimator import PartsEstimator
from stereoroto.core.backends.classic.gathering import gather
from stereoroto.core.backends.classic.hog import FEATURES
from stereoroto.core.backends.classic.model import ClassicModels
from stereoroto.core.backends.classic.paths import find_paths
from stereoroto.core.backends.classic.samples import Sample
from stereoroto.core.backends.classic.sources import list_pictures
from stereoroto.core.base.detection import Detection
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.footage import Footage, Frame
from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.base.torso import Torso
from stereoroto.core.evaluate.poses import stick_hits
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.models import weights
from stereoroto.core.pose.subject import Subject
from tests.helpers.scenes import TESTS

TRUTH = Clip(TESTS / "clips/twins")


@pytest.fixture(scope="module")
def classic():
    return ClassicModels.load(weights.resolve("classic").folder())


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    gather(list_pictures(str(TRUTH.folder))[4:5], [path := tmp_path_factory.mktemp("sample") / "sample.npz"])
    return Sample.read(path)


@pytest.mark.parametrize("features", FEATURES)
def test_each_kind_of_features_finds_both_people_and_their_poses(classic, sample, features):
    planes = sample.planes()
    found = [one for one in classic.detectors[features].detect(planes) if one.score > 0.9]
    assert len(found) == 2
    hits = []
    for example, true in zip(sample.examples, sample.keypoints, strict=True):
        own = max(found, key=lambda one, box=example.box: one.box.iou(box))
        assert own.box.iou(example.box) > 0.55 and own.torso.apart(example.torso) < 0.4
        hits += [
            hit
            for part, hit in stick_hits(true, classic.poses[features].estimate(planes, own.torso))
            if part == "upper"
        ]
    assert np.mean(hits) >= 0.7


def test_the_pose_model_finds_its_own_torso_in_a_networks_mask(classic, sample):
    picture, labels = np.dstack([sample.planes().grey] * 3), sample.labels()
    subject = Subject.cut_out(Frame(picture), Patch(Box.of(labels), labels == 1))
    for estimate in PartsEstimator(classic).estimate(subject, None, mirror=True):
        assert sum(hit for part, hit in stick_hits(sample.keypoints[0], estimate.pose) if part == "upper") >= 4


def test_the_pose_mask_is_closer_to_an_upper_body_than_the_universal_mask(classic, sample):
    labels, pose, torso = sample.labels(), sample.keypoints[0], sample.examples[0].torso
    above = Box(0, 0, labels.shape[1], round(torso.y + torso.size))
    masks = classic.masks.pose_mask(pose, torso, above), classic.masks.universal_mask(torso, above)
    # They are means over loose clothes too, so each is cut at the level that suits this slim body.
    true, levels = Patch(above, labels[above.slices] == 1), np.linspace(0.4, 0.9, 6)
    posed, universal = (max(Patch(one.box, one.values - level).iou(true) for level in levels) for one in masks)
    assert posed > max(universal + 0.05, 0.75)


def test_a_mirrored_sample_is_still_true(sample):
    mirrored = sample.mirrored()
    assert [Box(*box) for box in mirrored.boxes] == list(regions(mirrored.labels()).values())
    x, y, _ = mirrored.keypoints[0, 7].astype(int)
    assert mirrored.labels()[y, x] == 1 and mirrored.keypoints[0, 5, 0] > mirrored.keypoints[0, 6, 0]


def test_ten_of_the_eighteen_parts_are_joints_and_come_back_as_keypoints(sample):
    pose = sample.keypoints[0] * [1, 1, 0.5]
    pose[9, 2] = 0.4
    parts, hidden = parts_of(pose)
    assert len(PARTS) == len(parts) == 18
    assert parts[PARTS.index("left near forearm")] == pytest.approx((2 * pose[7, :2] + pose[9, :2]) / 3)
    back = pose_of(parts, hidden, 100)
    assert back[5:13, :2] == pytest.approx(pose[5:13, :2]) and back[9, 2] < 0.5 and not back[13:, 2].any()


def test_hidden_parts_get_mixtures_of_their_own():
    rng = np.random.default_rng(0)
    moves, hidden = rng.normal(size=(100, 18, 2)), np.arange(100)[:, None] < np.where(np.arange(18) < 9, 20, 0)
    centres = learn_mixtures(moves, hidden, rng)
    assert np.isfinite(centres[:, :, 0]).sum(axis=1).tolist() == [MIXTURES] * 9 + [SEEN_MIXTURES] * 9
    assert (mixtures_of(moves[0], hidden[0], centres) >= SEEN_MIXTURES).tolist() == hidden[0].tolist()


def test_paths_cross_bridge_a_gap_smooth_a_jolt_and_drop_a_glance():
    def walker(frame, start, pace, size):
        x = start + pace * frame + 25 * (frame == 6 and pace > 0)
        return Detection(frame, Box(x - size // 2, 20, x + size // 2, 3 * size), 0.99, Torso(x, 60, size))

    near = [walker(frame, 100, 8, 90) for frame in range(0, 31, 2)]
    far = [walker(frame, 340, -8, 60) for frame in range(0, 31, 2) if not 10 < frame < 20]
    footage = Footage(dict.fromkeys(range(31), np.zeros((300, 600, 3), np.uint8)))
    paths = find_paths([*near, *far, walker(8, 540, 0, 70)], footage, 0.9)
    assert [[path[frame].torso.x for frame in (6, 15, 28)] for path in paths] == [
        pytest.approx([148, 220, 324], abs=9),
        pytest.approx([292, 220, 116], abs=3),
    ]
    assert [path[15].is_detected for path in paths] == [True, False]


@pytest.mark.parametrize("length", [0, 100, 5000])
def test_a_damaged_model_is_refused(tmp_path, length):
    whole = (weights.resolve("classic").folder() / weights.CLASSIC_FILE).read_bytes()
    (tmp_path / weights.CLASSIC_FILE).write_bytes(whole[:length])
    with pytest.raises(InputError, match="is damaged"):
        ClassicModels.load(tmp_path)
