"""The people stage: a shot's table of people in the source's pixels, with their identities, poses, names and doubts.

Swaps, splits, merges, drops and names take effect here, after the mattes are made, and so cost next to nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from stereoroto.core.base.detection import PERSON, Detection
from stereoroto.core.base.doubts import Doubt
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.people import usual_name
from stereoroto.core.base.relabelling import Relabelling
from stereoroto.core.fixes.identities import Identities, Place, give_names
from stereoroto.core.fixes.kinds import Drop, Name, Relation
from stereoroto.core.layers.doubts import (
    close_calls,
    find_doubts,
    missed_people,
    stopped_fixes,
    stretches,
    unfilled_boxes,
)
from stereoroto.core.media.film import Film
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.placing import placed_fix
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.pipeline.stages.correct import editable_tracks, paintings
from stereoroto.core.pose.steadying import steady_poses
from stereoroto.core.store.output import PendingBatch, Table, concatenated
from stereoroto.core.tracking.settings import TrackSettings


@dataclass(frozen=True)
class _Cast:
    relabelling: Relabelling
    names: dict[int, str]
    lost: list[str]
    """The keys of the fixes that found nobody."""


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    table, notes = context.once(_whole_shot)
    pending.notes |= notes if batch == context.outputs["people"].batches[0] else {}
    rows = (table["frame"] >= batch.start) & (table["frame"] < batch.stop)
    pending.tabulate({name: column[rows] for name, column in table.items()})


def _whole_shot(context: StageContext) -> tuple[Table, dict[str, Any]]:
    cast, figures, tracked = _cast(context), _figures(context), tables.read_classes(context.outputs)
    id_at, table = cast.relabelling.id_at, _relabelled(figures, cast.relabelling)
    right_only = [row for notes in _notes(context, "cut") for row in notes["right_only"]]
    placed = [row for notes in _notes(context, "correct") for row in notes["placed"]]
    seen = [*zip(figures["frame"].tolist(), figures["person"].tolist(), strict=True), *right_only, *placed]
    classes = {person: tracked.get(track, PERSON) for frame, track in seen[::-1] if (person := id_at(track, frame))}
    table["keypoints"] = _poses(context, table, cast.relabelling, classes)
    alone = [(frame, person) for frame, track in right_only if (person := id_at(track, frame))]
    return table, {
        "names": {person: cast.names.get(person, usual_name(classes[person], person)) for person in sorted(classes)},
        "classes": {person: label for person, label in classes.items() if label != PERSON},
        "relabelling": cast.relabelling.model_dump(mode="json"),
        "lost": cast.lost,
        "doubts": [doubt.model_dump() for doubt in _doubts(context, table, figures, cast.relabelling, alone)],
    }


def _cast(context: StageContext) -> _Cast:
    """Go on from the fixes that the correct stage applied, with those that only relabel and name."""
    before, recipe = _notes(context, "correct")[0], context.recipe
    tracks = editable_tracks(context, partial(tables.read_edited_tracks, context.outputs))
    identities = Identities(tracks, Relabelling.model_validate(before["relabelling"]), before["last_id"])
    given, lost = {key: (Place(*place), name) for key, (place, name) in before["props"].items()}, before["lost"]
    for key in (*recipe.relabels, *recipe.names):
        fix = placed_fix(context, key)
        if isinstance(fix, Name) and (place := identities.locate(fix.who)):
            given[key] = place, fix.name
        elif not (isinstance(fix, Drop | Relation) and identities.apply(key, fix)):
            lost.append(key)
    names, refused = give_names(identities.relabelling, given)
    return _Cast(identities.relabelling, names, lost + refused)


def _figures(context: StageContext) -> Table:
    """Read the cut's row for each track on each frame, in the source's pixels."""
    film, cut = context.film, context.outputs["cut"]
    table, (zoom, _) = concatenated(map(cut.table, cut.batches)), film.to_source
    table |= {
        "box": _source_boxes(film, table["box"]),
        "nearness": (table["nearness"] * zoom[0]).astype(np.float32),
        "area": np.rint(table["area"] * zoom.prod()).astype(np.int32),
    }
    for frame, eye, person, _ in (one for batch in cut.batches for one in paintings(context, batch)):
        painted = (table["frame"] == frame) & (table["person"] == person)
        if eye == 0:
            table["confidence"][painted], table["holes"][painted] = 1, 0
        else:
            table["unseen"][painted] = 0
    return table


def _relabelled(figures: Table, relabelling: Relabelling) -> Table:
    """Make a row of each person on each frame. Tracks that are one person add up, and the largest speaks for them."""
    people, frames = relabelling.ids_at(figures["person"], figures["frame"]), figures["frame"]
    rows = np.lexsort((-figures["area"][:, 0], people, frames))
    table = {name: column[rows[people[rows] > 0]] for name, column in (figures | {"person": people}).items()}
    if len(firsts := np.unique(np.column_stack([table["frame"], table["person"]]), axis=0, return_index=True)[1]):
        corners = np.minimum.reduceat(table["box"][:, :2], firsts), np.maximum.reduceat(table["box"][:, 2:], firsts)
        totals = {"box": np.hstack(corners), "area": np.add.reduceat(table["area"], firsts, dtype=np.int32)}
        table = {name: column[firsts] for name, column in table.items()} | totals
    table = {name: column[np.lexsort((table["rank"], table["frame"]))] for name, column in table.items()}
    places = np.arange(len(table["frame"])) - np.searchsorted(table["frame"], table["frame"])
    return table | {"rank": places.astype(np.int32)}


def _poses(context: StageContext, table: Table, relabelling: Relabelling, classes: Mapping[int, str]) -> np.ndarray:
    """Find one steady pose for each row of a person. A thing's keypoints are all zeros."""
    film, samples = context.film, concatenated(map(context.outputs["pose"].table, context.outputs["pose"].batches))
    people, order = relabelling.ids_at(samples["person"], samples["frame"]), np.argsort(samples["frame"], kind="stable")
    keypoints, (zoom, corner) = np.zeros((len(table["frame"]), 17, 3), np.float32), film.to_source
    for person in (one for one, label in classes.items() if label == PERSON):
        rows, own = table["person"] == person, order[people[order] == person]
        if not (rows.any() and len(own)):
            continue
        known = (samples[column][own] for column in ("frame", "keypoints", "fit"))
        poses = steady_poses(table["frame"][rows], *known, mirrorings=context.methods.pose.mirrorings)
        # A model places the joints that the frame cuts off too, but nothing is known of them.
        poses[..., 2] *= ((poses[..., :2] > -0.5) & (poses[..., :2] < np.subtract(film.working_size, 0.5))).all(-1)
        poses[..., :2] = (poses[..., :2] + 0.5) * zoom - 0.5 + corner
        keypoints[rows] = poses
    return keypoints


