"""The classic models from end to end: run, evaluate, correct, export, train, and run again."""

import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from safetensors.numpy import load_file

import stereoroto
from stereoroto.core.evaluate.opening import open_pair
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.models import weights
from tests.helpers.films import computed_since, markers, peopled
from tests.helpers.scenes import TESTS, twins_excerpt

TWINS = Clip(TESTS / "clips/twins")


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    """A clip folder of twelve frames."""
    return twins_excerpt(tmp_path_factory.mktemp("truth"), range(12)).folder


@pytest.fixture(scope="module")
def store(tmp_path_factory, scheduler, truth):
    """Made in two batches, by a command and a worker that have no network, no downloads and no torch."""
    folder = tmp_path_factory.mktemp("classic")
    (folder / "torch.py").write_text(f"open({str(folder / 'imported')!r}, 'w')\nraise ImportError")
    (folder / "settings.toml").write_text('quality = "draft"\nbatch = 6\n')
    bare = {"PYTHONPATH": str(folder), "HF_HUB_OFFLINE": "1", "HF_HOME": str(folder), "XDG_CACHE_HOME": str(folder)}
    options = "--models=classic", "--workers=1", "--config=settings.toml"
    arguments = "run", *Clip(truth).footage(), "-o", folder / "store", *options
    program = [sys.executable, "-c", "from stereoroto.flows.cli import main; main()"]
    subprocess.run([*program, *arguments], env=os.environ | bare, cwd=folder, check=True)
    assert not (folder / "imported").exists()
    return folder / "store"


def test_evaluate_finds_the_classic_pipeline_good_and_plots_its_curve(command, truth, store, tmp_path):
    figures = json.loads(command("evaluate", truth, store, "--json", "--plot", tmp_path / "curve.png").out)
    assert figures["ap"] > 0.9 and figures["iou_upper"] > 0.8 and figures["iou_right"] > 0.8
    assert figures["pcp_upper"] > 0.75 and (figures["switches"], figures["stray"], figures["order"]) == (0, 0, 1)
    assert cv2.imread(str(tmp_path / "curve.png")).std() > 10


def test_a_store_scores_as_its_export_does(command, truth, store, tmp_path):
    stereoroto.export(store, format="dataset", output=tmp_path)
    assert command("evaluate", truth, store).out == command("evaluate", truth, tmp_path).out


def test_evaluate_refuses_what_it_cannot_compare(command, truth, store, tmp_path):
    assert "the truth comes first" in command("evaluate", store, truth).err
    assert "neither a store nor a clip folder" in command("evaluate", truth, tmp_path).err
    assert "has frame 12" in command("evaluate", TWINS.folder, store).err


def test_someone_dropped_is_drawn_again_from_a_box_with_no_network(command, scheduler, truth, store, tmp_path):
    store = shutil.copytree(store, tmp_path / "store")
    (shot,) = stereoroto.open(store)
    person = shot.people(shot.frames[5])[0]
    box = ",".join(map(str, person.box.grown(8)))
    for fix in (["drop", person.id, "--shot", shot.name], ["add", "--frame", shot.frames[5], "--box", box]):
        assert command("correct", "--scheduler", scheduler, store, *fix).status == 0
    assert score(*open_pair(truth, str(store))).figures["iou"] > 0.7


def test_an_export_is_trained_on_and_a_new_training_is_a_model_update(command, scheduler, store, tmp_path):
    stereoroto.export(store, format="dataset", output=tmp_path / "clip")
    folder, film = tmp_path / "models", peopled(tmp_path / "film", sh1=4)

    def train(*options):
        trained = command("train", tmp_path / "clip", "-o", folder, "--scheduler", scheduler, *options)
        assert trained.status == 0 and [path.name for path in folder.iterdir()] == [weights.CLASSIC_FILE]
        return trained.out

    def run():
        changes = {"models": dict.fromkeys(("detector", "segmenter", "pose"), str(folder))}
        return film.run(tmp_path / "store", scheduler, changes=changes)

    assert "hog, hogcomb from 24 people in 12 pictures" in train()
    assert [shot.people for shot in run().shots] == [2] and not run().computed
    before = markers(tmp_path / "store")
    first = load_file(folder / weights.CLASSIC_FILE)
    train("--features=hog")
    second = load_file(folder / weights.CLASSIC_FILE)
    assert second.keys() < first.keys() and all(second[name].tobytes() == first[name].tobytes() for name in second)
    assert run().computed == ("sh1",) and "disparity" not in computed_since(before, markers(tmp_path / "store"))


def test_a_store_is_trained_on_and_scored_on_what_was_held_out(command, scheduler, store, tmp_path):
    store = shutil.copytree(store, tmp_path / "store")
    train = "train", store, "-o", tmp_path / "models", "--features=hog", "--held-out=0.15", "--scheduler", scheduler
    assert command("shots", "send-back", store, "sh0010", "--note", "soft").status == 0
    assert "sent back" in command(*train).err
    assert command("shots", "lock", store, "sh0010").status == 0
    said = command(*train).out
    assert "from 20 people in 10 pictures" in said and "2 pictures that were held out" in said
    assert float(re.search(r"AP ([\d.]+), PCP [\d.]+, mask IoU", said)[1]) > 0.5


def test_a_training_that_fails_leaves_the_folder_as_it_was(command, scheduler, tmp_path):
    clip, folder = shutil.copytree(TWINS.folder, tmp_path / "clip"), tmp_path / "models"
    shutil.copytree(weights.resolve("classic").folder(), folder)
    shutil.copytree(clip / "disparity", folder / ".training-crashed")
    cv2.imwrite(str(clip / "labels_left/000000.png"), np.zeros((10, 10), np.uint8))
    failed = command("train", clip, "-o", folder, "--pictures=12", "--scheduler", scheduler)
    assert failed.status == 2 and "frame 0 of" in failed.err and "10×10" in failed.err
    assert len(list(folder.iterdir())) == 1 and weights.resolve(str(folder)).digest == weights.resolve("classic").digest


@pytest.mark.parametrize("classic", [("segmenter",), ("detector", "pose")])
def test_classic_models_mix_with_the_networks(scheduler, twins, tmp_path, classic):
    settings = stereoroto.load_settings(
        None, {"quality": "draft", "models": dict.fromkeys(classic, "classic"), "parts": {"every": 4}}
    )
    assert stereoroto.run(*twins.footage(), store=tmp_path, settings=settings, scheduler=scheduler).succeeded
    figures = score(*open_pair(twins.folder, str(tmp_path))).figures
    assert figures["iou_upper"] > 0.75 and figures["pcp_upper"] > 0.7
