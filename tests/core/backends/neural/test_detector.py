import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stereoroto.core.backends.neural.classes import Classes
from stereoroto.core.backends.neural.detector import detect, merge_scales, tiles_of, without_pairs
from stereoroto.core.backends.neural.pictures import lifted
from stereoroto.core.base.detection import Detection
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box
from stereoroto.core.models.network import Network
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings

PICTURE = np.zeros((540, 960, 3), np.uint8)
CLASSES = Classes(("person", "backpack", "horse"))


def network(score_at):
    """A detector with one box in the middle of whatever it is shown. Its score and size depend on the width shown."""

    def answer(pixels):
        score, size = score_at(pixels.shape[2], pixels.shape[1])
        return [np.array([[[score, 0, 0]]]), np.array([[[0.5, 0.5, *size]]])]

    return Network(lambda calls: [answer(*inputs) for inputs in calls], "none")


def test_someone_whom_only_a_small_picture_shows_is_found():
    (found,) = detect(
        network(lambda width, _: (0.95 if width < 300 else 0, (0.5, 0.9))), {0: PICTURE}, DetectSettings(), CLASSES
    )
    assert found.score == pytest.approx(0.95) and found.box == Box(240, 27, 720, 513)


@pytest.mark.parametrize(("closer", "is_sure"), [(0.97, True), (0, False)])
def test_a_small_box_is_sure_only_if_a_closer_look_agrees(closer, is_sure):
    def scores(width, height):
        return (0.95, (0.05, 0.2)) if width > height else (closer, (0.5, 0.67))

    found = detect(network(scores), {0: PICTURE}, DetectSettings(), CLASSES)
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
    noise, person = Classes.of(tmp_path).scale.as_detr(np.array([0.15, clear]))
    assert noise < 0.3 and person > 0.99


def test_a_box_around_two_people_gives_way_to_theirs():
    both, first, second = Box(0, 0, 100, 80), Box(0, 10, 45, 80), Box(40, 0, 100, 80)
    kept = without_pairs([Detection(0, both, 1), Detection(0, first, 0.81), Detection(0, second, 1)])
    assert [(one.box, one.score) for one in kept] == [(first, pytest.approx(0.9)), (second, 1)]


@pytest.mark.parametrize(
    ("first", "second", "score"),
    [(Box(0, 0, 100, 38), Box(0, 42, 100, 80), 1), (Box(0, 0, 45, 80), Box(40, 0, 100, 80), 0.5)],
    ids=["a torso and legs", "two faint guesses"],
)
def test_a_persons_box_does_not_give_way_to_its_parts(first, second, score):
    found = [Detection(0, Box(0, 0, 100, 80), 1), Detection(0, first, score), Detection(0, second, score)]
    assert without_pairs(found) == found


def test_a_dark_picture_is_lifted_and_a_bright_one_is_left():
    ramp = np.tile(np.arange(201, dtype=np.uint8)[:, None], (8, 1, 3))
    assert np.array_equal(lifted(ramp), ramp)
    assert np.abs(lifted(ramp // 2).astype(int) - ramp).max() <= 1
    assert lifted(ramp // 20).max() == 40 and not lifted(0 * ramp).any()


def test_a_class_that_is_asked_for_is_a_thing_and_no_longer_something_that_people_carry():
    boxes = np.array([[0.5, 0.5, 0.5, 0.9], [0.4, 0.4, 0.2, 0.2], [0.2, 0.5, 0.3, 0.5]])
    everything = Network(lambda calls: [[0.999 * np.eye(3)[None], boxes[None]] for _ in calls], "none")

    def found(find):
        return {(one.kind, one.label) for one in detect(everything, {0: PICTURE}, DetectSettings(find=find), CLASSES)}

    assert found("person") == {("person", "person"), ("worn", "person")}
    assert found(" Backpack,person") == {("person", "person"), ("thing", "backpack")}
    assert found(["horse"]) == {("thing", "horse")}
    with pytest.raises(InputError, match="no class called horses; perhaps horse"):
        CLASSES.check(["person", "horses"])


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 830), st.integers(0, 408))
def test_anyone_up_to_a_quarter_of_the_height_is_whole_in_one_tile(x, y):
    person = Box(x, y, x + 130, y + 132)
    assert any(tile & person == person for tile in tiles_of(Box.of(PICTURE)))
