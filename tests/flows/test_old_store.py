"""A store that commit bcd5f43 wrote opens whole.

The archive holds three small frames of the twins, their store and two exports of it, as they lay in `/twins`. The
first shot was run, named, and run again under a region fix. The second was locked. Never write it anew with later code.
"""

import json
import shutil
import tarfile
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest

import stereoroto
from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.pipeline.conform.survey import read_here
from stereoroto.core.pipeline.forecast import forecast
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.status import film_status
from stereoroto.core.review.rows import read_rows
from stereoroto.core.store.fixes import Fixes, read_picture
from stereoroto.core.store.layout import Store
from stereoroto.flows.request import Request, claimed, prepare, settle
from tests.helpers.edits import killed_after
from tests.helpers.films import contents
from tests.helpers.stores import run_stages


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("old_store.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    for path in tmp_path.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b'"/twins', json.dumps(str(tmp_path))[:-1].encode()))
    return tmp_path


def test_its_mattes_people_poses_and_disparity_are_read(folder):
    first, second = stereoroto.open(folder / "store")
    assert (first.names, second.names) == ({1: "Zoë", 2: "person2"}, {1: "person1", 2: "person2"})
    assert (list(first.frames), list(second.frames), first.lost_fixes) == ([0, 1], [2], [])
    for eye in ("left", "right"):
        exported = sorted(folder.glob(f"roto/sh0010/png/Zo*_{eye}/*.png"))
        mattes = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in exported]
        assert np.any(mattes) and np.array_equal(np.rint(255 * first.mattes("Zoë", eye)[:]), mattes)
    assert first.people(0)[0].box == (143, 28, 174, 114)
    assert first.poses("Zoë")[0, 0, :2] == pytest.approx((51.91, 31.10), abs=0.01)
    assert first.disparity(0).mean() == pytest.approx(-1.229, abs=0.001)
    assert (first.result.versions, first.result.graphs, first.result.precisions) == ({}, None, {})


def test_its_fixes_and_its_history_are_read(folder, command):
    store = Store.open(folder / "store")
    name, region = Fixes(store).of(store.root.shots[0])
    assert (name.fix.name, region.fix.kind) == ("Zoë", "remove")
    removed = read_picture(store, region.key) > 127

    def left_in_region():
        return (stereoroto.open(store.location)["sh0010"].labels(1)[removed] == 2).mean()

    assert left_in_region() < 0.1
    assert command("shots", "rollback", store.location, "sh0010").status == 0
    assert left_in_region() > 0.8


def test_its_results_are_stale_unless_they_are_locked(folder, command):
    shots = json.loads(command("status", folder / "store", "--json").out)["shots"]
    assert [(one["state"], one["locked"], one["people"]) for one in shots] == [("stale", False, 2), ("stale", True, 2)]
    assert "program" in shots[0]["reason"]
    store = Store.open(folder / "store")
    (lacking,) = forecast(store, store.root.shots)
    assert lacking.shot.name == "sh0010" and "detect" in lacking.frames


def test_its_fixes_apply_to_a_new_result(folder):
    store = Store.open(folder / "store")
    run_stages(store, shots=store.root.shots[:1])
    shot = stereoroto.open(store.location)["sh0010"]
    assert shot.result.versions and "Zoë" in shot.names.values() and shot.lost_fixes == []


def test_its_review_rows_list_its_fixes_and_exports(folder):
    store = Store.open(folder / "store")
    first, second = read_rows(store, store.root.shots)
    assert [(fix.number, fix.lost) for fix in first.fixes] == [(1, False), (2, False)]
    assert (first.people, second.people, second.locked) == (2, 2, True)
    assert set(first.stale_exports) == {f"{format} in {folder / 'roto'}" for format in ("mot", "png")}


@pytest.mark.parametrize("format", ["mot", "png"])
def test_it_exports_as_it_did_and_knows_the_old_files_as_its_own(folder, format):
    def exported():
        return {path: data for own in folder.glob(f"roto/sh*/{format}") for path, data in contents(own).items()}

    before = exported()
    shutil.rmtree(folder / "roto/sh0020")
    stereoroto.export(folder / "store", format=format, output=folder / "roto")
    assert before and exported().keys() == before.keys() and not (folder / "roto/edited").exists()
    for path, data in before.items():
        if path.suffix == ".png":  # Another zlib may pack the same pixels otherwise.
            assert np.array_equal(cv2.imread(str(path)), cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
        else:
            assert path.read_bytes() == data


def test_it_opens_with_settings_that_no_longer_exist(folder, command):
    def recipe():
        return Recipe.of(store := Store.open(folder / "store"), store.root.shots[0])

    before, root = recipe(), json.loads((folder / "store/zarr.json").read_text())
    settings = root["attributes"]["stereoroto"]["recipe"]["settings"]
    settings |= {"gone": 1, "retired": {"every": 2}, "track": settings["track"] | {"gone": True}}
    (folder / "store/zarr.json").write_text(json.dumps(root))
    assert recipe() == before
    assert command("status", folder / "store").status == 0


def test_reading_it_changes_nothing(folder, command):
    before = contents(folder / "store")
    for words in (["status"], ["export", "--check"], ["shots", "changes"]):
        assert command(*words, folder / "store").status in (0, 1)
    told = command("run", folder / "left.mp4", folder / "right.mp4", "-o", folder / "store", "--dry-run")
    assert told.status == 0 and "sh0010" in told.out
    assert contents(folder / "store") == before


def migrate(folder):
    """Take the footage in, as a run does, and compute nothing."""
    request = Request(reels=((str(folder / "left.mp4"), str(folder / "right.mp4")),), store=str(folder / "store"))
    with claimed(prepare(request)) as held:
        settle(Store.open(folder / "store"), held.intake, request, read_here)


def facts(folder):
    store = Store.open(folder / "store")
    shots = [(one.name, one.names, one.edition, one.mattes()[:].sum()) for one in stereoroto.open(store.location)]
    rows = [(row.locked, row.fixes, row.stale_exports) for row in read_rows(store, store.root.shots)]
    lacking = [list(one.frames) for one in forecast(store, store.root.shots)]
    return shots, rows, lacking, [len(store.record(shot).earlier) for shot in store.root.shots]


def test_its_migration_keeps_everything_wherever_it_is_killed(folder, tmp_path_factory):
    before, original = facts(folder), shutil.copytree(folder / "store", tmp_path_factory.mktemp("old") / "store")
    for writes in count():
        shutil.rmtree(folder / "store")
        shutil.copytree(original, folder / "store")
        is_done = False
        with killed_after(writes):
            migrate(folder)
            is_done = True
        assert facts(folder) == before
        migrate(folder)
        assert facts(folder) == before
        if is_done:
            break
    root = Store.open(folder / "store").root
    assert writes > 5 and root.format == 2 and root.plates[0].chunks


def test_a_lost_shard_is_not_read_as_an_empty_matte(folder):
    shutil.rmtree(folder / "store" / stereoroto.open(folder / "store")["sh0020"].group("matte") / "owner/c")
    with pytest.raises(DamagedStoreError):
        stereoroto.open(folder / "store")["sh0020"].labels(2)
    assert film_status(Store.open(folder / "store"))[1].state == "failed"
