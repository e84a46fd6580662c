"""Known answers for the parts around the edge network."""

import cv2
import numpy as np
import pytest
from safetensors.numpy import load_file
from skimage import data

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.alignment import align
from stereoroto.core.matting.features import FEATURES, Alignment, Prior, coded, describe, with_code
from stereoroto.core.matting.fields import signed_distance, spread
from stereoroto.core.matting.foreground import premultiplied
from stereoroto.core.matting.refining import pass_sizes, refine
from stereoroto.core.matting.training.__main__ import train
from stereoroto.core.matting.views import View
from stereoroto.core.models.network import Network
from stereoroto.core.models.weights import EDGES, EDGES_FILE, resolve
from tests.helpers.hair import Hair, over


def disc(person, background, gain=1.0):
    """A textured disc before a photograph, each moved by some (x, y)."""

    def moved(picture, by):
        return cv2.warpAffine(picture, np.array([[1, 0, by[0] - 40], [0, 1, by[1] - 40]], float), (400, 300))

    alpha = moved(cv2.circle(np.zeros((512, 512), np.float32), (240, 190), 80, 1, -1), person)
    plate = cv2.blendLinear(moved(data.astronaut(), person), moved(data.coffee(), background), alpha, 1 - alpha)
    return View.of(cv2.convertScaleAbs(plate, alpha=gain), (alpha > 0.5).astype(np.uint16)).everyone


@pytest.mark.parametrize("seed", range(4))
def test_both_motions_are_found_on_the_edge_itself_to_a_fraction_of_a_pixel(seed):
    person, background = np.random.default_rng(seed).uniform(-10, 10, (2, 2))
    own = disc((0, 0), (0, 0))
    found = align(own, disc(person, background, 0.9), np.abs(own.distance) < 64)
    on_edge = np.abs(cv2.resize(own.distance, found.person.shape[1::-1])) < 10
    for field, true in ((found.person, person), (found.background, background)):
        assert np.median(np.linalg.norm(field[on_edge] * (400, 300) - true, axis=1)) < 0.3
    assert found.exposure[0] == pytest.approx([1 / 0.9] * 3, abs=0.03)


def test_two_backgrounds_give_alpha_by_triangulation():
    background = np.random.default_rng(0).choice([0.0, 250.0], (32, 96, 3))
    code = coded(np.full((32, 96), -50, np.float32))

    def veiled(shift, alpha):
        return with_code((alpha * 90 + (1 - alpha) * np.roll(background, shift, 1)).astype(np.uint8), code)

    # A veil covers the middle third. In the other view the background lies 32 pixels to the right, behind it too.
    veil = np.where(np.arange(96) // 32 == 1, 0.3, 0)[:, None]
    still = np.zeros((1, 1, 2), np.float32)
    alignment = Alignment(still, still + np.float32([1 / 3, 0]), np.array([[1, 1, 1], [0, 0, 0]]))
    own = veiled(0, veil)
    features = describe(
        own, [(veiled(32, veil), alignment)], Prior.of(np.zeros((32, 96), np.float32), own), Box(32, 0, 64, 32)
    )
    differs = (background[:, 32:64] != background[:, :32]).any(axis=2)
    assert features.shape == (32, 32, FEATURES)
    assert features[..., 29][differs] == pytest.approx(0.7, abs=0.01)


def test_spreading_keeps_what_is_known_and_fills_the_rest_from_the_nearest():
    values, weights = np.zeros((20, 60, 1)), np.zeros((20, 60))
    values[:, 50:], weights[:, :10], weights[:, 50:] = 8, 1, 1
    filled = spread(values, weights)[10, :, 0]
    assert filled[:10] == pytest.approx(0, abs=0.1) and filled[50:] == pytest.approx(8, abs=0.1)
    assert (np.diff(filled) > -1e-4).all()


@pytest.mark.parametrize("corner", [(0, 0), (150, 130), (390, 10)])
def test_the_distance_from_an_outline_is_right_up_to_its_limit_wherever_the_mask_is(corner):
    box, frame = Box(0, 0, 10, 20).moved(*corner), Box(0, 0, 400, 300)
    beyond = np.maximum(box[:2] - frame.grid(), frame.grid() + 1 - box[2:]).clip(0)
    mask, true = ~beyond.any(axis=2), np.linalg.norm(beyond, axis=2)
    assert -signed_distance(mask)[~mask] == pytest.approx((true - 0.5).clip(max=99)[~mask], rel=0.06, abs=0.1)
    assert (signed_distance(mask)[mask] > 0).all() and (signed_distance(mask & False) == -99).all()


def test_the_passes_go_from_half_the_working_size_to_the_sources():
    assert pass_sizes((960, 540), (960, 540)) == [(480, 270), (960, 540)]
    assert pass_sizes((960, 540), (1920, 1080)) == [(480, 270), (1920, 1080)]
    assert pass_sizes((960, 540), (3840, 2160)) == [(480, 270), (1358, 764), (3840, 2160)]


def test_the_network_is_shown_little_more_than_where_it_expects_an_edge():
    shown = []

    def keep_the_prior(calls):
        shown.extend(features[0, ..., 0].size for (features,) in calls)
        priors = (features[..., 0] for (features,) in calls)
        return [[np.stack([0 * prior, 0.4 - np.abs(prior - 0.5) * 4], axis=1)] for prior in priors]

    labels = cv2.circle(np.zeros((540, 960), np.uint8), (480, 270), 200, 1, -1).astype(np.uint16)
    alpha = refine(Network(keep_the_prior, "none"), View.of(np.zeros((2160, 3840, 3), np.uint8), labels).everyone, [])
    assert alpha.sum() / 255 == pytest.approx(np.pi * 800**2, rel=0.01)
    assert sum(shown) < 0.2 * alpha.size


def test_the_foreground_has_lost_the_old_background_and_keeps_opaque_pixels():
    hair = Hair(seed=2)
    front = hair.front(0)
    plate, alpha = 8 * over(front, hair.behind(0)), front[..., 3].copy()
    found, is_soft = premultiplied(plate, alpha), (alpha > 0) & (alpha < 1)
    ours, plain = (np.abs(one - 8 * front[..., :3])[is_soft].mean() for one in (found, plate * alpha[..., None]))
    assert ours < 0.5 * plain
    assert np.array_equal(found[alpha == 1], plate[alpha == 1]) and not found[alpha == 0].any()
    assert np.isfinite(found).all() and found.min() >= 0


def test_training_is_seeded_and_makes_a_model_like_the_shipped_one(tmp_path):
    for folder in "ab":
        train(tmp_path / folder, steps=1)
    assert resolve(str(tmp_path / "a")).digest == resolve(str(tmp_path / "b")).digest
    shipped = resolve(EDGES).folder() / EDGES_FILE
    shapes = [
        {name: one.shape for name, one in load_file(path).items()} for path in (tmp_path / "a" / EDGES_FILE, shipped)
    ]
    assert shapes[0] == shapes[1] and shipped.stat().st_size < 4e6
