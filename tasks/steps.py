"""The Prefect tasks of a run: retries, time limits and plain errors around the pipeline's steps."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from stereoroto.core.base.errors import DamagedFrameError, InputError, PlainError
from stereoroto.core.base.frames import batches
from stereoroto.core.media.editorial.shots import measure_changes
from stereoroto.core.pipeline.context import Job
from stereoroto.core.pipeline.steps import Guard, Step, perform, whole_result
from stereoroto.core.review.thumbnail import thumbnail
from stereoroto.core.store.changes import changes_output
from stereoroto.core.store.difference import compare
from stereoroto.core.store.layout import Result, Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.tasks.watchdog import watched


class StageError(PlainError):
    """Its message names the stage, the frames and the cause."""


@dataclass(frozen=True)
class Outcome:
    """A whole shot, for the flow to switch to."""

    result: Result
    thumbnail: bytes


def is_disk_full(error: object) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _may_pass(error: object) -> bool:
    return not (isinstance(error, DamagedFrameError | InputError) or is_disk_full(error))


@contextmanager
def _guarded(what: str, seconds: float) -> Iterator[None]:
    try:
        with watched(what, seconds):
            yield
    except Exception as error:
        if _may_pass(error):
            raise StageError(f"{what} failed: {type(error).__name__}: {error}") from error
        raise


def _guard(job: Job, step: Step, patience: float) -> Guard:
    """`patience` is the seconds that a stage may spend on one batch."""
    count = len(batches(job.shot.frames, job.recipe.settings.batch)) if step.whole_shot else 1
    return partial(_guarded, seconds=patience * count)


def _outcome(job: Job, patience: float) -> Outcome:
    store = Store.open(job.store)
    with _guarded(f"Summing up frames {store.film.numbers(job.shot.frames)}", patience):
        result = whole_result(store, job.shot, job.recipe)
        new = ShotResult(store, job.shot, result)
        # If someone has deleted the result before, there is nothing to compare, and no reason to fail.
        with suppress(FileNotFoundError):
            if before := store.record(job.shot).current:
                result = result.model_copy(update={"change": compare(ShotResult(store, job.shot, before), new)})
        return Outcome(result, thumbnail(new))


def _worth_retrying(_task: Any, _run: Any, state: State) -> bool:
    return _may_pass(state.data)


# The store's markers are the cache, so Prefect keeps no results of its own.
_OPTIONS: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": 2,
    "retry_delay_seconds": [1, 5],
    "retry_condition_fn": _worth_retrying,
}


@task(name="step", **_OPTIONS)
def run_step(job: Job, step: Step, frames: range, patience: float) -> None:
    perform(job, step, frames, _guard(job, step, patience))


@task(name="shot", **_OPTIONS)
def complete_shot(job: Job, steps: tuple[Step, ...], patience: float) -> Outcome:
    """The shot's remaining steps, one after another."""
    for step in steps:
        for frames in step.task_frames(job):
            perform(job, step, frames, _guard(job, step, patience))
    return _outcome(job, patience)


@task(name="find shots", **_OPTIONS)
def measure(store: str, frames: range, patience: float) -> None:
    opened = Store.open(store)
    output = changes_output(opened)
    if not output.done(frames):
        with _guarded(f"Reading frames {opened.film.numbers(frames)}", patience), output.writing(frames) as pending:
            pending.tabulate({"changes": measure_changes(opened.film, frames)})
