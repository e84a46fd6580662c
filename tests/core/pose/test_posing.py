import cv2
import numpy as np
import pytest
import torch
from transformers import VitPoseBackboneConfig, VitPoseConfig, VitPoseForPoseEstimation

from stereoroto.core.backends.neural.keypoints import HeatMaps, _is_lost, load_keypoint_model
from stereoroto.core.base.footage import Footage, Frame
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.models.runtime import Runtime, load_networks
from stereoroto.core.models.torch_engine import build_graphs, torch_networks
from stereoroto.core.models.weights import resolve
from stereoroto.core.pose.estimation import PoseSettings, estimate_poses
from stereoroto.core.pose.steadying import steady_poses
from stereoroto.core.pose.subject import Estimate, Subject
from tests.helpers.scenes import twins, twins_truth

PERSON = Box(100, 40, 190, 260)


def subject(picture):
    return Subject.cut_out(Frame(picture), Patch(PERSON, np.ones((PERSON.height, PERSON.width))))


def test_a_steady_path_drops_noise_a_wild_guess_and_a_mistaken_side():
    rng, frames = np.random.default_rng(0), np.arange(30)
    truth = np.ones((30, 17, 3), np.float32)
    truth[..., :2] = rng.uniform(0, 200, (17, 2)) + 3 * frames[:, None, None]
    seen = truth + rng.normal(0, 1.5, truth.shape) * [1, 1, 0]
    seen[10, 9, :2] += 80
    seen[20] = seen[20, MIRRORED]
    known = frames != 15
    steady = steady_poses(frames, frames[known], seen[known], np.ones(29))
    assert np.abs(steady - truth)[..., :2].max() < 4
    assert np.abs(steady - truth)[..., :2].mean() < 0.8


def test_a_heat_maps_peak_is_taken_back_to_its_place_in_the_frame():
    def redness(pictures):
        heat = cv2.resize((pictures[0, ..., 0] > 240).astype(np.float32), (48, 64), interpolation=cv2.INTER_AREA)
        return [np.stack([heat] * 17)[None]]

    picture = cv2.circle(np.zeros((300, 400, 3), np.uint8), (160, 90), 7, (255, 0, 0), cv2.FILLED)
    for opinion in HeatMaps(redness).estimate(subject(picture), None, mirror=True):
        assert opinion.pose[0, :2] == pytest.approx([160, 90], abs=2)


def test_a_vitpose_folder_gives_the_same_heat_through_openvino_as_through_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    torch.manual_seed(0)
    backbone = VitPoseBackboneConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, out_indices=[1])
    VitPoseForPoseEstimation(VitPoseConfig(backbone_config=backbone, num_labels=17)).save_pretrained(tmp_path / "tiny")
    weights, exact = resolve(str(tmp_path / "tiny")), Runtime(device="cpu", precision="float32")
    picture = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)

    engines = (
        load_networks("pose", weights, exact),
        torch_networks(build_graphs("pose", weights.folder()), "cpu", "float32"),
    )
    (converted,), (original,) = (networks["heat"](picture[None, :256, :192]) for networks in engines)
    assert converted.shape == (1, 17, 64, 48) and original.std() > 0
    assert np.abs(converted - original).max() < 0.01 * original.std()
    (opinion,) = load_keypoint_model(weights, exact).estimate(subject(picture), None, mirror=False)
    assert opinion.pose.shape == (17, 3) and np.abs(opinion.pose[:, :2] - PERSON.centre).max() < PERSON.height


@pytest.mark.parametrize("person", [1, 2])
def test_in_a_close_up_the_face_is_found_and_no_hips_are_put_on_it(person):
    labels, poses = twins_truth(0, (960, 540))
    nose, neck = poses[person][0, :2], poses[person][5:7, :2].mean(axis=0)
    head = np.linalg.norm(nose - neck)
    window = Box(0, 0, 1, 1).moved(*nose).grown(1.3 * head)
    picture = cv2.resize(twins((960, 540), 1)[0][0][window.slices], (540, 540), interpolation=cv2.INTER_CUBIC)
    mask = cv2.resize((labels[window.slices] == person).view(np.uint8), (540, 540), interpolation=cv2.INTER_NEAREST)
    model = load_keypoint_model(resolve("blazepose"), Runtime())
    pose = model.estimate(Subject.cut_out(Frame(picture), Patch(Box.of(mask), mask)), None, mirror=False)[0].pose
    assert np.linalg.norm(pose[0, :2] - 270) < 90 and (pose[11:13, 1] > 540).all()


def test_of_a_crowd_only_the_six_largest_are_posed_on_every_frame():
    class Still:
        def estimate(self, subject, last, *, mirror):
            return [Estimate(np.zeros((17, 3)), 1)]

    footage = Footage(dict.fromkeys(range(13), np.zeros((100, 200, 3), np.uint8)))
    widths = {person: Patch(Box(0, 0, 10 + person, 60), np.ones((60, 10 + person), bool)) for person in range(1, 9)}
    masks = {person: dict.fromkeys(footage.frames, mask) for person, mask in widths.items()}
    samples = estimate_poses(Still, footage, masks, {}, PoseSettings())
    assert np.bincount([one.person for one in samples]).tolist() == [0, 3, 3, *[13] * 6]


@pytest.mark.parametrize(
    ("last", "age", "fit", "is_lost"),
    [(0.9, 0, 0.7, True), (0.9, 0, 0.85, False), (0.6, 0, 0.4, False), (0.6, 3, 0.4, True), (0.6, 12, 0.6, True)],
)
def test_a_search_that_found_nothing_good_is_not_made_again_at_once(last, age, fit, is_lost):
    pose = np.zeros((17, 3))
    assert _is_lost(Estimate(pose, fit), Estimate(pose, last, age=age)) == is_lost
