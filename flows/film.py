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
from stereoroto.flows.board import Board
from stereoroto.flows.export import export_during_run
from stereoroto.flows.progress import Progress
from stereoroto.flows.request import TIMEOUT, Prepared, Request, check_resources, prepare
from stereoroto.flows.update import Update, find_shots, patiently


class Summary(Frozen):
    film: str
    shots: tuple[ShotStatus, ...]
    """Those that were asked for."""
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
    """The run ended with every shot that could be done."""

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
    """A request from its first check to its end."""
    return carry_out(prepare(request))


@flow(name="stereoroto", validate_parameters=False, persist_result=False)
def begun_flow(request: Request, has_shots: bool) -> Summary:
    """The rest of `film_flow`, for a caller that checks and begins first, and so need start no engine in vain."""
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
    return _judged(summary)


@flow(name="stereoroto shots", persist_result=False)
def shots_flow(store: str, names: list[str]) -> Summary:
    """Bring some shots up to date with the store's own recipe, as after a fix. Locked shots are left as they are."""
    with Store.held(store) as opened:
        _name_run(opened.film.name)
        return _judged(_update(opened, [shot for shot in opened.root.shots if shot.name in names], (), TIMEOUT))


def carry_out(prepared: Prepared) -> Summary:
    """Within a flow that has a Dask task runner."""
    check_resources(prepared)
    with holding(prepared.store.location):
        begin(prepared)
        return begun_flow.fn(prepared.request, prepared.has_shots)


def begin(prepared: Prepared) -> None:
    """Write the film and its recipe. The caller holds the lock, and another film may have come before it did."""
    check_claim(prepared.store.location, prepared.store.film)
    prepared.store.save()


def _update(store: Store, chosen: Sequence[Shot], urgent: Sequence[Shot], timeout: float) -> Summary:
    statuses = partial(patiently, store, partial(film_status, store, chosen), timeout * 60)
    before = statuses()
    wanting = [shot for shot, status in zip(chosen, before, strict=True) if status.wants_work]
    frames = sum(len(shot.frames) for shot in wanting)
    with Progress(store.film.name, frames) as progress, Board(before, progress) as board:
        Update(store, progress, board, timeout * 60).run(wanting, urgent)
    return Summary(film=store.film.name, shots=tuple(statuses()), computed=tuple(shot.name for shot in wanting))


def _judged(summary: Summary) -> Summary:
    """Prefect would call the flow Completed, whatever became of its tasks."""
    if not summary.succeeded:
        raise ShotsFailedError(summary)
    return summary


def _name_run(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), name=name)
