"""Bringing shots up to date: which tasks to run, in what order, and what to do when one fails."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from prefect import get_run_logger

from stereoroto.core.base.errors import cause_of, is_disk_full
from stereoroto.core.pipeline.context import Job
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.status import shot_status
from stereoroto.core.pipeline.steps import STEPS
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import LeaseLostError
from stereoroto.flows.artifacts import RunArtifacts
from stereoroto.flows.dispatch import capacity, dispatch, is_mixed
from stereoroto.flows.plans import Call, Plan, RunStoppedError
from stereoroto.flows.progress import Progress
from stereoroto.tasks.steps import FinishedShot, complete_shot, run_step

_SHORT = 400
"""The most frames of a shot that may be a single task. It takes a worker a few minutes."""
_PAUSE = 5
"""Seconds between tries of a store that does not answer."""


class Update:
    """Brings shots up to date. `time_limit` is the seconds to wait for one stage of one batch, or for the store."""

    def __init__(self, store: Store, progress: Progress, artifacts: RunArtifacts, time_limit: float) -> None:
        self._store, self._progress, self._artifacts, self._time_limit = store, progress, artifacts, time_limit
        self._failed: list[StoredShot] = []
        self._counted: dict[StoredShot, float] = {}

    def run(self, shots: Sequence[StoredShot], urgent: Sequence[StoredShot] = ()) -> None:
        """Compute the shots, the urgent ones first.

        Those that fail get one more try after the others, by when a passing fault has had time to pass.
        """
        first = set(urgent)
        dispatch(self._plans([one for one in shots if one in first], [one for one in shots if one not in first]))
        again, self._failed = sorted(self._failed, key=self._store.place), []
        dispatch(self._plan(shot, last_try=True) for shot in again)

    def _plans(self, urgent: Sequence[StoredShot], others: Sequence[StoredShot]) -> Iterator[Plan]:
        """Plan each shot, either as a single task or spread out over the workers.

        A short shot is a single task while there is enough work behind it for every other worker. That makes a feature
        about 2,000 tasks and not 12,000. Urgent shots, long ones and the last are spread out. So are all while only
        some workers have a GPU, so that each step goes where it runs best.
        """
        yield from map(self._plan, urgent)
        behind, longest = sum(len(shot.frames) for shot in others), 0 if is_mixed() else _SHORT
        for shot in others:
            length = len(shot.frames)
            behind -= length
            yield self._plan(shot, whole=length <= longest and behind >= length * (capacity() - 1))

    def _plan(self, shot: StoredShot, *, whole: bool = False, last_try: bool = False) -> Plan:
        store = self._store
        try:
            job = Job(store.location, shot, Recipe.of(store, shot))
            if store.record(shot).failure:
                store.amend(shot, failure=None)
            # With its marker checks and its summing up, the last task is of one kind however the rest was done.
            spread = () if whole else STEPS[:-1]
            yield from self._spread(job, len(spread))
            name = self._name(shot, "" if whole else STEPS[-1].name, shot.frames)
            arguments = job, STEPS[len(spread) :], self._time_limit
            yield [Call(complete_shot, name, arguments, on_result=partial(self._switch, shot))]
        except Exception as error:
            self._fail(shot, error, last_try=last_try)

    def _spread(self, job: Job, count: int) -> Plan:
        """Plan a round of tasks for each of the first steps, on the batches that are not done."""
        outputs = job.recipe.outputs(self._store, job.shot.basis)
        for step in STEPS[:count]:
            calls, missing = [], {batch for stage in step.stages for batch in outputs[stage].missing()}
            for frames in step.task_frames(job):
                work = step.share_of_time(self._store.film(job.shot)) * len(frames)
                if frames in missing or (missing and step.whole_shot):
                    name, arguments = (
                        self._name(job.shot, step.name, job.in_plate(frames)),
                        (job, step, frames, self._time_limit),
                    )
                    counted = partial(self._count, job.shot, work)
                    calls.append(Call(run_step, name, arguments, counted, wants_gpu=step.wants_gpu))
                else:
                    self._count(job.shot, work, computed=False)
            yield calls

    def _switch(self, shot: StoredShot, finished: FinishedShot) -> None:
        self._store.switch(shot, finished.result)
        self._count(shot, len(shot.frames))
        self._artifacts.show(shot_status(self._store, shot), finished.thumbnail)

    def _fail(self, shot: StoredShot, error: Exception, *, last_try: bool) -> None:
        store, cause = self._store, cause_of(error)
        stop_if_full(store, error)
        if isinstance(error, LeaseLostError):
            raise RunStoppedError(cause) from error
        with_store_retries(store, partial(store.fail, shot, cause), self._time_limit)
        self._failed.append(shot)
        self._artifacts.show(with_store_retries(store, partial(shot_status, store, shot), self._time_limit))
        if last_try:
            self._count(shot, len(shot.frames), computed=False)
            get_run_logger().error("%s is set aside. %s", shot.name, cause)
        else:
            get_run_logger().warning("%s failed, and will be tried again at the end. %s", shot.name, cause)

    def _count(self, shot: StoredShot, work: float, *, computed: bool = True) -> None:
        """Add to the progress. A shot counts for no more than its frames, however often it is tried."""
        before = self._counted.get(shot, 0)
        self._counted[shot] = min(before + work, len(shot.frames))
        (self._progress.advance if computed else self._progress.skip)(self._counted[shot] - before)

    def _name(self, shot: StoredShot, step: str, frames: range) -> str:
        film, title = self._store.film(shot), self._store.root.name
        reel = f"reel {film.reels.index(film.reel_of(shot.start)) + 1}" if len(film.reels) > 1 else ""
        return " ".join(filter(None, (title, reel, shot.name, step, film.numbers(frames))))


def with_store_retries[T](store: Store, action: Callable[[], T], seconds: float) -> T:
    """Do something with the store, trying again for up to `seconds` while it does not answer.

    No shot can be done meanwhile, so the whole run waits. Raises RunStoppedError when the time is up, or if the disk is
    full.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except LeaseLostError as error:
            raise RunStoppedError(str(error)) from error
        except OSError as error:
            stop_if_full(store, error)
            if time.monotonic() > deadline:
                raise RunStoppedError(
                    f"The store {store.location} does not answer ({error.strerror or error});"
                    " what was done is kept, so run this again when it is back."
                ) from error
            get_run_logger().warning("Waiting for the store %s: %s", store.location, error)
            time.sleep(_PAUSE)


def stop_if_full(store: Store, error: Exception) -> None:
    """Raise RunStoppedError if an error says that the disk is full."""
    if is_disk_full(error):
        raise RunStoppedError(
            f"The disk is full at {store.location}; what was done is kept, so make room and run this again."
        ) from error
