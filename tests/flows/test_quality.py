"""The default settings on the middle of tests/clips/twins, where two alike cross, against its truth."""

import json
import subprocess
import sys

import pytest

import stereoroto
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import Clip
from tests.helpers.scenes import SHARED, needs_shared, twins_excerpt


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return twins_excerpt(tmp_path_factory.mktemp("truth") / "twins", range(12, 36))


@pytest.fixture(scope="module")
def result(tmp_path_factory, scheduler, truth):
    """In two batches, so that the twins cross on the seam."""
    folder = tmp_path_factory.mktemp("quality")
    summary = stereoroto.run(
        *truth.footage(), store=folder / "store", settings=stereoroto.Settings(batch=12), scheduler=scheduler
    )
    assert summary.film == "twins"
    stereoroto.export(folder / "store", format="dataset", output=folder / "result")
    return Clip(folder / "result")


def test_mattes_identities_order_poses_and_disparity(truth, result):
    figures = score(truth, result).figures
    assert figures["iou"] > 0.92 and figures["iou_right"] > 0.92 and figures["boundary_f"] > 0.9
    assert (figures["switches"], figures["order"]) == (0, 1)
    assert figures["stray"] < 0.01 and figures["pcp_upper"] > 0.85 and figures["bad2_people"] < 0.03


@needs_shared
def test_our_figures_are_the_reference_scorers(truth, result):
    theirs = json.loads(
        subprocess.check_output([sys.executable, SHARED.parent / "tools/score.py", truth.folder, result.folder])
    )
    ours = score(truth, result).figures
    del theirs["bad2"]  # Ours is of people only.
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-4)
