"""Running stages. Neighbours that work on the same frames form one step, and so share a task and its pictures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, groupby

import numpy as np

from stereoroto.core.base.frames import batches
from stereoroto.core.media.film import Film
from stereoroto.core.models.network import GRAPHS_VERSION, using_networks
from stereoroto.core.pipeline.context import Job, StageContext
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.pipeline.stages import ON_REQUEST, STAGES
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.integrity import tally
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output
from stereoroto.core.store.records import Result

Guard = Callable[[str], AbstractContextManager[None]]
"""Surrounds each stage's work, and is told in words what that is."""

_HELD = 96
"""The most frames whose pictures a worker keeps: 300 MB in stereo."""
_LEAST_SECONDS = 0.01
"""For a frame, in a stage that states no cost."""


@dataclass(frozen=True)
class Step:
    """Stages that run in one task, once the shot's earlier steps are done."""

    stages: tuple[str, ...]
    whole_shot: bool

    @property
    def name(self) -> str:
        return "+".join(self.stages)

    @property
    def wants_gpu(self) -> bool:
        return any((STAGES | ON_REQUEST)[name].wants_gpu for name in self.stages)

    def task_frames(self, job: Job) -> list[range]:
        """List the frames of each of its tasks."""
        return [job.frames] if self.whole_shot else batches(job.frames, job.recipe.settings.batch)

    def share_of_time(self, film: Film) -> float:
        """Guess its share of a frame's time."""
        seconds = {name: max(stage.cost.seconds(film), _LEAST_SECONDS) for name, stage in STAGES.items()}
        return sum(seconds[name] for name in self.stages) / sum(seconds.values())


def _steps() -> Iterator[Step]:
    waits = accumulate(stage.reads_around for stage in STAGES.values())
    keys = {name: (stage.whole_shot, count) for (name, stage), count in zip(STAGES.items(), waits, strict=True)}
    return (Step(tuple(names), whole_shot) for (whole_shot, _), names in groupby(STAGES, keys.__getitem__))


STEPS = tuple(_steps())


def perform(
    job: Job, step: Step, frames: range, guard: Guard = lambda _: nullcontext(), context: StageContext | None = None
) -> None:
    """Compute whatever is not done yet of a step, on the frames of one of its tasks."""
    context = context or StageContext(job)
    for name in step.stages:
        with guard(f"The {name} stage of frames {context.film.numbers(job.in_plate(frames))}"):
            run_stage((STAGES | ON_REQUEST)[name], context, frames)


def perform_all(job: Job, steps: Sequence[Step], guard_of: Callable[[Step], Guard]) -> None:
    """Run some steps over a whole shot. One that is short enough to hold keeps its pictures from step to step."""
    shared = StageContext(job) if len(job.frames) <= _HELD else None
    for step in steps:
        for frames in step.task_frames(job):
            perform(job, step, frames, guard_of(step), shared)
            if shared:
                shared.forget_footage()


def run_stage(stage: Stage, context: StageContext, frames: range) -> None:
    """Write one batch, unless it is done. A stage that works on the whole shot writes all, so that they agree."""
    output = context.outputs[stage.name]
    together = output.batches if stage.whole_shot else [frames]
    if all(map(output.done, together)):
        return
    for batch in together:
        with output.writing(batch) as pending, using_networks() as networks:
            stage.compute(context, batch, pending)
            context.check_pictures()
            pending.notes["precisions"] = sorted({network.precision for network in networks})
    context.forget_shot_work()


def whole_result(store: Store, shot: StoredShot, recipe: Recipe) -> Result:
    """Sum up a shot whose every batch is done. Raises DamagedStoreError if one is not."""
    outputs = recipe.outputs(store, shot.basis)
    if lost := next(((output, batch) for output in outputs.values() for batch in output.missing()), None):
        raise Output.lost(*lost)
    notes = {name: [output.notes(batch) for batch in output.batches] for name, output in outputs.items()}
    people = np.concatenate([outputs["people"].column(batch, "person") for batch in outputs["people"].batches])
    precisions = {name: {one for batch in own for one in batch.get("precisions", ())} for name, own in notes.items()}
    return Result(
        basis=shot.basis,
        fingerprints=recipe.fingerprints(shot.basis),
        recipe=recipe.stored(),
        tallies={name: tally(store.keys.listing(output.path)) for name, output in outputs.items()},
        ingredients=recipe.ingredient_prints(shot.basis),
        versions={name: stage.version for name, stage in STAGES.items()},
        graphs=GRAPHS_VERSION if any(precisions.values()) else None,
        precisions={name: tuple(sorted(used)) for name, used in precisions.items() if used},
        batch=recipe.settings.batch,
        active=store.film(shot).active,
        people=len(np.unique(people)),
        seconds={name: round(sum(batch["seconds"] for batch in own), 3) for name, own in notes.items()},
        finished=datetime.now(UTC),
    )
