"""The main flow: every shot of a film, brought up to date."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

from prefect import flow, get_client
from prefect.runtime import flow_run

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.pipeline.forecast import check_space
from stereoroto.core.pipeline.status import ShotStatus, film_status
from stereoroto.core.store.layout import Store, check_claim
from stereoroto.core.store.lock import holding
from stereoroto.flows.artifacts import RunArtifacts
from stereoroto.flows.export import export_during_run
from stereoroto.flows.progress import Progress
from stereoroto.flows.request import TIMEOUT, Prepared, Request, check_resources, prepare
from stereoroto.flows.update import Update, find_shots, with_store_retries


class Summary(Frozen):
    """How a run ended."""

    film: str
    shots: tuple[ShotStatus, ...]
    """The shots that were asked for."""
    computed: tuple[str, ...] = ()
    """The names of those that were neither up to date already nor locked."""
    exports: tuple[str, ...] = ()
    """What was exported, in lines for the user."""
    unexported: tuple[str, ...] = ()
    """The names of the shots that an export lacks."""

    @property
    def failed(self) -> list[ShotStatus]:
        return [shot for shot in self.shots if shot.state == "failed"]

    @property
    def succeeded(self) -> bool:
        return not (self.failed or self.unexported)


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


@flow(name="stereoroto", validate_parameters=False, persist_result=False)
def update_flow(request: Request, has_shots: bool) -> Summary:
    """Find a film's shots if need be, bring them up to date, and export them.

    The caller has checked the request, holds the store's lock and has saved its claim. So it need start no engine for a
    request that is refused, or that has nothing to do.
    """
    store = Store.open(request.store)
    _name_run(store.film.name)
    if not has_shots:
        store.save(shots=tuple(find_shots(store, request.timeout * 60)))
        check_space(store, request.chosen(store))
    summary = _update(store, request.chosen(store), request.urgent(store), request.timeout)
    if request.export_to:
        reports = export_during_run(store, request.exports, request.export_to, request.chosen(store))
        lines = tuple(line for report in reports for line in report.lines())
        missing = tuple(sorted({name for report in reports for name in report.missing}))
        summary = summary.model_copy(update={"exports": lines, "unexported": missing})
    return _raise_if_failed(summary)


@flow(name="stereoroto shots", persist_result=False)
def shots_flow(store: str, names: list[str]) -> Summary:
    """Bring some shots up to date with the store's own recipe, as after a fix. Locked shots are left as they are."""
    with Store.held(store) as opened:
        _name_run(opened.film.name)
        chosen = [shot for shot in opened.root.shots if shot.name in names]
        return _raise_if_failed(_update(opened, chosen, (), TIMEOUT))


def run_prepared(prepared: Prepared) -> Summary:
    """Take the store's lock and carry out a prepared request. Call it within a flow that has a Dask task runner."""
    check_resources(prepared)
    with holding(prepared.store.location):
        save_claim(prepared)
        return update_flow.fn(prepared.request, prepared.has_shots)


def save_claim(prepared: Prepared) -> None:
    """Write the film and its recipe to the store, whose lock the caller holds.

    The claim is checked again, since another film may have come before the lock was taken.
    """
    check_claim(prepared.store.location, prepared.store.film)
    prepared.store.save()


def _update(store: Store, chosen: Sequence[Shot], urgent: Sequence[Shot], timeout: float) -> Summary:
    statuses = partial(with_store_retries, store, partial(film_status, store, chosen), timeout * 60)
    before = statuses()
    wanting = [shot for shot, status in zip(chosen, before, strict=True) if status.wants_work]
    frames = sum(len(shot.frames) for shot in wanting)
    with Progress(store.film.name, frames) as progress, RunArtifacts(before, progress) as artifacts:
        Update(store, progress, artifacts, timeout * 60).run(wanting, urgent)
    return Summary(film=store.film.name, shots=tuple(statuses()), computed=tuple(shot.name for shot in wanting))


def _raise_if_failed(summary: Summary) -> Summary:
    """Raise ShotsFailedError if any shot failed. Otherwise Prefect would call the flow Completed."""
    if not summary.succeeded:
        raise ShotsFailedError(summary)
    return summary


def _name_run(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), name=name)
