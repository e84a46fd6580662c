"""The people stage: a shot's table of people in the source's pixels, with steady poses, names and doubts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.doubts import Doubt
from stereoroto.core.base.geometry import Box
from stereoroto.core.fixes.kinds import Name
from stereoroto.core.fixes.replay import give_names
from stereoroto.core.layers.doubts import close_calls, find_doubts, missed_people, stretches, unfilled_boxes
from stereoroto.core.media.film import Film
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.placing import placed_fix
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.pipeline.stages.correct import editable_tracks, paintings
from stereoroto.core.pose.steadying import steady_poses
from stereoroto.core.store.output import PendingBatch, Table, concatenated
from stereoroto.core.tracking.settings import TrackSettings


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    table, output = context.once(_shot_table), context.outputs["people"]
    if batch == output.batches[0]:
        right_only = [row for notes in _notes(context, "cut") for row in notes["right_only"]]
        pending.notes |= _resolve_names(context, [*table["person"].tolist(), *(person for _, person in right_only)])
        pending.notes["doubts"] = [doubt.model_dump() for doubt in _doubts(context, table, right_only)]
    rows = (table["frame"] >= batch.start) & (table["frame"] < batch.stop)
    pending.tabulate({name: column[rows] for name, column in table.items()})


def _shot_table(context: StageContext) -> Table:
    film, batches = context.film, context.outputs["people"].batches
    figures, samples = (concatenated(map(context.outputs[stage].table, batches)) for stage in ("cut", "pose"))
    keypoints = np.zeros((len(figures["frame"]), 17, 3), np.float32)
    for person in np.unique(samples["person"]):
        rows, own = figures["person"] == person, samples["person"] == person
        known = (samples[column][own] for column in ("frame", "keypoints", "fit"))
        keypoints[rows] = steady_poses(figures["frame"][rows], *known, mirrorings=context.methods.pose.mirrorings)
    zoom, corner = _to_source(film)
    # A model places the joints that the frame cuts off too, but nothing is known of them.
    keypoints[
        ~((keypoints[..., :2] > -0.5) & (keypoints[..., :2] < np.subtract(film.working_size, 0.5))).all(-1), 2
    ] = 0
    keypoints[..., :2] = (keypoints[..., :2] + 0.5) * zoom - 0.5 + corner
    table = figures | {
        "keypoints": keypoints,
        "box": _source_boxes(film, figures["box"]),
        "nearness": (figures["nearness"] * zoom[0]).astype(np.float32),
        "area": np.rint(figures["area"] * zoom.prod()).astype(np.int32),
    }
    for frame, eye, person, _ in (one for batch in batches for one in paintings(context, batch)):
        painted = (table["frame"] == frame) & (table["person"] == person)
        if eye == 0:
            table["confidence"][painted], table["holes"][painted] = 1, 0
        else:
            table["unseen"][painted] = 0
    return table


def _doubts(context: StageContext, table: Table, right_only: Sequence[tuple[int, int]]) -> list[Doubt]:
    """Gather the shot's doubts, in order of time. `right_only` has the frames of those whom the left never sees."""
    film, frames, detected = context.film, context.job.frames, context.outputs["detect"]

    def in_source(box: Sequence[int]) -> Box:
        return Box(*_source_boxes(film, np.array(box)).tolist())

    threshold = context.settings.table(TrackSettings).threshold
    detections = (one for batch in detected.batches for one in tables.unpack_detections(detected.table(batch)))
    sure = [
        replace(one, box=in_source(one.box)) for one in detections if one.kind == "person" and one.score >= threshold
    ]
    rows = (row for notes in _notes(context, "track") for row in notes["unexplained"])
    entrances = [(frame, in_source(box)) for notes in _notes(context, "link") for frame, box in notes["close_calls"]]
    doubts = find_doubts(table, frames, film.active.box)
    doubts += missed_people(table, frames, [Detection(frame, in_source(box), score) for frame, box, score in rows])
    doubts += unfilled_boxes(table, frames, sure) + close_calls(table, frames, entrances)
    for person in {person for _, person in right_only}:
        own = np.array([frame for frame, other in right_only if other == person])
        doubts += stretches("eyes disagree", person, own, np.ones(len(own)))
    return sorted(doubts, key=lambda doubt: (doubt.first, doubt.person))


def _notes(context: StageContext, stage: str) -> list[dict[str, Any]]:
    return list(map(context.outputs[stage].notes, context.outputs[stage].batches))


def _to_source(film: Film) -> tuple[np.ndarray, np.ndarray]:
    """Find the scale and the offset, in x and y, from the working size to the source's pixels."""
    return np.array([film.active.width, film.active.height]) / film.working_size, np.array(
        [film.active.x, film.active.y]
    )


def _source_boxes(film: Film, boxes: np.ndarray) -> np.ndarray:
    zoom, corner = _to_source(film)
    return np.rint(boxes * np.tile(zoom, 2) + np.tile(corner, 2)).astype(np.int32)


def _resolve_names(context: StageContext, seen: list[int]) -> dict[str, Any]:
    """Name everyone, and list the fixes that found nobody."""
    notes = _notes(context, "correct")
    tracks = editable_tracks(context, partial(tables.read_edited_tracks, context.outputs))
    fixes = {key: fix for key in context.recipe.names if isinstance(fix := placed_fix(context, key), Name)}
    given, lost = give_names(tracks, fixes)
    everyone = sorted({*seen, *(person for one in notes for person in one["placed"])})
    return {
        "names": {person: given.get(person, f"person{person}") for person in everyone},
        "lost": notes[0]["lost"] + lost + [key for key in context.recipe.names if key not in fixes],
    }


STAGE = Stage(
    name="people",
    version=3,
    compute=_compute,
    inputs=("pose",),
    whole_shot=True,
    depends_on=lambda recipe: {"names": recipe.names},
)
