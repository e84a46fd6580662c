"""The Prefect tasks. Stages that read the same pictures share one, since a task costs a fifth of a second."""

from dataclasses import dataclass
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from stereoroto.core.errors import DamagedFrameError, InputError
from stereoroto.core.media.shots import measure_changes
from stereoroto.core.store.changes import changes_output
from stereoroto.core.store.layout import Store
from stereoroto.core.store.recipe import Stage
from stereoroto.tasks.stages import BY_BATCH, BY_SHOT
from stereoroto.tasks.work import Bench, Job


@dataclass(frozen=True)
class Step:
    """Stages that run in one task, once the shot's steps before are done."""

    name: str
    stages: tuple[Stage, ...]

    @property
    def whole_shot(self) -> bool:
        return self.stages[0] in BY_SHOT


STEPS = (
    Step("observe", ("disparity", "detect", "track")),
    Step("link", ("link",)),
    Step("finish", ("cut", "pose", "matte")),
    Step("publish", ("people",)),
)


def perform(job: Job, step: Step, frames: range) -> None:
    """Whatever of the step is not done yet."""
    bench = Bench(job)
    for stage in step.stages:
        output = bench.outputs[stage]
        if stage in BY_SHOT:
            if not all(map(output.done, output.batches)):
                BY_SHOT[stage](bench)
        elif not output.done(frames):
            with output.writing(frames) as draft:
                BY_BATCH[stage](bench, frames, draft)


def _may_pass(_task: Any, _run: Any, state: State) -> bool:
    return not isinstance(state.data, DamagedFrameError | InputError)


# The store's markers are the cache, so Prefect keeps no results of its own.
_OPTIONS: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": 2,
    "retry_delay_seconds": [2, 20],
    "retry_condition_fn": _may_pass,
}


@task(**_OPTIONS)
def run_step(job: Job, step: Step, frames: range) -> None:
    perform(job, step, frames)


@task(name="find shots", **_OPTIONS)
def measure(store: str, frames: range) -> None:
    opened = Store.open(store)
    output = changes_output(opened)
    if not output.done(frames):
        with output.writing(frames) as draft:
            draft.tabulate({"changes": measure_changes(opened.film, frames)})
