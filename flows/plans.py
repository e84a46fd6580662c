"""Work as plans of calls, which the cluster or this process carries out. Nothing here imports the engine."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from stereoroto.core.base.errors import PlainError
from stereoroto.tasks.deferred import Task


class RunStoppedError(PlainError):
    """The run cannot go on, through no fault of a shot's. The message is one sentence; the exit status is 1."""


class LostTaskError(PlainError):
    """A task hung, or took its worker down with it."""


@dataclass(frozen=True)
class Call:
    """One task to run, under a name for the UI. Its callbacks run in the flow, once it has succeeded."""

    task: Task
    name: str
    arguments: tuple[Any, ...]
    on_done: Callable[[], None] = lambda: None
    on_result: Callable[[Any], None] = lambda _: None
    wants_gpu: bool = False


Plan = Generator[Sequence[Call]]
"""Yields rounds of calls that may run together. It goes on when all have ended; a failure is raised in it."""
Dispatcher = Callable[[Iterable[Plan]], None]


@dataclass(frozen=True)
class Unsent[T]:
    """Work for a flow's closure to hold. Prefect pickles a flow into each of its tasks, which have no use for this."""

    run: Callable[[], T]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()


def dispatch_locally(plans: Iterable[Plan]) -> None:
    """Run the plans' calls one after another in this process, and throw each failure into its plan."""
    for plan in plans:
        for calls in plan:
            try:
                for call in calls:
                    result = call.task.function(*call.arguments)
                    call.on_done()
                    call.on_result(result)
            except Exception as error:
                with suppress(StopIteration):
                    plan.throw(error)
