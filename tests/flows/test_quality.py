"""The default settings on the whole of tests/clips/twins, two alike who cross, against its truth."""

import json
import subprocess
import sys

import pytest

import stereoroto
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import Clip
from tests.helpers.scenes import SHARED, TESTS, needs_shared

TRUTH = Clip(TESTS / "clips/twins")


@pytest.fixture(scope="module")
def result(tmp_path_factory, scheduler):
    """In two batches, so that the twins cross on the seam."""
    folder = tmp_path_factory.mktemp("quality")
    summary = stereoroto.run(
        *TRUTH.footage(), store=folder / "store", settings=stereoroto.Settings(batch=24), scheduler=scheduler
    )
    assert summary.film == "twins"
    stereoroto.export(folder / "store", format="dataset", output=folder / "result")
    return Clip(folder / "result")


def test_mattes_identities_order_poses_and_disparity(result):
    figures = score(TRUTH, result).figures
    assert figures["iou"] > 0.92 and figures["iou_right"] > 0.92 and figures["boundary_f"] > 0.9
    assert (figures["switches"], figures["order"]) == (0, 1)
    assert figures["stray"] < 0.01 and figures["pcp_upper"] > 0.85 and figures["bad2_people"] < 0.03


@needs_shared
def test_our_figures_are_the_reference_scorers(result):
    theirs = json.loads(
        subprocess.check_output([sys.executable, SHARED.parent / "tools/score.py", TRUTH.folder, result.folder])
    )
    ours = score(TRUTH, result).figures
    del theirs["bad2"]  # Ours is of people only.
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-4)
