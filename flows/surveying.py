"""Reading new plates on the cluster."""

from collections.abc import Sequence
from functools import partial

from stereoroto.core.base.errors import cause_of
from stereoroto.core.pipeline.conform.survey import Reading
from stereoroto.core.store.layout import Store
from stereoroto.flows.dispatch import dispatch
from stereoroto.flows.plans import Call, Plan, RunStoppedError
from stereoroto.flows.progress import Progress
from stereoroto.flows.update import stop_if_full, with_store_retries
from stereoroto.tasks.steps import read_pictures


def read_on_cluster(store: Store, time_limit: float, title: str, readings: Sequence[Reading]) -> None:
    """Do some readings as tasks. Those that fail get one more try after the others."""

    def plan(reading: Reading, *, last_try: bool) -> Plan:
        def keep(result: object) -> None:
            with_store_retries(store, partial(reading.keep, result), time_limit)
            progress.advance(reading.frames)

        try:
            if not reading.arrival.failure:
                yield [Call(read_pictures, reading.name, (reading.name, reading.work, time_limit), on_result=keep)]
        except RunStoppedError:
            raise
        except Exception as error:
            stop_if_full(store, error)
            if last_try:
                reading.arrival.failure = cause_of(error)
            else:
                again.append(reading)

    again: list[Reading] = []
    if readings:
        with Progress(title, sum(one.frames for one in readings)) as progress:
            dispatch(plan(one, last_try=False) for one in readings)
            dispatch(plan(one, last_try=True) for one in again)
