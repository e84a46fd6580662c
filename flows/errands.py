"""Work that follows a run, such as an export: done in this process if it is brief, and else on the cluster."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from prefect import flow

from stereoroto.flows.dispatch import Plan, dispatch
from stereoroto.flows.engine import engine

_BRIEF = 100
"""Frames. No more than this are written sooner than a cluster starts."""

Dispatcher = Callable[[Iterable[Plan]], None]


class _IncompleteError(Exception):
    """Prefect would call the flow Completed, whatever became of its tasks."""


def run_errand(
    name: str,
    errand: Callable[[Dispatcher], Mapping[str, str]],
    frames: int,
    scheduler: str | None,
    workers: int | None,
) -> None:
    """`errand` returns why each shot that failed did. A cluster that was asked for is used, however few the frames."""
    if frames <= _BRIEF * (scheduler is None and workers is None):
        errand(_work_here)
        return

    @flow(name=name, persist_result=False)
    def on_the_cluster() -> None:
        if failures := errand(dispatch):
            raise _IncompleteError(" ".join(f"{shot}: {why}" for shot, why in list(failures.items())[:5]))

    with engine(scheduler, workers) as runner, suppress(_IncompleteError):
        on_the_cluster.with_options(task_runner=runner)()


def _work_here(plans: Iterable[Plan]) -> None:
    for plan in plans:
        for calls in plan:
            try:
                for call in calls:
                    call.task.fn(*call.arguments)
                    call.on_done()
            except Exception as error:
                with suppress(StopIteration):
                    plan.throw(error)
