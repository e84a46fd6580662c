"""Clicked and painted regions, which the real segmenter outlines and follows."""

import cv2
import numpy as np
import pytest

import stereoroto
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.matte import Matte
from stereoroto.core.fixes.masks import keyframe, logits_of
from stereoroto.core.fixes.painted_file import read_painting
from stereoroto.core.fixes.painting import with_painting
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.stages import correct
from stereoroto.core.review.builder import FixBuilder
from tests.helpers.forms import window, write_exr
from tests.helpers.stores import GREEN, RED, SIZE, fix, iou, make_store, retrack, truth

FRAMES = 8


def tracked_by(found, folder, form="png", sweeps=0):
    """One shot of two batches."""
    film = make_store(folder, form, shots=[("a", FRAMES)], found=found, batch=4, sweeps=sweeps)
    return film, film["a"]


def click(film, kind, person, frame, eye, **clicks):
    shot, segmenter = film["a"], Recipe.of(film.store, film.store.root.shots[0]).methods.tracker.segmenter
    return fix(film, shot, *FixBuilder(shot).click(segmenter, kind, person, frame, eye, **clicks))


def worst_iou(shot, identity, people):
    """Over every frame of both eyes."""
    pictures = [(frame, eye) for frame in shot.frames for eye in shot.film.eyes]
    active = shot.film.active.slices
    return min(iou(shot.labels(*one)[active] == identity, np.isin(truth(*one), people)) for one in pictures)


def only_red(frame, labels):
    return {1: labels == RED}


@pytest.mark.parametrize(("form", "eye", "point"), [("png", "right", (198, 90)), ("letterbox", "left", (203, 114))])
def test_one_click_brings_a_missed_person_to_every_frame_of_both_eyes(form, eye, point, tmp_path):
    film, _ = tracked_by(only_red, tmp_path, form)
    shot = click(film, "add", None, 1, eye, inside=[point])
    assert shot.ids == [1, 2]
    assert worst_iou(shot, 2, GREEN) > 0.85
    assert worst_iou(shot, 1, RED) > 0.9


def test_a_missed_person_is_not_doubled_when_a_rerun_finds_them_on_some_frames_or_all(tmp_path):
    film, _ = tracked_by(only_red, tmp_path)
    click(film, "add", None, 0, "left", box=(184, 26, 228, 126))
    for first in (0, 4):
        retrack(film, lambda frame, labels, first=first: {1: (labels == GREEN) & (frame >= first), 2: labels == RED})
        assert film["a"].ids == [1, 2]
        assert worst_iou(film["a"], 1, GREEN) > 0.85


def test_an_added_region_spreads_and_is_taken_from_whoever_had_it(tmp_path):
    film, _ = tracked_by(lambda frame, labels: {1: labels == RED, 2: labels == GREEN}, tmp_path)
    shot = click(film, "add", RED, 6, "left", box=(166, 26, 210, 126))
    assert worst_iou(shot, RED, [RED, GREEN]) > 0.85


def test_an_addition_goes_on_when_its_region_spreads_over_its_owner_and_is_doubted_where_it_is_lost(
    tmp_path, monkeypatch
):
    """Red lacks a head. The follower first takes all of red for it, and then a speck of the wall."""
    head, speck = np.arange(SIZE[1])[:, None] < 52, np.pad(np.ones((9, 9), bool), ((5, 130), (120, 127)))

    def follow(segmenter, footage, frame, mask, settings):
        return {at: keyframe(logits_of(truth(at) == RED if at < lost_from else speck)) for at in footage.frames}

    monkeypatch.setattr(correct, "follow", follow)
    for lost_from, stops in ((FRAMES, []), (3, [True])):
        film, _ = tracked_by(lambda frame, labels: {1: (labels == RED) & ~head}, tmp_path / str(lost_from))
        shot = click(film, "add", 1, 0, "left", box=(37, 27, 63, 52))
        assert all(shot.labels(frame)[head & (truth(frame) == RED)].mean() > 0.85 for frame in range(lost_from))
        assert [one.first <= 2 <= one.last for one in shot.doubts if one.reason == "stopped fix"] == stops


def test_what_is_removed_and_added_back_is_back_on_every_frame(tmp_path, monkeypatch):
    film, _ = tracked_by(only_red, tmp_path)
    assert worst_iou(click(film, "remove", 1, 1, "left", box=(40, 27, 66, 52)), 1, RED) < 0.9
    follow = correct.follow
    calls = iter([follow, follow])  # The removal's two batches. After those, the follower would find nothing.
    monkeypatch.setattr(correct, "follow", lambda *given: next(calls, lambda *_: {})(*given))
    shot = click(film, "add", 1, 1, "left", box=(40, 27, 66, 52))
    assert worst_iou(shot, 1, RED) > 0.9 and "stopped fix" not in {one.reason for one in shot.doubts}


def test_a_prop_has_its_name_a_matte_and_splines_but_no_pose_and_leaves_its_holder(tmp_path):
    film, _ = tracked_by(lambda frame, labels: {1: labels > 0}, tmp_path)
    click(film, "add", None, 1, "left", box=(181, 26, 225, 126), prop="sword")
    shot = stereoroto.open(film.store.location)["a"]
    assert shot.names == {1: "person1", 2: "sword"} and shot.classes[2] != "person"
    assert worst_iou(shot, 2, GREEN) > 0.85 and worst_iou(shot, 1, RED) > 0.85
    assert not np.nan_to_num(shot.poses(2)).any() and shot.poses(1)[..., 2].all()
    assert [shape.part for shape in shot.shapes("sword")] == ["whole"]


