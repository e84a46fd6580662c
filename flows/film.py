"""The main flow: every shot of a film, brought up to date."""

from collections.abc import Sequence
from functools import partial

from prefect import flow

from stereoroto.core.errors import DamagedFrameError, InputError
from stereoroto.core.frozen import Frozen
from stereoroto.core.media.selection import select_shots
from stereoroto.core.media.shots import Shot
from stereoroto.core.store.changes import changes_output, found_shots
from stereoroto.core.store.fixes import shot_recipe
from stereoroto.core.store.layout import Store
from stereoroto.core.store.recipe import batches
from stereoroto.core.store.status import ShotStatus, shot_status, whole_result
from stereoroto.flows.dispatch import Call, Plan, dispatch
from stereoroto.flows.progress import Progress
from stereoroto.flows.request import Prepared, Request, prepare
from stereoroto.tasks.steps import STEPS, measure, run_step
from stereoroto.tasks.work import Job

_SHARES = {"observe": 0.55, "link": 0.01, "finish": 0.43, "publish": 0.01}
"""Of a frame's time, roughly. They only steady the estimate of the time left."""


class Summary(Frozen):
    film: str
    shots: tuple[ShotStatus, ...]
    """Those that were asked for."""
    computed: tuple[str, ...]
    """The names of those that were not up to date already."""

    @property
    def failed(self) -> list[ShotStatus]:
        return [shot for shot in self.shots if shot.state == "failed"]


class ShotsFailedError(Exception):
    """The run ended with every shot that could be done."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        return "; ".join(f"{shot.name} failed: {shot.reason}" for shot in self.summary.failed[:20])


@flow(name="stereoroto", validate_parameters=False, persist_result=False)
def film_flow(request: Request, prepared: Prepared | None = None) -> Summary:
    """`prepared` saves preparing the request again."""
    prepared = prepared or prepare(request)
    store = prepared.store
    store.save()
    store.save(shots=tuple(prepared.listed or _find_shots(store)))
    return _update(store, select_shots(store.film, list(store.root.shots), request.frames, request.shots))


@flow(name="stereoroto shots", persist_result=False)
def shots_flow(store: str, names: list[str]) -> Summary:
    """Bring some shots up to date with the store's own recipe, as after a fix."""
    opened = Store.open(store)
    return _update(opened, [shot for shot in opened.root.shots if shot.name in names])


def _update(store: Store, chosen: Sequence[Shot]) -> Summary:
    recipe = store.root.recipe
    wanting = [shot for shot in chosen if shot_status(store, shot, recipe).state != "done"]
    with Progress(store.film.name, sum(len(shot.frames) for shot in wanting)) as progress:
        dispatch(_shot_plan(store, shot, progress) for shot in wanting)
    summary = Summary(
        film=store.film.name,
        shots=tuple(shot_status(store, shot, recipe) for shot in chosen),
        computed=tuple(shot.name for shot in wanting),
    )
    if summary.failed:
        raise ShotsFailedError(summary)
    return summary


def _find_shots(store: Store) -> Sequence[Shot]:
    output = changes_output(store)
    missing = [frames for frames in output.batches if not output.done(frames)]

    def plan(progress: Progress) -> Plan:
        yield [
            Call(
                measure,
                f"find shots {_numbers(store, one)}",
                (store.location, one),
                partial(progress.advance, len(one)),
            )
            for one in missing
        ]

    with Progress("finding shots", sum(map(len, missing))) as progress:
        dispatch([plan(progress)])
    return found_shots(store)


def _shot_plan(store: Store, shot: Shot, progress: Progress) -> Plan:
    recipe = shot_recipe(store, shot, store.root.recipe)
    job, outputs = (
        Job(store.location, shot, recipe),
        store.outputs(shot, recipe.fingerprints(shot), recipe.settings.batch),
    )
    parts = batches(shot.frames, recipe.settings.batch)
    try:
        store.write_record(shot, store.record(shot).model_copy(update={"failure": None}))
        for step in STEPS:
            calls = []
            for frames in [shot.frames] if step.whole_shot else parts:
                work, covered = _SHARES[step.name] * len(frames), parts if step.whole_shot else [frames]
                if all(outputs[stage].done(batch) for stage in step.stages for batch in covered):
                    progress.skip(work)
                else:
                    name = f"{store.film.name} {shot.name} {step.name} {_numbers(store, frames)}"
                    calls.append(Call(run_step, name, (job, step, frames), partial(progress.advance, work)))
            yield calls
        store.switch(shot, whole_result(store, shot, recipe))
    except Exception as error:
        plain = isinstance(error, DamagedFrameError | InputError)
        store.fail(shot, str(error) if plain else f"{type(error).__name__}: {error}")


def _numbers(store: Store, frames: range) -> str:
    return f"{store.film.number(frames[0])}-{store.film.number(frames[-1])}"
