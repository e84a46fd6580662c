"""Work that follows a run, such as an export: done in this process if it is brief, and else on the cluster."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from stereoroto.flows.plans import Dispatcher, Unsent, dispatch_locally

_MOST_LOCAL_FRAMES = 100
"""Up to this many frames are written in less time than a cluster takes to start."""


class _IncompleteError(Exception):
    """Fails the flow if a shot failed. Prefect would call it Completed, whatever became of its tasks."""


def run_locally_or_on_cluster(
    name: str,
    work: Callable[[Dispatcher], Mapping[str, str]],
    frames: int,
    scheduler: str | None,
    workers: int | None,
) -> None:
    """Do `work` in this process if it has few frames, and else as a flow on the cluster.

    `work` returns why each shot that failed did. A cluster that was asked for is used unless there are no frames.
    """
    wants_cluster = scheduler is not None or workers is not None
    if frames == 0 or (frames <= _MOST_LOCAL_FRAMES and not wants_cluster):
        work(dispatch_locally)
        return

    from prefect import flow

    from stereoroto.flows.dispatch import dispatch
    from stereoroto.flows.engine import engine

    dispatched = Unsent(lambda: work(dispatch))

    @flow(name=name, persist_result=False)
    def on_the_cluster() -> None:
        if failures := dispatched.run():
            raise _IncompleteError(" ".join(f"{shot}: {why}" for shot, why in list(failures.items())[:5]))

    with engine(scheduler, workers) as runner, suppress(_IncompleteError):
        on_the_cluster.with_options(task_runner=runner)()
