"""The real models, through torch as on CUDA, beside OpenVINO."""

import pytest

from stereoroto.core.errors import InputError
from stereoroto.core.geometry import Box
from stereoroto.core.people import eight_bits, weights
from stereoroto.core.people.detector import DetectSettings, detect, spaced
from stereoroto.core.people.runtime import Runtime, load_networks, torch_networks
from stereoroto.core.people.segmenter import Segmenter
from tests.core.media.scenes import twins

EXACT = Runtime(device="cpu", precision="float32")


def engines(kind, source):
    model = weights.resolve(source)
    return load_networks(kind, model, EXACT), torch_networks(kind, model.folder(), "cpu", EXACT)


def test_both_engines_find_the_same_two_people():
    picture, settings = twins((640, 360))[0][0], DetectSettings(pixels=640 * 352)
    found = (detect(networks["detect"], picture, 0, settings) for networks in engines("detector", weights.DETR))
    first, second = (sorted(one.box for one in people if one.score > 0.9) for people in found)
    assert len(first) == 2 and all(a.iou(b) > 0.97 for a, b in zip(first, second, strict=True))


def test_both_engines_outline_and_recall_a_person_alike():
    pictures, box, masks = twins((640, 360), 2, 1)[0], Box(0, 0, 640, 360), []
    detector = load_networks("detector", weights.resolve(weights.DETR), EXACT)["detect"]
    person = max(detect(detector, pictures[0], 0, DetectSettings(pixels=320 * 192)), key=lambda one: one.score).box
    for segmenter in map(Segmenter, engines("segmenter", weights.SAM)):
        views = [segmenter.view(picture, person.grown(40) & box, pixels=80_000) for picture in pictures[:2]]
        first = segmenter.prompt(views[0], person)
        later = segmenter.recall(views[1], person.centre, segmenter.memorise(first, person.centre), [])
        assert first.mask.extent.iou(person) > 0.8 and later.present and 0.3 < later.mask.iou(first.mask) < 0.98
        masks.append(later.mask)
    assert masks[0].iou(masks[1]) > 0.99


def test_eight_bit_weights_draw_nearly_the_same_outline(monkeypatch):
    monkeypatch.setattr(eight_bits, "pays", lambda: True)
    picture, person, model = twins((640, 360))[0][0], Box(124, 124, 225, 303), weights.resolve(weights.SAM)
    segmenters = [Segmenter(load_networks("segmenter", model, runtime)) for runtime in (EXACT, Runtime(device="cpu"))]
    exact, rounded = (one.prompt(one.view(picture, person.grown(40), pixels=80_000), person) for one in segmenters)
    assert exact.mask.iou(rounded.mask) > 0.95 and (exact.coarse != rounded.coarse).any()


def test_a_model_of_the_wrong_kind_is_refused():
    with pytest.raises(InputError, match="cannot be loaded as a segmenter"):
        torch_networks("segmenter", weights.resolve(weights.DETR).folder(), "cpu", EXACT)


def test_keyframes_take_in_both_ends():
    assert (spaced(range(3, 14), 4), spaced(range(5, 6), 4)) == ([3, 7, 11, 13], [5])
