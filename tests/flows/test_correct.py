"""`stereoroto correct`, with the real models on a rendered clip."""

import sys

import cloudpickle
import cv2
import numpy as np
import pytest
from distributed import Client

import stereoroto
from stereoroto.core.base.geometry import Box
from stereoroto.core.media.clip_folder import Clip
from tests.helpers.scenes import TESTS
from tests.helpers.stores import iou

TRUTH = Clip(TESTS / "clips/twins")
MISSED = 2


def _overlook(boxes):
    """In a worker: take the detections on these boxes, by frame, away. With none, give the detector back."""
    from stereoroto.core.backends.neural import backend
    from stereoroto.core.backends.neural.detector import detect

    backend.detect = lambda *given, **named: [
        one for one in detect(*given, **named) if not boxes or one.box.iou(boxes[one.frame]) < 0.5
    ]


@pytest.fixture
def overlooked(scheduler):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with Client(scheduler, set_as_default=False) as client:
        masks = ((TRUTH.picture("labels_left", frame) == MISSED).astype(np.uint8) for frame in range(5))
        client.run(_overlook, [Box.around(cv2.resize(mask, (640, 360))) for mask in masks])
        yield
        client.run(_overlook, None)


def ious(store, name):
    shot = stereoroto.open(store)["sh0010"]
    return [
        np.mean(
            [
                iou(shot.labels(f, eye) == shot.id_of(name), TRUTH.picture(f"labels_{eye}", f) == MISSED)
                for f in shot.frames
            ]
        )
        for eye in ("left", "right")
    ]


def test_one_click_brings_back_a_missed_person_who_outlasts_a_rerun(twins, scheduler, overlooked, command, tmp_path):
    def run(**detect):
        settings = stereoroto.Settings(quality="draft", detect=detect, track={"pixels": 200**2})
        return stereoroto.run(*twins.footage(), store=store, settings=settings, scheduler=scheduler).shots[0].people

    store, chest = tmp_path / "store", np.array(TRUTH.people[3, MISSED]["keypoints"])[[5, 6, 11, 12], :2].mean(axis=0)
    assert run() == 1
    correct = "correct", "--scheduler", scheduler, store
    assert command(*correct, "add", "--frame", 3, "--at", "{},{}".format(*chest)).status == 0
    assert command(*correct, "name", 2, "Zoë").status == 0
    assert min(ious(store, "Zoë")) > 0.85
    assert run(every=4) == 2 and min(ious(store, "Zoë")) > 0.85


def test_a_painted_frame_is_that_matte_until_it_is_undone(store, scheduler, command, tmp_path):
    before = stereoroto.open(store)["one"].alpha(1006, 1)
    painted = np.rint(255 * cv2.GaussianBlur(np.roll(before, 3, axis=1), (0, 0), 2)).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "painted.png"), painted)
    correct = "correct", "--scheduler", scheduler, store
    assert command(*correct, "paint", tmp_path / "painted.png", "--frame", 1006, "--person", 1).status == 0
    assert np.array_equal(np.rint(255 * stereoroto.open(store)["one"].alpha(1006, 1)), painted)

    assert command(*correct, "undo").status == 0
    assert np.array_equal(stereoroto.open(store)["one"].alpha(1006, 1), before)
    assert "fix 1: paint person1 on frame 1006, left eye (undone)" in command(*correct, "list").out
