import json
from dataclasses import replace
from pathlib import Path

import pytest

from stereoroto.core.models.weights import resolve
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.settings import load_settings
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.store.format1 import basis_of

STORED = json.loads(Path(__file__).with_name("recipe-0.1.0.json").read_text())
RECIPE = Recipe.model_validate(STORED["recipe"], extra="ignore")
SHOT = basis_of("{start:07}-{stop:07}".format(**STORED["shot"]), STORED["recipe"]["footage"])


def first_stale(before, after):
    now = after.fingerprints(SHOT)
    return next((stage for stage, then in before.fingerprints(SHOT).items() if now[stage] != then), None)


def test_a_result_of_the_first_release_has_the_same_fingerprints_but_for_the_versions(monkeypatch):
    monkeypatch.setitem(STAGES, "disparity", replace(STAGES["disparity"], version=1))
    now, then = RECIPE.fingerprints(SHOT), STORED["fingerprints"]
    assert now["disparity"] == then["disparity"] and now["track"] != then["track"]


@pytest.mark.parametrize(
    ("changes", "with_networks", "with_masks"),
    [
        ({"parts": {"shape": "universal"}}, None, "track"),
        ({"parts": {"every": 3}}, None, "detect"),
        ({"detect": {"every": 3}}, "detect", None),
        ({"pose": {"mirror": False}}, "pose", "track"),
        ({"exemplar": {"limbs": 5}}, None, None),
    ],
)
def test_a_setting_makes_stale_only_what_uses_it(changes, with_networks, with_masks):
    networks = RECIPE.model_copy(update={"settings": load_settings()})
    masks = networks.model_copy(update={"segmenter": resolve("classic")})
    for recipe, stage in ((networks, with_networks), (masks, with_masks)):
        assert first_stale(recipe, recipe.model_copy(update={"settings": load_settings(None, changes)})) == stage
