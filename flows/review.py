"""The review page: written into a folder, or served on loopback so that fixes can be made on it."""

import os
import queue
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import uvicorn
from prefect_dask import DaskTaskRunner

from stereoroto.core.base.errors import InputError, cause_of
from stereoroto.core.media.locations import local_folder
from stereoroto.core.review.page import claim_folder, write_page
from stereoroto.core.review.proxies import file_names
from stereoroto.core.review.rows import folder_of, read_rows
from stereoroto.core.review.server import application
from stereoroto.core.review.service import ReviewService
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.integrity import DAMAGED, READ_STAGES, damaged_stages
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import StoreBusyError
from stereoroto.core.store.reading import ShotResult
from stereoroto.flows.correct import recompute
from stereoroto.flows.dispatch import Call, Plan
from stereoroto.flows.engine import engine
from stereoroto.flows.local_or_cluster import Dispatcher, run_locally_or_on_cluster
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
            paths = (folder / "shots" / folder_of(result) / name for name in file_names(result))
            if missing := [path for path in paths if not path.exists()]:
                pending[result] = missing
    length = sum(len(result.frames) for result in pending)

    def plan(result: ShotResult, progress: Progress) -> Plan:
        # The small files go with the first proxy, as they are not worth a task.
        paths = pending[result]
        groups = [paths[:3], *([path] for path in paths[3:])]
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
        """Wait for a fix, and recompute its shot. A shot's failure is in the store, where the page finds it."""
        shot = self._waiting.get(timeout=timeout)
        try:
            recompute(self._store, [shot], runner)
        except StoreBusyError:
            time.sleep(_RETRY_DELAY)
            self._waiting.put(shot)
        else:
            self.service.finished(shot)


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
        app, path = application(served.service)
        served.url = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield served
        finally:
            server.should_exit = True
            thread.join()


def recompute_until_interrupted(served: ServedPage, scheduler: str | None, workers: int | None) -> None:
    """Recompute the shot of each fix as it is made.

    The engine starts while the artist is still looking, and keeps its models between fixes.
    """
    with suppress(KeyboardInterrupt), engine(scheduler, workers) as runner:
        while True:
            served.recompute_next(runner)
