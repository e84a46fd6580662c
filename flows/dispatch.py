"""Keeping the cluster fed, with a bounded number of tasks in flight and the earliest work first."""

import heapq
import itertools
import queue
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx
from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError
from prefect import Task
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from stereoroto.core.base.errors import PlainError
from stereoroto.tasks.watchdog import HANGS

_SURVEY_EVERY = 1.0
"""Seconds between looks at the cluster, for workers that have come, gone or hung."""


class RunStoppedError(PlainError):
    """The run cannot go on, through no fault of a shot's. The message is one sentence; the exit status is 1."""


class LostTaskError(PlainError):
    """A task hung, or took its worker down with it."""


@dataclass(frozen=True)
class Call:
    task: Task
    name: str
    arguments: tuple[Any, ...]
    on_done: Callable[[], None] = lambda: None
    on_result: Callable[[Any], None] = lambda _: None


Plan = Generator[Sequence[Call], None, None]
"""Yields rounds of calls that may run together. It goes on when all have ended; a failure is raised in it."""


@dataclass
class _Running:
    plan: Plan
    place: int
    left: int = 0
    error: Exception | None = None


def dispatch(plans: Iterable[Plan]) -> None:
    """Run plans to their ends. A later one is opened only while the earlier ones leave workers idle.

    With no workers it waits for some. Raises RunStoppedError if the scheduler is gone.
    """
    _Dispatcher(plans).run()


def capacity() -> int:
    """How many tasks the flow's cluster runs at once."""
    return max(_survey(_client())[0], 1)


class _Dispatcher:
    """It has one task in flight for each thread, and none waiting behind it.

    Dask blames a worker's death on every task that it had been given, so one that waited would be set aside together
    with the culprit. Handing a worker its next task takes a few hundredths of a second.
    """

    def __init__(self, plans: Iterable[Plan]) -> None:
        self._client = _client()
        self._unopened = (_Running(plan, place) for place, plan in enumerate(plans))
        self._ready: list[tuple[int, int, _Running, Call]] = []
        self._flying: dict[str, tuple[Future, _Running, Call]] = {}
        self._ended: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._order, self._room, self._surveyed = itertools.count(), 1, -float("inf")
        self._hangs: dict[str, str] = {}

    def run(self) -> None:
        while True:
            if time.monotonic() - self._surveyed > _SURVEY_EVERY or self._client.status != "running":
                self._look()
            self._fill()
            if not self._flying:
                return
            with suppress(queue.Empty):
                self._land(self._ended.get(timeout=_SURVEY_EVERY))

    def _look(self) -> None:
        threads, self._hangs = _survey(self._client)
        self._room, self._surveyed = max(threads, 1), time.monotonic()
        for key in self._hangs.keys() & self._flying.keys():
            self._flying[key][0].cancel()

    def _fill(self) -> None:
        while len(self._flying) < self._room:
            if self._ready:
                *_, running, call = heapq.heappop(self._ready)
                if running.error:
                    self._count(running)
                else:
                    self._submit(running, call)
            elif opened := next(self._unopened, None):
                self._advance(opened)
            else:
                return

    def _submit(self, running: _Running, call: Call) -> None:
        # Through the task runner's client, which takes a key. Without one, Dask would hash every argument.
        key, task = f"{call.task.name}-{uuid.uuid4().hex}", call.task.with_options(task_run_name=_literal(call.name))
        future = self._client.submit(task, *call.arguments, key=key, return_type="state")
        self._flying[key] = future, running, call
        future.add_done_callback(lambda _: self._ended.put(key))

    def _land(self, key: str) -> None:
        future, running, call = self._flying.pop(key)
        try:
            result = self._result(future, call)
            call.on_done()
            call.on_result(result)
        except FutureCancelledError:
            # The scheduler went away, and may be back.
            self._enqueue(running, call)
            return
        except Exception as error:
            running.error = running.error or error
        self._count(running)

    def _result(self, future: Any, call: Call) -> Any:
        if not (cause := self._hangs.get(str(future.key))):
            try:
                return future.result().result()
            except KilledWorker:
                cause = f"Each worker that ran {call.name} died, as by a crash or for lack of memory."
        # The task could not say so itself, and would stay Running in the UI.
        with suppress(ObjectNotFound, httpx.HTTPError):
            _context().client.set_task_run_state(future.task_run_id, Crashed(message=cause), force=True)
        raise LostTaskError(cause)

    def _count(self, running: _Running) -> None:
        running.left -= 1
        if not running.left:
            self._advance(running)

    def _advance(self, running: _Running) -> None:
        error, running.error = running.error, None
        with suppress(StopIteration):
            calls = running.plan.throw(error) if error else next(running.plan)
            while not calls:
                calls = next(running.plan)
            running.left = len(calls)
            for call in calls:
                self._enqueue(running, call)

    def _enqueue(self, running: _Running, call: Call) -> None:
        heapq.heappush(self._ready, (running.place, next(self._order), running, call))


def _survey(client: Client) -> tuple[int, dict[str, str]]:
    """The count of threads, and the tasks that hang. It waits as long as the client tries to reconnect."""
    while client.status in ("running", "connecting"):
        if client.status == "running" and (scheduler := client.scheduler):
            with suppress(OSError, RuntimeError):
                threads, events = client.sync(scheduler.ncores), client.sync(scheduler.events, topic=HANGS)
                return sum(threads.values()), dict(message for _, message in events)
        time.sleep(_SURVEY_EVERY)
    raise RunStoppedError("The Dask scheduler is gone; what was done is kept, so start it and run this again.")


def _context() -> Any:
    return FlowRunContext.get()


def _client() -> Client:
    try:
        return _context().task_runner.client
    except OSError as error:
        raise RunStoppedError("The Dask scheduler does not answer; start it and run this again.") from error


def _literal(name: str) -> str:
    """Prefect takes a run's name for a format string."""
    return name.replace("{", "{{").replace("}", "}}")
