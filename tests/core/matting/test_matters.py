"""What both matters must do, and what the edge network must do better."""

from functools import cache

import cv2
import numpy as np
import pytest
import torch
from transformers import VitDetConfig, VitMatteConfig, VitMatteForImageMatting, VitMatteImageProcessor

from stereoroto.core.backends.choice import choose_methods, pin_models
from stereoroto.core.base.errors import InputError
from stereoroto.core.evaluate.alpha import frame_errors
from stereoroto.core.matting.views import View
from stereoroto.core.pipeline.settings import load_settings
from tests.helpers.hair import Hair, helmet, over

HAIR, FRAME = Hair(seed=3, size=(640, 480), pace=0.006), 3


def matter_of(model="edges", **settings):
    return choose_methods(pin_models(load_settings(None, {"models": {"matte": str(model)}, "matte": settings}))).matter


@cache
def rendered(frame, eye):
    return HAIR.view(frame, eye)


def sad(matter, others=None):
    if others is None:
        others = [rendered(*place)[0] for place in matter.other_views(FRAME, 0, range(7), 2)]
    view, front = rendered(FRAME, 0)
    return frame_errors(front[..., 3], matter.matte(view, others, [1]).alpha(1) / np.float32(255))["sad"]


@pytest.mark.parametrize("model", ["edges", "classic"])
@pytest.mark.parametrize("seed", range(6))
def test_people_and_background_sum_to_one_at_any_size(model, seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 90, 2) if seed else np.array([1, 1])
    labels = cv2.resize(rng.integers(0, 4, (4, 5)).astype(np.uint16), size, interpolation=cv2.INTER_NEAREST)
    shape = (*np.rint(size[::-1] * rng.uniform(0.6, 4, 2)).astype(int), 3)
    own, other = (View.of(rng.integers(0, 256, shape, np.uint8), np.roll(labels, by, 1)) for by in (0, 9))
    matte = matter_of(model).matte(own, [other], rng.permutation([1, 2]).tolist())
    assert matte.owner.shape == shape[:2] and matte.share.max() <= 127
    assert (sum(matte.alpha(person).astype(int) for person in {0, *labels.ravel()}) == 255).all()


@pytest.mark.parametrize("model", ["edges", "classic"])
@pytest.mark.parametrize("person", [0, 7])
def test_a_picture_with_no_outline_is_all_one(model, person):
    view = View.of(rendered(FRAME, 0)[0].picture.source, np.full((240, 320), person, np.uint16))
    assert (matter_of(model).matte(view, [view], [person]).alpha(person) == 255).all()


@pytest.mark.parametrize(("model", "width", "most"), [("classic", 5, 0.7), ("edges", 5, 0.85), ("edges", 30, 0.4)])
def test_a_blurred_edge_is_found_at_the_plates_resolution(model, width, most):
    alpha = np.tile(((np.arange(160) - 79.2) / width + 0.5).clip(0, 1), (80, 1))
    plate = (alpha[..., None] * (220, 60, 40) + (1 - alpha[..., None]) * (20, 90, 200)).astype(np.uint8)
    view = View.of(plate, (cv2.resize(alpha, (80, 40), interpolation=cv2.INTER_AREA) > 0.5).astype(np.uint16))
    solved, plain = (matter_of(model, sweeps=n).matte(view, [], [1]).alpha(1) for n in (12, 0))
    assert np.abs(solved / 255 - alpha).sum() < most * np.abs(plain / 255 - alpha).sum()


def test_the_network_finds_hair_and_each_kind_of_view_helps():
    alone = sad(matter_of(other_eye=False, other_frames=0))
    assert alone < 0.75 * sad(matter_of("classic"))
    assert sad(matter_of(other_frames=0)) < 0.95 * alone
    assert sad(matter_of(other_eye=False)) < 0.95 * alone


def test_views_that_cannot_be_aligned_do_no_harm():
    own, other = rendered(FRAME, 0)[0], rendered(FRAME, 1)[0]
    noise = np.random.default_rng(0).integers(0, 256, own.picture.source.shape, np.uint8)
    upside_down = View.of(other.picture.source[::-1].copy(), other.labels[::-1].copy())
    for others in ([upside_down], [View.of(noise, own.labels)], [View.of(0 * noise, 0 * own.labels)], [own] * 3):
        assert sad(matter_of(), others) < 1.1 * sad(matter_of(), [])


def test_hair_over_another_person_stays_its_owners_and_opens_no_gap():
    behind = Hair(seed=4, size=HAIR.size, place=0.3, pace=-0.004)

    def two_shot(frame):
        front, back = rendered(frame, 0)[1], behind.front(frame)
        plate = HAIR.filmed(front, over(back, HAIR.behind(frame)), frame)
        labels = np.where(helmet(front[..., 3]), 1, 2 * helmet(back[..., 3])).astype(np.uint16)
        return View.of(plate, labels, frame), front[..., 3], back[..., 3]

    (own, front, back), others = two_shot(FRAME), [two_shot(frame)[0] for frame in (0, 6)]
    ours, classic = (matter_of(model).matte(own, others, [1, 2]) for model in ("edges", "classic"))
    solid = cv2.erode((back == 1).view(np.uint8), np.ones((15, 15))) > 0
    assert (ours.alpha(0)[solid] < 26).mean() > 0.995
    errors = [np.abs(matte.alpha(1) / 255 - front)[solid].sum() for matte in (ours, classic)]
    assert errors[0] < 0.9 * errors[1]


def test_the_views_are_the_same_whatever_the_batch_and_never_cross_a_cut():
    matter = matter_of()
    assert matter.other_views(50, 1, range(40, 60), 2) == [(50, 0), (47, 1), (53, 1)]
    assert matter.other_views(40, 0, range(40, 60), 2) == [(40, 1), (43, 0), (46, 0)]
    assert matter.other_views(50, 0, range(40, 60), 1) == [(47, 0), (53, 0), (44, 0)]
    assert matter.other_views(40, 0, range(40, 41), 1) == []


def test_a_vitmatte_mattes_the_edge_and_leaves_the_rest(tmp_path):
    torch.manual_seed(0)
    backbone = VitDetConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        num_channels=4,
        image_size=512,
        out_features=["stage1"],
    )
    config = VitMatteConfig(
        backbone_config=backbone, hidden_size=16, convstream_hidden_sizes=[4] * 3, fusion_hidden_sizes=[4] * 4
    )
    model = VitMatteForImageMatting(config)
    head = model.decoder.matting_head.matting_convs[-1]
    head.weight.data.zero_()
    head.bias.data.fill_(np.log(0.2 / 0.8))
    model.save_pretrained(tmp_path)
    VitMatteImageProcessor().save_pretrained(tmp_path)

    view, matter = rendered(FRAME, 0)[0], matter_of(tmp_path)
    matter.check()
    ours, theirs = (one.matte(view, [], [1]).alpha(1) for one in (matter_of(), matter))
    is_soft, is_far = (ours > 0) & (ours < 255), cv2.blur(ours, (31, 31)) == ours
    assert np.abs(theirs[is_soft].astype(int) - 51).max() <= 1
    assert (theirs == ours)[is_far & ~is_soft].mean() > 0.98


def test_a_model_of_another_kind_is_refused_by_name():
    with pytest.raises(InputError, match="cannot be loaded as a vitmatte"):
        matter_of(load_settings().models.detector).check()