def test_a_removed_region_goes_from_every_frame_of_both_eyes(tmp_path):
    def with_a_passenger(frame, labels):
        return {1: (labels == RED) | ((labels == GREEN) & (np.arange(len(labels))[:, None] < 90))}

    film, shot = tracked_by(with_a_passenger, tmp_path)
    assert worst_iou(shot, 1, RED) < 0.7
    assert worst_iou(click(film, "remove", 1, 2, "left", inside=[(200, 75)]), 1, RED) > 0.9


@pytest.mark.parametrize("eye", ["left", "right"])
def test_a_painted_frame_is_that_matte_and_mends_the_others(eye, tmp_path):
    def headless(frame, labels):
        return {1: labels == RED, 2: (labels == GREEN) & (np.arange(len(labels))[:, None] > 80)}

    film, shot = tracked_by(headless, tmp_path, sweeps=4)
    painted = cv2.GaussianBlur(255 * (truth(3, eye) == GREEN).astype(np.uint8), (0, 0), 1.5)
    painted[5:9, 100:140] = 77  # Smoke, which no label could hold.
    shot = fix(film, shot, *FixBuilder(shot).paint(GREEN, 3, eye, painted))
    np.testing.assert_array_equal(shot.matte(3, eye).alpha(GREEN), painted)
    assert worst_iou(shot, GREEN, GREEN) > 0.85

    retrack(film, lambda frame, labels: {1: headless(frame, labels)[2], 2: labels == RED})
    np.testing.assert_array_equal(film["a"].matte(3, eye).alpha(1), painted)


def test_an_empty_painting_takes_a_person_off_one_frame_and_goes_with_them_in_a_swap(tmp_path):
    film, shot = tracked_by(lambda frame, labels: {1: labels == RED, 2: labels == GREEN}, tmp_path)
    shot = fix(film, shot, *FixBuilder(shot).paint(GREEN, 5, "left", np.zeros(SIZE[::-1], np.uint8)))
    assert shot.track(GREEN)["frame"].tolist() == [0, 1, 2, 3, 4, 6, 7]
    shot = fix(film, shot, FixBuilder(shot).swap(RED, GREEN, 2))
    assert (shot.alpha(5, 1).max(), shot.alpha(5, 2).max()) == (0, 1)


def test_clicks_that_would_change_nothing_are_refused(tmp_path):
    film, _ = tracked_by(only_red, tmp_path)
    refusals = {
        "person1, who has a matte already": ("add", None, "left", {"inside": [(50, 90)]}),
        "nothing there to remove": ("remove", 1, "left", {"box": (184, 26, 228, 126)}),
        "outside the picture, which is 256×144": ("add", 1, "left", {"inside": [(256, 10)]}),
        "too small": ("add", 1, "left", {"box": (5, 5, 6, 90)}),
        "points on the region, or a box": ("add", 1, "left", {}),
        "has no middle eye": ("add", 1, "middle", {"inside": [(5, 5)]}),
    }
    for sentence, (kind, person, eye, clicks) in refusals.items():
        with pytest.raises(InputError, match=sentence):
            click(film, kind, person, 0, eye, **clicks)


def test_a_painting_leaves_every_pixel_whole_and_other_people_alone():
    random = np.random.default_rng(0)
    owner = random.integers(0, 4, 5000).astype(np.uint16)
    share = random.choice([0, 0, 1, 60, 127], 5000).astype(np.uint8)
    matte = Matte(owner, ((owner + random.integers(1, 4, 5000)) % 4 * (share > 0)).astype(np.uint16), share)
    alpha = random.choice([0, 0, 1, 127, 128, 254, 255], 5000).astype(np.uint8)
    painted = with_painting(matte, 2, alpha)
    np.testing.assert_array_equal(painted.alpha(2), alpha)
    assert (sum(painted.alpha(person).astype(int) for person in range(4)) == 255).all()
    assert painted.share.max() <= 127
    untouched = (alpha == 0) & (matte.alpha(2) == 0)
    np.testing.assert_array_equal(painted.alpha(1)[untouched], matte.alpha(1)[untouched])


def test_paintings_are_read_from_whichever_channel_has_the_matte(tmp_path):
    matte = np.zeros((6, 8), np.uint8)
    matte[2:4, 3:7] = [255, 128, 7, 255]
    full, nothing = np.full_like(matte, 255), np.zeros_like(matte)
    pictures = {
        "grey.png": matte,
        "deep.tif": matte * np.uint16(257),
        "red.png": np.dstack([nothing, nothing, matte]),
        "alpha.png": np.dstack([full, full, full, matte]),
        "opaque.png": np.dstack([matte, matte, matte, full]),
    }
    for name, picture in pictures.items():
        cv2.imwrite(str(tmp_path / name), picture)
    windows = {"displayWindow": window(0, 0, 8, 6), "dataWindow": window(3, 2, 4, 2)}
    write_exr(tmp_path / "nuke.exr", {"A": (matte[2:4, 3:7] / 255).astype(np.float16)}, **windows)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_painting(path.name, path.read_bytes(), (8, 6)), matte)
        with pytest.raises(InputError, match="is 8×6, and the film is 9×6"):
            read_painting(path.name, path.read_bytes(), (9, 6))
        for length in (0, 30, path.stat().st_size - 20):
            with pytest.raises(InputError, match="cut off"):
                read_painting(path.name, path.read_bytes()[:length], (8, 6))
