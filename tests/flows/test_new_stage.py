"""A stage is added to a copy of the package as CONTRIBUTING.md tells: with one new file and one line."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import stereoroto
from tests.helpers.farm import REPOSITORY, STEREOROTO, bare_environment
from tests.helpers.films import deserted

_STAGE = """
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.pipeline.stage import Cost, Stage


class BrightnessSettings(Frozen):
    gain: float = 1


def _compute(context, batch, pending):
    pending.notes["gain"] = context.settings.table(BrightnessSettings).gain
    pending.notes["frames"] = list(context.pictures(batch))


STAGE = Stage(
    name="brightness",
    version=3,
    compute=_compute,
    inputs=("cut",),
    settings=BrightnessSettings,
    presets={"draft": {"gain": 2}},
    cost=Cost(seconds=lambda film: 1000, size=lambda film: 10**6),
)
"""

_REPORT = """
import json, sys
from stereoroto.core.pipeline.forecast import forecast
from stereoroto.core.pipeline.settings import choices, load_settings
from stereoroto.core.pipeline.steps import STEPS
from tests.helpers.stores import empty_store

store = empty_store(sys.argv[2], sys.argv[1], None, load_settings(None, choices(None, "classic", None)))
(lacking,) = forecast(store, store.root.shots)
print(json.dumps({"steps": [step.stages for step in STEPS], **vars(lacking), "shot": None}))
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """Run a program that imports the changed copy, and give what it printed."""
    package = shutil.copytree(REPOSITORY / "stereoroto", tmp_path_factory.mktemp("copy") / "stereoroto")
    for part in ("core", "tasks", "flows"):
        shutil.copytree(REPOSITORY / part, package / part)
    (package / "core/pipeline/stages/brightness.py").write_text(_STAGE)
    listing = package / "core/pipeline/stages/__init__.py"
    listing.write_text(listing.read_text().replace('    "matte",\n', '    "matte",\n    "brightness",\n'))
    path = os.pathsep.join(map(str, (package.parent, REPOSITORY)))
    environment = bare_environment() | {"PYTHONPATH": path, "COLUMNS": "200"}

    def call(*command):
        ended = subprocess.run(command, env=environment, cwd=package.parent, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    return call


def test_the_steps_and_the_forecast_know_of_it(call, tmp_path):
    footage = deserted(tmp_path, sh1=4)
    report = json.loads(call(sys.executable, "-c", _REPORT, *footage.eyes, tmp_path / "store"))
    assert any({"matte", "brightness"} <= set(stages) for stages in report["steps"])
    assert report["frames"]["brightness"] == 4
    assert (report["seconds"], report["size"]) == pytest.approx((4 * 1000, 4 * 10**6), rel=0.01)


def test_a_run_computes_it_and_a_change_of_its_settings_makes_it_alone_stale(call, tmp_path):
    footage, store = deserted(tmp_path, sh1=4), tmp_path / "store"
    run = STEREOROTO, "run", *footage.arguments(store), "--models=classic", "--workers=1"
    call(*run)
    (shot,) = stereoroto.open(store)
    notes = shot.outputs["brightness"].notes(range(4))
    assert (notes["gain"], notes["frames"], shot.result.versions["brightness"]) == (2, [0, 1, 2, 3], 3)
    (status,) = json.loads(call(STEREOROTO, "status", store, "--json"))["shots"]
    assert status["state"] == "done" and "brightness" in status["seconds"]

    footage.config.write_text(footage.config.read_text() + "[brightness]\ngain = 5\n")
    said = call(*run, "--dry-run")
    assert "changed: brightness settings" in said and not re.search(r"\b(cut|matte|people)\b", said)
