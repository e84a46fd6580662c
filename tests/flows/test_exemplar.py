import json

import cv2
import numpy as np
import pytest

import stereoroto
from stereoroto.core.backends.exemplar.files import PerformerPicture, save_exemplar
from stereoroto.core.evaluate.poses import stick_hits
from stereoroto.core.models.cardboard import load_exemplar
from tests.core.backends.exemplar.puppet import RED, TEAL, drawn, joints, wall
from tests.helpers.films import film

POSES = {0: joints(120), 1: joints(126, arms=(1.1, 0.6)), 6: joints(150, size=84), 7: joints(156, size=86)}
"""The performer is gone for the frames between, which span the two batches."""


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """In stereo. A double in the same clothes but another shirt stands further back."""

    def eye(right):
        backdrop = drawn(joints(380 - 4 * right, size=60), TEAL, wall())[0]
        shifted = {frame: pose - (10 * right, 0, 0) for frame, pose in POSES.items()}
        pictures = (drawn(shifted[frame], RED, backdrop)[0] if frame in POSES else backdrop for frame in range(8))
        return list(pictures)

    return film(tmp_path_factory.mktemp("puppets"), [eye(0), eye(1)], {"sh1": 8}, pixels=128 * 128)


@pytest.fixture(scope="module")
def store(tmp_path_factory, scheduler, footage):
    folder = tmp_path_factory.mktemp("exemplar")
    save_exemplar(PerformerPicture(drawn(joints())[0], joints()), folder / "red.json")
    assert footage.run(folder / "store", scheduler, changes={"exemplar": {"file": str(folder / "red.json")}}).succeeded
    return folder / "store"


def test_the_performer_is_one_person_with_a_pose_and_a_matte_in_both_eyes(store):
    (shot,) = stereoroto.open(store)
    assert shot.ids == [1] and (shot.track(1)["frame"] - 1001).tolist() == list(POSES)
    for frame, pose in POSES.items():
        assert all(hit for _, hit in stick_hits(pose, shot.poses(1)[frame]))
        for eye, shift in (("left", 0), ("right", 10)):
            true, own = drawn(pose - (shift, 0, 0))[1], shot.labels(1001 + frame, eye) == 1
            assert (true & own).sum() / (true | own).sum() > 0.85


def test_it_is_reviewed_and_exported_like_any_track(command, store, tmp_path):
    assert command("export", store, "--format=coco", "--format=cryptomatte", "-o", tmp_path / "roto").status == 0
    documents = [json.loads(path.read_text()) for path in (tmp_path / "roto").glob("[!.]*/**/*left*.json")]
    assert [one["num_keypoints"] for document in documents for one in document["annotations"]] == [17] * 4
    assert command("review", store, "-o", tmp_path / "page").status == 0
    assert list((tmp_path / "page").rglob("*.mp4"))


def test_an_exemplar_from_a_store_or_a_picture_is_drawn_and_its_content_decides_a_rerun(
    command, scheduler, footage, store, tmp_path
):
    assert command("exemplar", "make", store, "--person=1", "--frame=1002", "-o", tmp_path / "again.json").status == 0
    assert load_exemplar(str(tmp_path / "again.json")).parts[5].colour == pytest.approx((40, 50, 140), abs=8)
    assert command("exemplar", "add", store, "--person=1", "--frame=1001", "-o", tmp_path / "again.json").status == 0
    assert len(load_exemplar(str(tmp_path / "again.json")).poses) == 2
    assert command("exemplar", "add", store, "--person=1", "--frame=1001", "-o", tmp_path / "no.json").status == 2
    assert (
        "not in view on frame 1004"
        in command("exemplar", "make", store, "--person=1", "--frame=1004", "-o", tmp_path / "no.json").err
    )

    cv2.imwrite(str(picture := tmp_path / "same.png"), drawn(joints())[0][..., ::-1])
    made = command("exemplar", "make", picture, "--joints", json.dumps(joints().tolist()), "-o", tmp_path / "same.json")
    assert made.status == 0 and np.array_equal(cv2.imread(str(picture))[..., ::-1], drawn(joints())[0])
    assert (cv2.imread(str(tmp_path / "same.cardboard.png"))[..., ::-1] == RED).all(axis=2).mean() > 0.02

    def forecast(name):
        return command(
            "run", *footage.arguments(store), "--exemplar", tmp_path / name, "--dry-run", "--scheduler", scheduler
        )

    assert "changed: exemplar" in forecast("again.json").out and "changed" not in forecast("same.json").out
    assert forecast("same.png").status == 2


def test_frames_at_the_work_limit_are_listed_as_doubts(scheduler, footage, store, tmp_path):
    changes = {"exemplar": {"file": str(store.parent / "red.json"), "work": 0}}
    footage.run(tmp_path, scheduler, changes=changes)
    (shot,) = stereoroto.open(tmp_path)
    doubts = [(doubt.first, doubt.last) for doubt in shot.doubts if doubt.reason == "low confidence"]
    assert doubts == [(1001, 1002), (1007, 1008)]
