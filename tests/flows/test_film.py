"""The main flow, on the shared cluster."""

import errno
import json
import os
import re
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from distributed import Client, WorkerPlugin
from prefect import get_client

import stereoroto
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import holding
from stereoroto.flows.dispatch import RunStoppedError
from stereoroto.flows.engine import engine
from stereoroto.flows.film import shots_flow
from tests.helpers.farm import until
from tests.helpers.films import computed_since, contents, deserted, film, labels, markers, pose_model
from tests.helpers.scenes import numbered

SOFTER = {"matte": {"sweeps": 1, "other_frames": 1}}
ROUGHER = {"cut": {"colour_weight": 0.5}}


def latest_run():
    with get_client(sync_client=True) as client:
        run = client.request("POST", "/flow_runs/filter", json={"sort": "START_TIME_DESC", "limit": 1}).json()[0]
        found = client.request("POST", "/artifacts/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
    return run, found


def states(summary):
    return {shot.name: shot.state for shot in summary.shots}


def test_a_rerun_with_nothing_changed_computes_nothing(footage, store, scheduler, command):
    before = contents(store)
    ended = command("run", *footage.arguments(store), "--scheduler", scheduler)
    assert ended.status == 0 and "1 needed no work" in ended.out
    assert contents(store) == before
    assert "nothing would be computed" in command("run", *footage.arguments(store), "--dry-run").out


def test_a_new_pose_model_redoes_only_what_depends_on_it(footage, store, scheduler, command, tmp_path):
    config = tmp_path / "new.toml"
    config.write_text(f'{footage.config.read_text()}[models]\npose = "{pose_model(tmp_path / "pose", 1)}"\n')
    arguments, untouched, before = [*footage.arguments(store), "--config", config], contents(store), markers(store)

    foretold = command("run", *arguments, "--dry-run", "--workers", 3)
    assert foretold.status == 0 and contents(store) == untouched
    assert re.search(r"^ *one +1001-1008 +pose, people +changed: pose model", foretold.out, re.MULTILINE)
    assert "8 frames would take about 0:00:0" in foretold.out and "on 3 workers" in foretold.out

    assert command("run", *arguments, "--scheduler", scheduler).status == 0
    assert computed_since(before, markers(store)) == {"pose", "people"}
    assert command("shots", "changes", store).out.splitlines()[1].split() == ["one", "1001-1008", "0.0%", "0.0%"]


def test_a_run_resumes_from_the_batches_that_are_done(footage, store, scheduler):
    expected, [shot] = labels(store), (store / "shots").glob("*/")
    (shot / "zarr.json").unlink()
    next(shot.glob("matte/*/0000004/zarr.json")).unlink()
    before = markers(store)
    assert states(footage.run(store, scheduler)) == {"one": "done"}
    after = markers(store)
    assert [Path(path).parts[-4::2] for path in after if before.get(path) != after[path]] == [("matte", "0000004")]
    assert np.array_equal(labels(store), expected)


def test_a_result_is_rolled_back_locked_and_cleared_out(footage, store, scheduler, command):
    def edition():
        return stereoroto.open(store)["one"].result.fingerprints

    first = edition()
    [shot] = footage.run(store, scheduler, changes=ROUGHER).shots
    second = edition()
    assert 0 < shot.change.mattes < 0.2 and second != first
    assert [row["shot"] for one in latest_run()[1] if one["key"] == "changes" for row in json.loads(one["data"])] == [
        "one"
    ]

    assert command("shots", "rollback", store, "one").status == 0
    assert footage.run(store, scheduler, changes=ROUGHER).computed == ()
    with engine(scheduler, None) as runner:
        assert shots_flow.with_options(task_runner=runner)(str(store), ["one"]).computed == ()
    assert edition() == first and "stale, locked" in command("status", store).out

    before = markers(store)
    assert command("shots", "unlock", store, "one").status == 0
    footage.run(store, scheduler, changes=ROUGHER)
    assert edition() == second and markers(store) == before

    expected = labels(store)
    assert command("clean", store).out.startswith("Removed 4 old stage outputs")
    assert np.array_equal(labels(store), expected)
    assert command("shots", "rollback", store, "one").status == 2


def test_a_run_exports_when_it_ends(footage, store, scheduler, command, tmp_path):
    exports = "--export", "mot", "--export", "preview", "--export-to", tmp_path / "out"
    ended = command("run", *footage.arguments(store), "--scheduler", scheduler, *exports)
    assert ended.status == 0 and "mot: " in ended.out
    assert {".mp4", ".txt"} <= {path.suffix for path in contents(tmp_path / "out")}


def test_a_second_writer_is_refused(footage, store, scheduler, command):
    with holding(str(store)):
        others = ["clean", store], ["shots", "lock", store, "one"], ["correct", store, "name", 1, "Anna"]
        for arguments in (["run", *footage.arguments(store)], *others):
            ended = command(*arguments)
            assert ended.status == 2 and "Another run is at work" in ended.err


def test_empty_black_and_one_frame_shots_succeed_and_urgent_ones_go_first(tmp_path, scheduler):
    pictures = [*numbered(6), *np.zeros((3, 48, 64, 3), np.uint8), *numbered(9)]
    lengths = {"empty": 6, "black": 3, "single": 1, "{odd}_[b]*": 4, "last": 4}
    footage = film(tmp_path, [pictures], lengths, pixels=128 * 128)
    summary = footage.run(tmp_path / "store", scheduler, first="last")
    assert [(shot.state, shot.people) for shot in summary.shots] == [("done", 0)] * 5

    def began(shot):
        return min(path.stat().st_mtime_ns for path in (tmp_path / "store" / shot.group("disparity")).rglob("*.json"))

    order = [shot.name for shot in sorted(stereoroto.open(tmp_path / "store"), key=began)]
    assert order.index("last") < order.index("single")

    run, artifacts = latest_run()
    assert (run["name"], run["state_type"]) == (summary.film, "COMPLETED")
    by_key = {one["key"]: one["data"] for one in artifacts}
    assert by_key["progress"] == pytest.approx(100)
    assert [(row["shot"], row["state"]) for row in json.loads(by_key["shots"])] == list(states(summary).items())
    assert [one["description"] for one in artifacts if one["type"] == "image"] == ["empty to last"]


def test_a_damaged_frame_fails_only_its_shot(tmp_path, scheduler, command):
    footage, store = deserted(tmp_path, a=8, b=8, c=8), tmp_path / "store"
    frame = footage.eyes[0] / "plate.1011.png"
    whole = frame.read_bytes()
    frame.write_bytes(whole[:200])
    ended = command("run", *footage.arguments(store), "--scheduler", scheduler)
    assert ended.status == 1 and "b: Frame 1011 of" in ended.out and "2 done, 1 failed" in ended.out
    run, _ = latest_run()
    assert run["state_type"] == "FAILED" and "b: Frame 1011 of" in run["state"]["message"]
    status = command("status", store, "--json")
    assert status.status == 1
    assert [shot["state"] for shot in json.loads(status.out)["shots"]] == ["done", "failed", "done"]

    frame.write_bytes(whole)
    assert footage.run(store, scheduler).succeeded


def test_a_run_ends_with_the_cause_if_its_client_fails_while_reconnecting(tmp_path, scheduler, monkeypatch):
    clients = []

    def cut_off(client):
        clients.append(client)
        client._ensure_connected = lambda timeout: 1 / 0
        client.loop.add_callback(client.scheduler_comm.comm.stream.close)
        until(lambda: client.status == "connecting", "the client to notice")

    monkeypatch.setattr("stereoroto.flows.dispatch.keep_off_proxies", cut_off)
    monkeypatch.setattr("stereoroto.flows.dispatch._PATIENCE", 0.01)
    with pytest.raises(ZeroDivisionError):
        deserted(tmp_path, only=2).run(tmp_path / "store", scheduler)
    clients[0]._handle_report_task = None  # Or closing it would raise that again.
    clients[0].close()


class Saboteur(WorkerPlugin):
    """Spoils the matte stage of the shots that are named for a fault. A worker that is restarted gets it again."""

    name = "saboteur"

    def setup(self, worker):
        from stereoroto.core.pipeline.stages import STAGES

        self.real = real = STAGES["matte"]

        def matte(context, batch, pending):
            fault, tried = context.job.shot.name, Path(context.job.store).with_name("tried")
            if fault == "raises" or (fault == "stumbles" and not tried.exists()):
                if fault == "stumbles":
                    tried.touch()
                raise ValueError("sabotage")
            if fault == "hangs":
                time.sleep(3600)
            if fault == "dies":
                os._exit(1)
            if fault == "fills":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real.compute(context, batch, pending)

        STAGES["matte"] = replace(real, compute=matte)

    def teardown(self, worker):
        from stereoroto.core.pipeline.stages import STAGES

        STAGES["matte"] = self.real


@pytest.fixture
def sabotage(scheduler):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with Client(scheduler, set_as_default=False) as client:
        yield lambda: client.register_plugin(Saboteur())
        # A worker that still holds a hung task is about to end itself.
        busy = partial(client.run, lambda dask_worker: len(dask_worker.active_threads), on_error="ignore")
        until(lambda: list(busy().values()) == [0, 0], "two idle workers")
        client.unregister_worker_plugin(Saboteur.name)


def test_shots_that_fail_hang_or_kill_their_worker_are_set_aside(tmp_path, scheduler, sabotage):
    footage, store = deserted(tmp_path, hangs=2, good=2, dies=2, stumbles=2, raises=2, fine=2), tmp_path / "store"
    footage.run(store, scheduler)
    good = labels(store)
    sabotage()
    # Only the matte stage is stale, so no model is loaded within the short timeout.
    summary = footage.run(store, scheduler, changes=SOFTER, timeout=0.15)

    assert [name for name, state in states(summary).items() if state == "done"] == ["good", "stumbles", "fine"]
    reasons = {shot.name: shot.reason for shot in summary.failed}
    assert reasons["raises"] == "The matte stage of frames 1009-1010 failed: ValueError: sabotage"
    assert reasons["hangs"].startswith("The matte stage of frames 1001-1002 hung")
    assert "dies matte 1005-1006 died" in reasons["dies"]
    assert latest_run()[0]["state_type"] == "FAILED"
    assert np.array_equal(labels(store), good), "the last good results must still be there"


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, scheduler, sabotage):
    footage, store = deserted(tmp_path, good=4, fills=4), tmp_path / "store"
    footage.run(store, scheduler, shots="good")
    sabotage()
    with pytest.raises(RunStoppedError, match="The disk is full"):
        footage.run(store, scheduler)
    before, opened = markers(store), Store.open(store)
    assert [opened.record(shot).failure for shot in opened.root.shots] == [None, None]

    footage.cuts.write_text(footage.cuts.read_text().replace("fills", "fits"))
    assert footage.run(store, scheduler).computed == ("fits",)
    assert computed_since(before, markers(store)) == {"matte", "people"}
