"""How many workers one flow can keep busy: a feature through the real Prefect, Dask and Zarr, with trivial stages.

    python -m benchmarks.orchestration [--shots 1500]

The parts of a farm run as separate processes. Each has one interpreter lock, and so a core at most: the tasks that it
handles in a second of its own CPU time are its limit, however busy this machine is.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import dask.config
import numpy as np
import psutil

from tests.helpers.farm import Farm, family
from tests.helpers.forms import write_movie
from tests.helpers.scenes import TWINS, pictures

_MEAN_LENGTH = 170_000 / 1500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shots", type=int, default=1500)
    parser.add_argument("--frame-seconds", type=float, default=1.4, help="a real frame's CPU time")
    parser.add_argument("--keep", type=Path, help="a folder to leave the store and Prefect's database in")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, Farm(arguments.keep or Path(scratch)) as farm:
        farm.start("prefect", "scheduler", "worker 1", "worker 2")
        # Prefect reads these as it is imported, which is why that comes later. Dask has to read them again.
        os.environ.update(farm.client_environment(), PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="ERROR")
        dask.config.refresh()
        frames, run = _prepare(farm, arguments.shots)
        parts = {
            "flow": [psutil.Process()],
            "scheduler": family(farm.processes["scheduler"]),
            "Prefect server": family(farm.processes["prefect"]),
            "workers": family(farm.processes["worker 1"]) + family(farm.processes["worker 2"]),
        }
        before, started = {name: _cpu(part) for name, part in parts.items()}, time.monotonic()
        run()
        wall = time.monotonic() - started
        with farm.api() as api:
            tasks = _settled(lambda: api.post("/task_runs/count", json={}).json())
        spent = {name: _cpu(part) - before[name] for name, part in parts.items()}
        peaks = {name: max(map(_peak, part)) for name, part in parts.items()}

    work = frames * arguments.frame_seconds
    print(f"{arguments.shots:,} shots, {frames:,} frames, {tasks:,} tasks in {wall:.0f} s: {tasks / wall:.1f} a second")
    print("| part | CPU s | tasks a CPU second | workers that it can feed | peak MB |\n" + "|---" * 5 + "|")
    for name, seconds in spent.items():
        feeds = "" if name == "workers" else f"{work / seconds:,.0f}"
        print(f"| {name} | {seconds:.0f} | {tasks / seconds:.1f} | {feeds} | {peaks[name] / 2**20:.0f} |")
    print(f"All of it is {sum(spent.values()) / work:.2%} of the real stages' {work:,.0f} CPU s.")


def _prepare(farm: Farm, count: int) -> tuple[int, Any]:
    """A manifest of a feature's length, with shots whose lengths are log-normal, as a film's are."""
    from distributed import Client
    from prefect_dask import DaskTaskRunner

    from stereoroto.core.media.editorial.shots import Shot
    from stereoroto.core.pipeline.conform.assigning import assigned
    from stereoroto.core.pipeline.conform.fitting import conformed
    from stereoroto.core.pipeline.conform.survey import read_here, survey
    from stereoroto.flows.film import shots_flow
    from stereoroto.flows.request import Request, check_footage

    lengths = np.random.default_rng(0).lognormal(sigma=0.9, size=count)
    stops = np.cumsum(np.ceil(lengths * (_MEAN_LENGTH - 0.5) / lengths.mean())).astype(int).tolist()
    spans = zip([0, *stops], stops, strict=False)
    shots = tuple(Shot(name=f"sh{10 * k:05}", start=start, stop=stop) for k, (start, stop) in enumerate(spans, 1))

    picture = cv2.resize(pictures(TWINS / "left.mp4", 1)[0], (320, 180))
    movie_path = write_movie(farm.folder / "feature.mp4", [picture] * 2)
    request = Request(reels=((movie_path, None),), store=str(farm.folder / "store"))
    # The movie is said to be as long as the feature, and is never scanned.
    store, intake = check_footage(request)
    (arrival,) = intake.arrivals
    film = arrival.film
    source = film.reels[0].sources[0].model_copy(update={"frame_count": stops[-1]})
    arrival.film = film.model_copy(update={"reels": (film.reels[0].model_copy(update={"sources": (source,)}),)})
    survey(store, intake, read_here, scans=False)
    arrival.shots = list(shots)
    store.use(conformed(store, intake))
    store.save(**dict(assigned(store, request)))

    address = os.environ["DASK_SCHEDULER_ADDRESS"]
    with Client(address, set_as_default=False) as client:
        client.run(_make_trivial, cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes())
    flow = shots_flow.with_options(task_runner=DaskTaskRunner(address=address))
    return stops[-1], lambda: flow(store.location, [shot.name for shot in shots])


def _make_trivial(jpeg: bytes) -> None:
    """In a worker. Every batch of every stage is still marked in the store, and each shot's table is still written."""
    from stereoroto.core.pipeline.stages import STAGES
    from stereoroto.tasks import steps

    def write(context: Any, batch: range, pending: Any) -> None:
        pending.tabulate({"person": np.array([1, 2], np.int32)})

    for name, stage in STAGES.items():
        STAGES[name] = replace(stage, compute=write if name == "people" else lambda *_: None)
    steps.thumbnail = lambda shot: jpeg


def _settled(count: Any) -> int:
    """The server records tasks a little after they end."""
    before = -1
    while before != (before := count()):
        time.sleep(10)
    return before


def _cpu(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _peak(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


if __name__ == "__main__":
    main()
