"""A time limit for tasks. Native code cannot be interrupted, so a worker that hangs ends itself and is replaced."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

TIMEOUT = 30.0
"""The minutes that a stage may spend on one batch, unless the user gives others."""
HANGS = "stereoroto-hangs"
"""The topic of the scheduler's events that tell of a hang, each as a task's key and a sentence."""
_GRACE = 5
"""Seconds for the flow to take the task back. Otherwise Dask would give it to the next worker."""


@contextmanager
def watched(what: str, seconds: float) -> Iterator[None]:
    """End this Dask worker if the block outlasts `seconds`, after telling the scheduler. Elsewhere it does nothing."""
    from distributed import get_worker

    try:
        worker = get_worker()
    except ValueError:
        yield
        return
    key = worker.get_current_task()

    def give_up() -> None:
        worker.log_event(HANGS, (key, f"{what} hung: it had not ended after {seconds / 60:g} minutes."))
        time.sleep(_GRACE)
        os._exit(1)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
