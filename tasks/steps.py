"""The Prefect tasks. Stages that read the same pictures share one, since a task costs a tenth of a second."""

import errno
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from stereoroto.core.errors import DamagedFrameError, InputError, PlainError
from stereoroto.core.media.film import Film
from stereoroto.core.media.shots import measure_changes
from stereoroto.core.store.changes import changes_output
from stereoroto.core.store.difference import compare
from stereoroto.core.store.layout import Result, Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.store.recipe import Stage, batches
from stereoroto.core.store.status import whole_result
from stereoroto.tasks.stages import BY_BATCH, BY_SHOT
from stereoroto.tasks.thumbnail import thumbnail
from stereoroto.tasks.watchdog import watched
from stereoroto.tasks.work import Bench, Job

Guard = Callable[[str], AbstractContextManager[None]]
"""Surrounds each piece of work, and is told what it is in words."""


class StageError(PlainError):
    """Its message names the stage, the frames and the cause."""


@dataclass(frozen=True)
class Step:
    """Stages that run in one task, once the shot's steps before are done."""

    name: str
    stages: tuple[Stage, ...]

    @property
    def whole_shot(self) -> bool:
        return self.stages[0] in BY_SHOT

    def parts(self, job: Job) -> list[range]:
        """The frames of each of its tasks."""
        return [job.shot.frames] if self.whole_shot else batches(job.shot.frames, job.recipe.settings.batch)


STEPS = (
    Step("observe", ("disparity", "detect", "track")),
    Step("link", ("link", "correct")),
    Step("finish", ("cut", "pose", "matte")),
    Step("publish", ("people",)),
)


@dataclass(frozen=True)
class Outcome:
    """A whole shot, for the flow to switch to."""

    result: Result
    thumbnail: bytes


def perform(job: Job, step: Step, frames: range, guard: Guard = lambda _: nullcontext()) -> None:
    """Whatever of the step is not done yet."""
    bench = Bench(job)
    for stage in step.stages:
        output = bench.outputs[stage]
        with guard(f"The {stage} stage of frames {numbers(bench.film, frames)}"):
            if stage in BY_SHOT:
                if output.missing():
                    BY_SHOT[stage](bench)
            elif not output.done(frames):
                with output.writing(frames) as draft:
                    BY_BATCH[stage](bench, frames, draft)


def numbers(film: Film, frames: range) -> str:
    return f"{film.number(frames[0])}-{film.number(frames[-1])}"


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
    with _guarded(f"Summing up frames {numbers(store.film, job.shot.frames)}", patience):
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
        for frames in step.parts(job):
            perform(job, step, frames, _guard(job, step, patience))
    return _outcome(job, patience)


@task(name="find shots", **_OPTIONS)
def measure(store: str, frames: range, patience: float) -> None:
    opened = Store.open(store)
    output = changes_output(opened)
    if not output.done(frames):
        with _guarded(f"Reading frames {numbers(opened.film, frames)}", patience), output.writing(frames) as draft:
            draft.tabulate({"changes": measure_changes(opened.film, frames)})
