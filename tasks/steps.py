"""The Prefect tasks of a run: retries, time limits and plain errors around the pipeline's steps."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from stereoroto.core.base.errors import DamagedFrameError, FootageChangedError, InputError, PlainError, is_disk_full
from stereoroto.core.base.frames import batches
from stereoroto.core.pipeline.context import Job
from stereoroto.core.pipeline.steps import Guard, Step, perform, perform_all, whole_result
from stereoroto.core.review.thumbnail import thumbnail
from stereoroto.core.store.difference import with_change
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.store.records import Result
from stereoroto.tasks.deferred import task
from stereoroto.tasks.watchdog import watched

_LIBC = ctypes.CDLL(None)


class StageError(PlainError):
    """A failure that may be worth a retry. Its message names the stage, the frames and the cause."""


@dataclass(frozen=True)
class FinishedShot:
    """A shot's whole result, for the flow to switch to, and a JPEG of it."""

    result: Result
    thumbnail: bytes


def _is_transient(error: object) -> bool:
    """Tell whether an error might not happen again."""
    return not (isinstance(error, DamagedFrameError | FootageChangedError | InputError) or is_disk_full(error))


@contextmanager
def _guarded(what: str, seconds: float) -> Iterator[None]:
    """Run a block under a time limit, and put what it was doing into the message of a transient error."""
    try:
        with watched(what, seconds):
            yield
    except Exception as error:
        if _is_transient(error):
            raise StageError(f"{what} failed: {type(error).__name__}: {error}") from error
        raise
    # The holes that one stage leaves in the heap seldom fit the next one's arrays, and would add up over a night.
    _LIBC.malloc_trim(0)


def _guard(job: Job, step: Step, time_limit: float) -> Guard:
    """Make the guard for a step's stages. `time_limit` is the seconds that a stage may spend on one batch."""
    count = len(batches(job.frames, job.recipe.settings.batch)) if step.whole_shot else 1
    return partial(_guarded, seconds=time_limit * count)


def _sum_up(job: Job, time_limit: float) -> FinishedShot:
    store = Store.open(job.store)
    with _guarded(f"Summing up frames {store.film(job.shot).numbers(job.shot.frames)}", time_limit):
        new = ShotResult(store, job.shot, whole_result(store, job.shot, job.recipe))
        return FinishedShot(with_change(store, new), thumbnail(new))


def _worth_retrying(_task: Any, _run: Any, state: Any) -> bool:
    return _is_transient(state.data)


_OPTIONS = {"retries": 2, "retry_delay_seconds": [1, 5], "retry_condition_fn": _worth_retrying}


@task(name="step", **_OPTIONS)
def run_step(job: Job, step: Step, frames: range, time_limit: float) -> None:
    """Run one step on some of a shot's frames."""
    perform(job, step, frames, _guard(job, step, time_limit))


@task(name="shot", **_OPTIONS)
def complete_shot(job: Job, steps: tuple[Step, ...], time_limit: float) -> FinishedShot:
    """Run a shot's remaining steps one after another, and sum up its result."""
    perform_all(job, steps, partial(_guard, job, time_limit=time_limit))
    return _sum_up(job, time_limit)


@task(name="read", **_OPTIONS)
def read_pictures(name: str, work: Callable[[], Any], time_limit: float) -> Any:
    """Probe a plate, or scan or measure some of its frames."""
    with _guarded(name, time_limit):
        return work()
