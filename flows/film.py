"""The main flow: every shot of a film, brought up to date."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

from prefect import flow, get_client, get_run_logger
from prefect.runtime import flow_run

from stereoroto.core.pipeline.status import film_status
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.flows.artifacts import RunArtifacts
from stereoroto.flows.dispatch import dispatch
from stereoroto.flows.engine import check_engine, engine
from stereoroto.flows.export import export_during_run
from stereoroto.flows.plans import Unsent
from stereoroto.flows.progress import Progress
from stereoroto.flows.request import Prepared, Request, check_resources, check_shots, claimed, prepare, settle
from stereoroto.flows.summary import Summary, notes_of
from stereoroto.flows.surveying import read_on_cluster
from stereoroto.flows.update import Update, with_store_retries
from stereoroto.tasks.watchdog import TIMEOUT

_MOST_NOTES = 200
"""In Prefect's log."""


class ShotsFailedError(Exception):
    """Some shots failed or could not be exported. The run has done every other."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        failed, total = self.summary.failed, len(self.summary.shots)
        if not failed:
            return f"These shots could not be exported: {', '.join(self.summary.unexported[:20])}."
        return " ".join(
            [f"{len(failed)} of {total} shots failed.", *(f"{one.name}: {one.reason}" for one in failed[:5])]
        )


@flow(name="stereoroto", validate_parameters=False, persist_result=False)
def film_flow(request: Request) -> Summary:
    """Check a request, and bring its film's store up to date."""
    return run_prepared(prepare(request))


@flow(name="stereoroto shots", persist_result=False)
def shots_flow(store: str, names: list[str]) -> Summary:
    """Bring some shots up to date with the store's own recipe, as after a fix. The caller holds its lock."""
    opened = Store.open(store)
    _name_run(opened.root.name)
    chosen = [shot for shot in opened.root.shots if shot.name in names]
    return _raise_if_failed(_update(opened, chosen, (), TIMEOUT))


def run_on_engine(prepared: Prepared, scheduler: str | None, workers: int | None) -> Summary:
    """Carry out a prepared request as a flow, on the engine that is named or on one of its own."""
    check_engine(scheduler, workers)
    check_resources(prepared)
    with claimed(prepared) as held, engine(scheduler, workers) as runner:
        update = Unsent(lambda: bring_up_to_date(held))

        @flow(name="stereoroto", validate_parameters=False, persist_result=False)
        def update_flow(request: Request) -> Summary:
            return update.run()

        try:
            return update_flow.with_options(task_runner=runner)(prepared.request)
        except ShotsFailedError as error:
            return error.summary


def run_prepared(prepared: Prepared) -> Summary:
    """Take the store's lock and carry out a prepared request. Call it within a flow that has a Dask task runner."""
    check_resources(prepared)
    with claimed(prepared) as held:
        return bring_up_to_date(held)


def bring_up_to_date(prepared: Prepared) -> Summary:
    """Read any new plates, compute the shots and export them. The caller has `claimed` the store, within a flow."""
    request, store = prepared.request, Store.open_or_new(prepared.store.location)
    _name_run(prepared.intake.name)
    if not prepared.settled:
        settle(store, prepared.intake, request, partial(read_on_cluster, store, request.timeout * 60))
        check_shots(store, request.chosen(store))
    shots = request.chosen(store) if request.is_selective else None
    summary = _update(store, shots, request.urgent(store), request.timeout)
    summary = summary.model_copy(update={"notes": notes_of(prepared, store)})
    for note in summary.notes[:_MOST_NOTES]:
        get_run_logger().info("%s", note)
    if request.export_to:
        reports = export_during_run(store, request.exports, request.export_to, request.chosen(store), dispatch)
        lines = tuple(line for report in reports for line in report.lines())
        missing = tuple(sorted({name for report in reports for name in report.missing}))
        summary = summary.model_copy(update={"exports": lines, "unexported": missing})
    return _raise_if_failed(summary)


def _update(store: Store, chosen: Sequence[StoredShot] | None, urgent: Sequence[StoredShot], timeout: float) -> Summary:
    statuses = partial(with_store_retries, store, partial(film_status, store, chosen), timeout * 60)
    before = statuses()
    pairs = zip(store.root.shots if chosen is None else chosen, before, strict=False)
    wanting = [shot for shot, status in pairs if status.wants_work]
    frames = sum(len(shot.frames) for shot in wanting)
    with Progress(store.root.name, frames) as progress, RunArtifacts(before, progress) as artifacts:
        Update(store, progress, artifacts, timeout * 60).run(wanting, urgent)
    return Summary(film=store.root.name, shots=tuple(statuses()), computed=tuple(shot.name for shot in wanting))


def _raise_if_failed(summary: Summary) -> Summary:
    """Raise ShotsFailedError if any shot failed. Otherwise Prefect would call the flow Completed."""
    if not summary.succeeded:
        raise ShotsFailedError(summary)
    return summary


def _name_run(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), name=name)
