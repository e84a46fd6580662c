"""The real models, through torch as on CUDA, beside OpenVINO."""

import sys
from functools import cache

import cv2
import numpy as np
import pytest
import torch
from transformers import Sam2VideoModel

from stereoroto.core.backends.neural.classes import Classes
from stereoroto.core.backends.neural.detector import detect, score_cut_out
from stereoroto.core.backends.neural.sam import Sam
from stereoroto.core.base.detection import Detection
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.models import eight_bits, weights
from stereoroto.core.models.graphs.hiera import pyramid
from stereoroto.core.models.network import Network
from stereoroto.core.models.runtime import Runtime, load_networks
from stereoroto.core.models.torch_engine import build_graphs, torch_networks
from stereoroto.core.tracking import keyframes
from stereoroto.core.tracking.identity import unexplained
from stereoroto.core.tracking.segmenter import Query, View
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings
from stereoroto.core.tracking.sweeps import track_people
from tests.helpers.scenes import TESTS, twins

EXACT = Runtime(device="cpu", precision="float32")


@cache
def compiled(kind, source):
    return load_networks(kind, weights.resolve(source), EXACT)


def engines(kind, source):
    graphs = build_graphs(kind, weights.resolve(source).folder())
    return compiled(kind, source), torch_networks(graphs, "cpu", "float32")


def classes():
    return Classes.of(weights.resolve(weights.DETR).folder())


def test_both_engines_find_the_same_two_people():
    picture, settings = twins((640, 360))[0][0], DetectSettings(pixels=640 * 352)
    found = (
        detect(networks["detect"], {0: picture}, settings, classes()) for networks in engines("detector", weights.DETR)
    )
    first, second = (sorted(one.box for one in people if one.score > 0.9 and one.kind == "person") for people in found)
    assert len(first) == 2 and all(a.iou(b) > 0.97 for a, b in zip(first, second, strict=True))


