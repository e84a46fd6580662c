"""Missing or damaged data is never read as empty, and the next run makes it again."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest

import stereoroto
from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.pipeline.status import film_status
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.store import lock
from stereoroto.core.store.fixes import Fixes, add_fix
from stereoroto.core.store.history import lock_shots
from stereoroto.core.store.layout import Store
from tests.helpers.edits import Take, run, states, write_film


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


HARMS = {
    "deleted": lambda path: path.unlink(),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:9]),
    "flipped": flip,
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run(
        plate := folder / "plate",
        folder / "store",
        cuts=write_film(plate, [Take(1), Take(2)]),
        options={"quality": "draft"},
    )
    return folder


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("stage", "file"),
    [
        ("matte", "owner/c/0/0/0/0"),
        ("matte", "share/zarr.json"),
        ("people", "0000000/box/c/0/0"),
        ("cut", "labels/c/0/0/0/0"),
    ],
)
def test_damage_is_told_and_repaired(finished, tmp_path, command, harm, stage, file):
    store = shutil.copytree(finished / "store", tmp_path / "store")
    shot = stereoroto.open(store)["scene1"]
    whole = shot.mattes()[:]
    HARMS[harm](store / shot.group(stage) / file)
    assert [(one.state, one.reason) for one in film_status(Store.open(store))] == [
        ("stale", f"damaged: {stage}"),
        ("done", ""),
    ]
    if stage != "cut":
        with pytest.raises(DamagedStoreError, match="has lost"):
            (shot := stereoroto.open(store)["scene1"]).mattes()[:], shot.table
        assert command("export", store, "--format", "png", "-o", tmp_path / "out").status == 1
        assert not (tmp_path / "out/scene1").exists()
    assert run(finished / "plate", store).computed == ["scene1"]
    assert set(states(store).values()) == {"done"} and np.array_equal(stereoroto.open(store)["scene1"].mattes(), whole)


def test_an_approved_shot_is_repaired_only_if_it_would_come_out_the_same(finished, tmp_path):
    store = shutil.copytree(finished / "store", tmp_path / "store")
    lock_shots(opened := Store.open(store), opened.root.shots)
    shard = store / stereoroto.open(store)["scene1"].group("matte") / "owner/c/0/0/0/0"
    shard.unlink()
    assert run(finished / "plate", store).computed == ["scene1"] and states(store)["scene1"] == "done, locked"
    shard.unlink()
    assert not run(finished / "plate", store, options={"quality": "standard"}).computed
    assert states(store)["scene1"] == "failed, locked"


def test_a_lost_scan_is_made_again_and_a_copy_with_new_times_is_whole(finished, tmp_path):
    store = shutil.copytree(finished / "store", tmp_path / "store", copy_function=shutil.copyfile)
    shutil.rmtree(store / "scans/data")
    assert not run(finished / "plate", store).computed and list((store / "scans/data").iterdir())


@pytest.mark.parametrize("scheme", ["", "memory://"])
def test_fixes_that_are_made_at_once_have_numbers_of_their_own(finished, tmp_path, scheme):
    location = f"{scheme}{tmp_path}/store"
    fsspec.url_to_fs(location)[0].put(f"{finished}/store", location, recursive=True)
    shot = stereoroto.open(finished / "store")["scene1"]
    fix, stores = FixBuilder(shot).name(1, "Anna"), [Store.open(location) for _ in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda store: add_fix(store, shot.whole, fix), stores))
    assert [entry.number for entry in Fixes(stores[0]).of(shot.whole)] == list(range(1, 13))


def test_a_run_that_has_lost_its_lease_writes_no_record_and_leaves_the_lease(finished, tmp_path, monkeypatch):
    fsspec.filesystem("memory").put(f"{finished}/store", location := f"memory://{tmp_path}/store", recursive=True)
    theirs = b'{"holder": "another", "host": "farm"}'
    with Store.held(location) as store:
        store.keys.write(lock.LOCK_KEY, theirs)
        for write in (store.save, lambda: store.fail(store.root.shots[0], "no")):
            with pytest.raises(lock.LeaseLostError):
                write()
    assert store.keys.read(lock.LOCK_KEY) == theirs and store.record(store.root.shots[0]).failure is None
