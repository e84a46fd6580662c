"""Keeping the cluster fed, with a bounded number of tasks in flight and the earliest work first."""

import heapq
import itertools
import queue
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dask.config
import httpx
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from stereoroto.flows.placement import Placement
from stereoroto.flows.plans import Call, LostTaskError, Plan, RunStoppedError
from stereoroto.flows.reaching import keep_off_proxies, settings_for_workers
from stereoroto.tasks.preload import HAS_GPU
from stereoroto.tasks.watchdog import HANGS

_POLL_EVERY = 1.0
"""Seconds between looks at the cluster, for workers that have come, gone or hung."""
_PATIENCE = 3
"""How many of Dask's timeouts a client gets to reconnect. One that fails in the attempt says "connecting" for ever."""


@dataclass
class _OpenPlan:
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
    """Count the tasks that the flow's cluster runs at once."""
    return max(sum(_poll_cluster(_client())[0].values()), 1)


def is_mixed() -> bool:
    """Tell whether some of the cluster's workers have a GPU, and others none."""
    _poll_cluster(_client(), placement := Placement())
    return placement.is_mixed


class _Dispatcher:
    """Runs plans with one task in flight for each thread, and none waiting behind it.

    Dask blames a worker's death on every task that it had been given, so one that waited would be set aside together
    with the culprit. Handing a worker its next task takes a few hundredths of a second.
    """

    def __init__(self, plans: Iterable[Plan]) -> None:
        self._client = _client()
        keep_off_proxies(self._client)
        self._unopened = (_OpenPlan(plan, place) for place, plan in enumerate(plans))
        self._ready: list[tuple[int, int, _OpenPlan, Call]] = []
        self._in_flight: dict[str, tuple[Future, _OpenPlan, Call]] = {}
        self._ended: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._order, self._room, self._polled = itertools.count(), 1, -float("inf")
        self._hangs: dict[str, str] = {}
        self._placement = Placement()

    def run(self) -> None:
        while True:
            if time.monotonic() - self._polled > _POLL_EVERY or self._client.status != "running":
                self._poll()
            self._fill()
            if not self._in_flight:
                return
            with suppress(queue.Empty):
                self._collect(self._ended.get(timeout=_POLL_EVERY))

    def _poll(self) -> None:
        """Count the cluster's threads anew, and cancel the tasks that hang."""
        threads, self._hangs = _poll_cluster(self._client, self._placement)
        self._room, self._polled = max(sum(threads.values()), 1), time.monotonic()
        for key in self._hangs.keys() & self._in_flight.keys():
            self._in_flight[key][0].cancel()

    def _fill(self) -> None:
        """Submit calls, opening further plans as needed, until every thread has one."""
        while len(self._in_flight) < self._room:
            if self._ready:
                *_, active, call = heapq.heappop(self._ready)
                if active.error:
                    self._count_ended(active)
                else:
                    self._submit(active, call)
            elif opened := next(self._unopened, None):
                self._advance(opened)
            else:
                return

    def _submit(self, active: _OpenPlan, call: Call) -> None:
        # Through the task runner's client, which takes a key. Without one, Dask would hash every argument.
        task = call.task.in_prefect.with_options(task_run_name=_literal(call.name))
        worker = self._placement.place(key := f"{task.name}-{uuid.uuid4().hex}", wants_gpu=call.wants_gpu)
        # If that worker goes, Dask may give the task to another.
        wish = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with settings_for_workers():
            future = self._client.submit(task, *call.arguments, key=key, return_type="state", **wish)
        self._in_flight[key] = future, active, call
        future.add_done_callback(lambda _: self._ended.put(key))

    def _collect(self, key: str) -> None:
        """Take a task that has ended, and hand its result to its call or its error to its plan."""
        future, active, call = self._in_flight.pop(key)
        self._placement.release(key)
        try:
            result = self._result(future, call)
            call.on_done()
            call.on_result(result)
        except FutureCancelledError:
            # The scheduler went away, and may be back.
            self._enqueue(active, call)
            return
        except Exception as error:
            active.error = active.error or error
        self._count_ended(active)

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

    def _count_ended(self, active: _OpenPlan) -> None:
        active.left -= 1
        if not active.left:
            self._advance(active)

    def _advance(self, active: _OpenPlan) -> None:
        """Queue a plan's next round of calls, first raising in it any error of the last."""
        error, active.error = active.error, None
        with suppress(StopIteration):
            calls = active.plan.throw(error) if error else next(active.plan)
            while not calls:
                calls = next(active.plan)
            active.left = len(calls)
            for call in calls:
                self._enqueue(active, call)

    def _enqueue(self, active: _OpenPlan, call: Call) -> None:
        heapq.heappush(self._ready, (active.place, next(self._order), active, call))


def _poll_cluster(client: Client, placement: Placement | None = None) -> tuple[dict[str, int], dict[str, str]]:
    """Ask for each worker's threads and the tasks that hang, waiting as long as the client tries to reconnect."""
    deadline = time.monotonic() + _PATIENCE * parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    while client.status == "running" or (client.status == "connecting" and time.monotonic() < deadline):
        if client.status == "running" and (scheduler := client.scheduler):
            with suppress(OSError, RuntimeError):
                threads, events = client.sync(scheduler.ncores), client.sync(scheduler.events, topic=HANGS)
                if placement and not placement.knows(threads):
                    workers = client.sync(scheduler.identity, n_workers=-1)["workers"]
                    placement.update(threads, {one for one in threads if workers.get(one, {}).get(HAS_GPU)})
                return threads, dict(message for _, message in events)
        time.sleep(_POLL_EVERY)
    raise RunStoppedError("The Dask scheduler is gone; what was done is kept, so start it and run this again.")


def _context() -> Any:
    return FlowRunContext.get()


def _client() -> Client:
    try:
        return _context().task_runner.client
    except OSError as error:
        raise RunStoppedError("The Dask scheduler does not answer; start it and run this again.") from error


def _literal(name: str) -> str:
    """Escape the braces in a run's name, which Prefect takes for a format string."""
    return name.replace("{", "{{").replace("}", "}}")