def test_most_of_a_crowd_of_sixty_are_found_surely_and_once():
    crowd, settings = (
        np.tile(cv2.resize(twins((960, 540), 1)[0][0][:, 96:864], (160, 108)), (5, 6, 1)),
        DetectSettings(),
    )
    found = detect(compiled("detector", weights.DETR)["detect"], {0: crowd}, settings, classes())
    sure = [one.box for one in found if one.kind == "person" and one.score > 0.9]
    places = {(box.centre[0] // 80, box.centre[1] // 108) for box in sure}
    assert 50 <= len(places) >= len(sure) - 3


def test_whoever_is_past_the_limit_of_people_is_unexplained_and_the_surest_are_kept(monkeypatch):
    monkeypatch.setattr(keyframes, "MOST_PEOPLE", 1)
    footage, boxes = Footage({0: twins((960, 540), 1)[0][0]}), (Box(175, 105, 330, 440), near_twin(0).extent)
    found = [Detection(0, box, score) for box, score in zip(boxes, (0.95, 0.99), strict=True)]
    segmenter = Sam(compiled("segmenter", weights.SAM))
    (track,) = track_people(segmenter, footage, found, lambda *_: 0.5, TrackSettings())
    assert track[0].mask.iou(near_twin(0)) > 0.85
    assert unexplained(found, [track], footage.box, 0.9) == found[:1]


def near_twin(frame):
    labels = Clip(TESTS / "clips/twins").picture("labels_left", frame)
    return Patch(Box.of(labels), labels == 1)


def outlines(segmenter):
    """Of the nearer twin: from a box on the first frame, and from memory on the fifth."""
    person = near_twin(0).extent
    window = person.grown(60) & near_twin(0).box
    views = [segmenter.view(picture, window, pixels=100_000) for picture in twins((960, 540), 2)[0]]
    first = segmenter.prompt(views[0], person)
    place = near_twin(4).extent.centre
    (recalled,) = segmenter.recall([Query(views[1], place, segmenter.memorise([first], [person.centre]))])
    return first.mask, max(recalled, key=lambda one: one.quality).mask


def test_both_engines_and_eight_bit_weights_outline_and_recall_a_person_alike(monkeypatch):
    monkeypatch.setattr(eight_bits, "pays", lambda: True)
    rounded = load_networks("segmenter", weights.resolve(weights.SAM), Runtime(device="cpu"))
    exact, original, rough = (outlines(Sam(one)) for one in (*engines("segmenter", weights.SAM), rounded))
    for k, frame in enumerate((0, 4)):
        assert exact[k].iou(near_twin(frame)) > 0.88 and exact[k].iou(original[k]) > 0.99
        assert rough[k].iou(exact[k]) > 0.95 and (rough[k].values != exact[k].values).any()


FACE, WALL, FIGURE = Box(50, 22, 70, 44), Box(0, 0, 140, 140), Box(44, 20, 76, 120)


@pytest.mark.parametrize(
    ("candidates", "qualities"),
    [((FACE, FIGURE, FACE, WALL), (0.99, 0.4, 0.9, 0.9)), ((FACE, WALL, FACE, FIGURE), (1, 1, 1, 1))],
    ids=["a whole of which SAM is unsure", "a whole that takes in the wall"],
)
def test_a_box_gives_the_figure_in_it_and_not_a_part_or_the_wall_around_it(candidates, qualities):
    masks = [Patch(own, np.ones((own.height, own.width), np.float32)).over(WALL, -1) for own in candidates]
    prompt = Network(lambda calls: [[np.array([masks]), [qualities], np.zeros((1, 4, 256)), None]], "none")
    view = View(WALL, [np.zeros((1, 32, 140, 140))])
    assert Sam({"prompt": prompt}).prompt(view, Box(40, 20, 80, 120)).mask.extent == FIGURE


def test_a_view_that_is_cut_out_of_another_draws_the_person_in_the_same_place():
    segmenter, person = Sam(compiled("segmenter", weights.SAM)), near_twin(0)
    wide = segmenter.view(twins((960, 540), 1)[0][0], Box(101, 7, 900, 533), pixels=300_000)
    narrow = segmenter.narrowed(wide, person.extent.grown(25) & wide.window)
    assert narrow.window.area < wide.window.area / 2
    assert segmenter.prompt(narrow, person.extent).mask.iou(segmenter.prompt(wide, person.extent).mask) > 0.93


def test_the_scenery_between_two_people_is_not_taken_for_a_third():
    network, between = (
        compiled("detector", weights.DETR)["detect"],
        Box(350, 100, 630, 500),
    )
    assert score_cut_out(network, twins((960, 540), 1)[0][0], Patch(between, np.ones((400, 280))), classes()) < 0.3


def test_the_encoder_gives_the_features_of_transformers_own():
    folder = weights.resolve(weights.SAM).folder()
    encode, theirs = build_graphs("segmenter", folder)["encode"], Sam2VideoModel.from_pretrained(folder).vision_encoder
    pixels = torch.from_numpy(twins((288, 160), 1)[0][0]).permute(2, 0, 1)[None] / 128 - 1
    with torch.inference_mode():
        state = encode.backbone.patch_embed(pixels) + encode.backbone._get_pos_embed((40, 72))
        ours = pyramid(encode.backbone, encode.neck, state)[:3]
        for own, true in zip(ours, theirs(pixels).fpn_hidden_states, strict=True):
            torch.testing.assert_close(own, true, atol=1e-4, rtol=1e-4)


def test_a_model_is_loaded_without_the_library_that_fetches_kernels(monkeypatch):
    monkeypatch.setitem(sys.modules, "kernels", None)
    assert not build_graphs("detector", weights.resolve(weights.DETR).folder())["detect"].model.use_kernels


def test_embeddings_stay_with_torch():
    encode = torch_networks(build_graphs("segmenter", weights.resolve(weights.SAM).folder()), "cpu", "float32")[
        "encode"
    ]
    assert all(torch.is_tensor(level) for level in encode(np.zeros((1, 96, 96, 3))))


def test_a_model_of_the_wrong_kind_is_refused():
    with pytest.raises(InputError, match="cannot be loaded as a segmenter"):
        torch_networks(build_graphs("segmenter", weights.resolve(weights.DETR).folder()), "cpu", "float32")


def test_keyframes_take_in_both_ends():
    assert (spaced(range(3, 14), 4), spaced(range(5, 6), 4)) == ([3, 7, 11, 13], [5])
