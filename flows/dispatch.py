"""Keeping the cluster fed, with a bounded number of tasks in flight and the earliest work first."""

import heapq
import itertools
import queue
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from prefect import Task
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture

_AHEAD = 2
"""Tasks in flight for each worker thread: one that runs, and one that is ready."""


@dataclass(frozen=True)
class Call:
    task: Task
    name: str
    arguments: tuple[Any, ...]
    on_done: Callable[[], None] = lambda: None


Plan = Generator[Sequence[Call], None, None]
"""Yields rounds of calls that may run together. It goes on when all have ended; a failure is raised in it."""


@dataclass
class _Running:
    plan: Plan
    place: int
    left: int = 0
    errors: list[BaseException] = field(default_factory=list)


def dispatch(plans: Iterable[Plan]) -> None:
    """Run plans to their ends. A later one is opened only while the earlier ones leave workers idle."""
    unopened = (_Running(plan, place) for place, plan in enumerate(plans))
    ready: list[tuple[int, int, _Running, Call]] = []
    ended: queue.SimpleQueue[tuple[_Running, Call, PrefectFuture]] = queue.SimpleQueue()
    order, in_flight = itertools.count(), 0

    def advance(running: _Running) -> None:
        try:
            while not (calls := running.plan.throw(running.errors.pop(0)) if running.errors else next(running.plan)):
                pass
        except StopIteration:
            return
        running.left, running.errors = len(calls), []
        for call in calls:
            heapq.heappush(ready, (running.place, next(order), running, call))

    def submit(running: _Running, call: Call) -> None:
        future = call.task.with_options(task_run_name=_literal(call.name)).submit(*call.arguments)
        future.add_done_callback(lambda _: ended.put((running, call, future)))

    while True:
        room = _AHEAD * _threads()
        while in_flight < room:
            if ready:
                submit(*heapq.heappop(ready)[2:])
                in_flight += 1
            elif opened := next(unopened, None):
                advance(opened)
            else:
                break
        if not in_flight:
            return
        try:
            running, call, future = ended.get(timeout=10)
        except queue.Empty:
            continue  # Workers may have joined.
        in_flight -= 1
        try:
            future.result()
            call.on_done()
        except Exception as error:
            running.errors.append(error)
        running.left -= 1
        if not running.left:
            advance(running)


def _threads() -> int:
    context = FlowRunContext.get()
    assert context is not None
    runner: Any = context.task_runner
    return max(sum(runner.client.nthreads().values()), 1)


def _literal(name: str) -> str:
    """Prefect takes a run's name for a format string."""
    return name.replace("{", "{{").replace("}", "}}")
