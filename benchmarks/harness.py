"""One Prefect server and one Dask cluster for a whole benchmark, with start-up paid before anything is measured."""

import logging
import os
import resource
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from distributed import Client

import stereoroto
from stereoroto.core.pipeline.settings import Settings
from stereoroto.flows.cluster import local_cluster
from stereoroto.flows.engine import private_server
from tests.helpers.farm import trusting
from tests.helpers.forms import write_movie
from tests.helpers.scenes import EYES, TWINS, pictures


@dataclass(frozen=True)
class Measured:
    frames: int
    people: int
    stages: dict[str, float]
    """CPU seconds a frame."""
    cpu: float
    """The same for the workers as a whole: every stage, finding the shots, and their side of the orchestration."""
    overhead: float
    """The share of all CPU time, with the flow's, the scheduler's and the server's, that is in no stage."""
    wall: float
    peak: float


@dataclass(frozen=True)
class Farm:
    client: Client
    scratch: Path

    @property
    def address(self) -> str:
        return self.client.scheduler.address

    def run(self, eyes: Sequence[Path | str], store: Path, settings: Settings, **options: Any) -> Measured:
        before, all_before, started = self.client.run(time.process_time), _family_seconds(), time.monotonic()
        summary = stereoroto.run(*eyes, store=store, settings=settings, scheduler=self.address, **options)
        wall, after = time.monotonic() - started, self.client.run(time.process_time)
        spent = _family_seconds() - all_before
        if summary.failed:
            raise RuntimeError(summary.failed[0].reason)
        shots = summary.shots
        frames = sum(shot.length for shot in shots)
        stages = {stage: sum(shot.seconds[stage] for shot in shots) / frames for stage in shots[0].seconds}
        cpu = (sum(after.values()) - sum(before.values())) / frames
        people, overhead = sum(shot.people for shot in shots), 1 - sum(stages.values()) * frames / spent
        return Measured(frames, people, stages, cpu, overhead, wall, self.peak())

    def peak(self) -> float:
        """Find the most memory that a worker has held since it started, in GB."""
        return max(self.client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values()) * 1024 / 1e9

    def warm_up(self, settings: Settings) -> None:
        """Load the models and compile the loops in every worker."""
        workers = len(self.client.nthreads())
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            eyes = [
                write_movie(Path(folder, f"{eye}.mp4"), pictures(TWINS / f"{eye}.mp4", 4 * workers)) for eye in EYES
            ]
            self.run(eyes, Path(folder, "store"), settings.model_copy(update={"batch": 4}))


def _family_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children(recursive=True)))


@contextmanager
def farm(workers: int = 1) -> Iterator[Farm]:
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.disable(logging.INFO)  # This process has read that setting already.
    with private_server() as server, local_cluster(workers) as cluster, tempfile.TemporaryDirectory() as scratch:
        server.wait_until_ready()
        with trusting(cluster, scratch), Client(cluster, set_as_default=False) as client:
            yield Farm(client, Path(scratch))


def print_table(rows: dict[str, dict[str, float | str]]) -> None:
    """As Markdown, with the columns that any row has."""
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    print("| | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    for name, row in rows.items():
        cells = (f"{row[one]:.3f}" if isinstance(row.get(one), float) else str(row.get(one, "")) for one in columns)
        print(f"| {name} | " + " | ".join(cells) + " |")
    print(flush=True)
