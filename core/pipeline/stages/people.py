"""The people stage: a shot's table of people in the source's pixels, with steady poses, names and doubts."""

from functools import partial
from typing import Any

import numpy as np

from stereoroto.core.fixes.kinds import Name
from stereoroto.core.fixes.replay import give_names
from stereoroto.core.layers.doubts import find_doubts
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.pipeline.stages.correct import editable_tracks, paintings
from stereoroto.core.pose.steadying import steady_poses
from stereoroto.core.store.fixes import read_fix
from stereoroto.core.store.output import PendingBatch, Table, joined


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    table, output = context.once(_shot_table), context.outputs["people"]
    if batch == output.batches[0]:
        doubts = [doubt.model_dump() for doubt in find_doubts(table, output.frames, context.film.active.box)]
        pending.notes |= _resolve_names(context, np.unique(table["person"]).tolist()) | {"doubts": doubts}
    rows = (table["frame"] >= batch.start) & (table["frame"] < batch.stop)
    pending.tabulate({name: column[rows] for name, column in table.items()})


def _shot_table(context: StageContext) -> Table:
    film, batches = context.film, context.outputs["people"].batches
    figures, samples = (joined(map(context.outputs[stage].table, batches)) for stage in ("cut", "pose"))
    keypoints = np.zeros((len(figures["frame"]), 17, 3), np.float32)
    for person in np.unique(samples["person"]):
        rows, own = figures["person"] == person, samples["person"] == person
        known = (samples[column][own] for column in ("frame", "keypoints", "fit"))
        keypoints[rows] = steady_poses(figures["frame"][rows], *known, mirrorings=context.methods.pose.mirrorings)
    zoom = np.array([film.active.width, film.active.height]) / film.working_size
    corner = np.array([film.active.x, film.active.y])
    keypoints[..., :2] = (keypoints[..., :2] + 0.5) * zoom - 0.5 + corner
    table = figures | {
        "keypoints": keypoints,
        "box": np.rint(figures["box"] * np.tile(zoom, 2) + np.tile(corner, 2)).astype(np.int32),
        "nearness": (figures["nearness"] * zoom[0]).astype(np.float32),
        "area": np.rint(figures["area"] * zoom.prod()).astype(np.int32),
    }
    for frame, eye, person, _ in (one for batch in batches for one in paintings(context, batch)):
        if eye == 0:
            table["confidence"][(table["frame"] == frame) & (table["person"] == person)] = 1
    return table


def _resolve_names(context: StageContext, seen: list[int]) -> dict[str, Any]:
    """Name everyone, and list the fixes that found nobody."""
    corrected = context.outputs["correct"]
    notes = [corrected.notes(batch) for batch in corrected.batches]
    tracks = editable_tracks(context, partial(tables.read_edited_tracks, context.outputs))
    fixes = {key: fix for key in context.recipe.names if isinstance(fix := read_fix(context.store, key), Name)}
    given, lost = give_names(tracks, fixes)
    everyone = sorted({*seen, *(person for one in notes for person in one["placed"])})
    return {
        "names": {person: given.get(person, f"person{person}") for person in everyone},
        "lost": notes[0]["lost"] + lost,
    }


STAGE = Stage(
    name="people",
    version=1,
    compute=_compute,
    inputs=("pose",),
    whole_shot=True,
    depends_on=lambda recipe: {"names": recipe.names},
)