def _doubts(
    context: StageContext, table: Table, figures: Table, relabelling: Relabelling, right_only: Sequence[tuple[int, int]]
) -> list[Doubt]:
    """Gather the shot's doubts, in order of time. `right_only` has the frames of those whom the left never sees."""
    film, frames, detected = context.film, context.job.frames, context.outputs["detect"]

    def in_source(box: Sequence[int]) -> Box:
        return Box(*_source_boxes(film, np.array(box)).tolist())

    threshold = context.settings.table(TrackSettings).threshold
    detections = (one for batch in detected.batches for one in tables.read_detections(detected, batch))
    sure = [
        replace(one, box=in_source(one.box)) for one in detections if one.kind == "person" and one.score >= threshold
    ]
    rows = (row for notes in _notes(context, "track") for row in notes["unexplained"])
    entrances = [(frame, in_source(box)) for notes in _notes(context, "link") for frame, box in notes["close_calls"]]
    stops = [(relabelling.id_at(track, frame), frame) for track, frame in _notes(context, "correct")[0]["stops"]]
    doubts = find_doubts(table, frames, film.active.box)
    # Whoever has been dropped was not missed.
    doubts += missed_people(figures, frames, [Detection(frame, in_source(box), score) for frame, box, score in rows])
    doubts += unfilled_boxes(table, frames, sure) + close_calls(table, frames, entrances) + stopped_fixes(frames, stops)
    for person in {person for _, person in right_only}:
        own = np.array(sorted(frame for frame, other in right_only if other == person))
        doubts += stretches("eyes disagree", person, own, np.ones(len(own)))
    meant = {
        (person, step.start - side)
        for step in relabelling.steps
        for person in (*step.ids, *step.ids.values())
        for side in (0, 1)
    }
    kept = (one for one in doubts if not (one.reason == "track lost" and (one.person, one.first) in meant))
    return sorted(kept, key=lambda doubt: (doubt.first, doubt.person))


def _notes(context: StageContext, stage: str) -> list[dict[str, Any]]:
    return list(map(context.outputs[stage].notes, context.outputs[stage].batches))


def _source_boxes(film: Film, boxes: np.ndarray) -> np.ndarray:
    zoom, corner = film.to_source
    return np.rint(boxes * np.tile(zoom, 2) + np.tile(corner, 2)).astype(np.int32)


STAGE = Stage(
    name="people",
    version=5,
    compute=_compute,
    inputs=("pose",),
    whole_shot=True,
    depends_on=lambda recipe: {"names": recipe.names, "fixes": (*recipe.fixes, *recipe.relabels)},
)
