"""The review page: written into a folder, or served on loopback so that fixes can be made on it."""

import os
import queue
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

import uvicorn
from prefect_dask import DaskTaskRunner

from stereoroto.core.base.errors import InputError, cause_of
from stereoroto.core.media.locations import local_folder
from stereoroto.core.review.files import written_files
from stereoroto.core.review.page import claim_folder, write_page
from stereoroto.core.review.rows import read_rows
from stereoroto.core.review.server import application
from stereoroto.core.review.service import ReviewService
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.integrity import DAMAGED, READ_STAGES, damaged_stages
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import StoreBusyError
from stereoroto.core.store.reading import ShotResult
from stereoroto.flows.correct import recompute
from stereoroto.flows.engine import engine
from stereoroto.flows.local_or_cluster import run_locally_or_on_cluster
from stereoroto.flows.plans import Call, Dispatcher, Plan
from stereoroto.flows.progress import Progress
from stereoroto.tasks.writing import write_review_files

_RETRY_DELAY = 10
"""Seconds between tries at a store on which another run is at work."""


def write_review(
    store: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    shots: str | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> tuple[Path, dict[str, str]]:
    """Write the review page into a folder. Return its path, and why each shot that lacks its pictures does.

    Only results that are new to the folder are drawn.
    """
    opened, folder, failures = Store.open(store), local_folder(output), dict[str, str]()
    chosen = opened.select(None, shots)
    claim_folder(folder)
    pending = {}
    for shot in chosen:
        current = opened.record(shot).current
        if current and damaged_stages(opened, current, READ_STAGES):
            failures[shot.name] = DAMAGED
        elif current:
            result = ShotResult(opened, shot, current)
            groups = ([folder / "shots" / name for name in group] for group in written_files(result))
            if missing := [own for group in groups if (own := [path for path in group if not path.exists()])]:
                pending[result] = missing
    length = sum(len(result.frames) for result in pending)

    def plan(result: ShotResult, progress: Progress) -> Plan:
        groups = pending[result]
        done = partial(progress.advance, len(result.frames) / len(groups))
        job = opened.location, result.whole, result.result
        try:
            yield [Call(write_review_files, f"review {result.name}", (*job, group), done) for group in groups]
        except Exception as error:
            failures[result.name] = cause_of(error)

    def draw(dispatcher: Dispatcher) -> dict[str, str]:
        with Progress("review", length) as progress:
            dispatcher(plan(result, progress) for result in pending)
        return failures

    run_locally_or_on_cluster("stereoroto review", draw, length, scheduler, workers)
    return write_page(opened, read_rows(opened, chosen), folder), failures


class ServedPage:
    """A served page, and the shots that wait to be recomputed after its fixes."""

    def __init__(self, store: Store, shots: list[StoredShot], cache: Path) -> None:
        self._store, self._waiting = store, queue.SimpleQueue[StoredShot]()
        self.service = ReviewService(store, shots, cache, self._waiting.put)
        self.url = ""

    def recompute_next(self, runner: DaskTaskRunner, timeout: float | None = None) -> None:
        """Wait for a fix, and recompute its shot. The page and the terminal are told why, if that fails."""
        shot = self._waiting.get(timeout=timeout)
        try:
            with self.service.hold():
                recompute(self._store, [shot], runner)
            trouble = self._store.record(shot).failure or ""
        except StoreBusyError as error:
            self.service.delay(shot, str(error))
            time.sleep(_RETRY_DELAY)
            self._waiting.put(shot)
            return
        except Exception as error:
            trouble = cause_of(error)
        if trouble:
            _tell(f"{shot.name} could not be recomputed: {trouble}")
        self.service.finished(shot, trouble)


def _tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def serving(
    store: str | os.PathLike[str], *, shots: str | None = None, host: str = "127.0.0.1", port: int = 0
) -> Iterator[ServedPage]:
    """Serve the review page for the length of the context. Port 0 is any that is free."""
    opened = Store.open(store)
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise InputError(f"Port {port} of {host} is taken or not allowed; give another --port, or none.") from error
    with listener, tempfile.TemporaryDirectory(prefix="stereoroto-review-") as cache:
        served = ServedPage(opened, opened.select(None, shots), Path(cache))
        app, path = application(served.service, lru_cache(maxsize=64)(_tell))
        served.url = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="critical", timeout_graceful_shutdown=2))
        with ThreadPoolExecutor(2) as threads:
            threads.submit(server.run, [listener])
            threads.submit(served.service.warm_up)
            try:
                yield served
            finally:
                server.should_exit = True


def recompute_until_interrupted(served: ServedPage, scheduler: str | None, workers: int | None) -> None:
    """Recompute the shot of each fix as it is made.

    The engine starts while the artist is still looking, and keeps its models between fixes.
    """
    with suppress(KeyboardInterrupt), engine(scheduler, workers) as runner:
        while True:
            served.recompute_next(runner)
