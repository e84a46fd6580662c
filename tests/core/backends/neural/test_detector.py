import json

import numpy as np
import pytest

from stereoroto.core.backends.neural.detector import detect, merge_scales, score_range
from stereoroto.core.base.detection import Detection
from stereoroto.core.base.geometry import Box
from stereoroto.core.models.network import Network
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings

PICTURE = np.zeros((540, 960, 3), np.uint8)


def network(score_at):
    """A detector with one box in the middle of whatever it is shown. Its score and size depend on the width shown."""

    def answer(pixels):
        score, size = score_at(pixels.shape[2], pixels.shape[1])
        return [np.array([[score, 0, 0]]), np.array([[0.5, 0.5, *size]])]

    return Network(lambda calls: [answer(*inputs) for inputs in calls], "none")


def test_someone_whom_only_a_small_picture_shows_is_found():
    (found,) = detect(network(lambda width, _: (0.95 if width < 300 else 0, (0.5, 0.9))), PICTURE, 0, DetectSettings())
    assert found.score == pytest.approx(0.95) and found.box == Box(240, 27, 720, 513)


@pytest.mark.parametrize(("closer", "is_sure"), [(0.97, True), (0, False)])
def test_a_small_box_is_sure_only_if_a_closer_look_agrees(closer, is_sure):
    def scores(width, height):
        return (0.95, (0.05, 0.2)) if width > height else (closer, (0.5, 0.67))

    found = detect(network(scores), PICTURE, 0, DetectSettings())
    assert any(one.score >= TrackSettings().threshold for one in found) == is_sure


def test_two_scales_give_each_person_once_with_the_finer_box():
    fine, other = Detection(0, Box(0, 0, 100, 300), 0.9), Detection(0, Box(400, 0, 500, 300), 0.6)
    merged = merge_scales([fine], [Detection(0, Box(5, 0, 110, 290), 0.98), other])
    assert merged == [Detection(0, fine.box, 0.98), other]


@pytest.mark.parametrize(
    ("kind", "clear"), [("detr", 0.999), ("rt_detr", 0.96), ("conditional_detr", 0.83), ("deformable_detr", 0.8)]
)
def test_each_kind_of_model_is_sure_of_a_clear_photograph_and_not_of_its_noise(tmp_path, kind, clear):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
    noise, person = score_range(tmp_path).as_detr(np.array([0.15, clear]))
    assert noise < 0.3 and person > 0.99
