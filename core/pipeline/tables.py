"""Detections, tracks and constraints, to and from the store's tables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stereoroto.core.base.detection import KINDS, PERSON, PROP, Detection
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.parts import PartMap
from stereoroto.core.base.shapes import Shape
from stereoroto.core.base.torso import Torso
from stereoroto.core.base.tracks import Keyframe, Track, merged
from stereoroto.core.layers.constraints import Constraint
from stereoroto.core.layers.other_eye import RightTrack
from stereoroto.core.store.output import Output, Table, overlapping
from stereoroto.core.tracking.linking import Traits

_LOGIT_STEPS = 10
"""Logits are stored as int8, in tenths."""
_SHAPE_COLUMNS = {"frames": "i4", "offsets": "c16", "turns": "c16", "points": "c16", "feathers": "f4"}


def pack_detections(rows: Sequence[Detection]) -> Table:
    """Make a row of each detection. Their labels belong in the batch's notes."""
    torsos = {"torso": np.array([row.torso for row in rows], np.float32)} if any(row.torso for row in rows) else {}
    return {
        "frame": np.array([row.frame for row in rows], np.int32),
        "box": np.array([row.box for row in rows], np.int32).reshape(-1, 4),
        "score": np.array([row.score for row in rows], np.float32),
        "kind": np.array([KINDS.index(row.kind) for row in rows], np.uint8),
        **torsos,
    }


def read_detections(output: Output, batch: range) -> list[Detection]:
    table, labels = output.table(batch), output.notes(batch).get("labels", {})
    torsos = [Torso(*torso) for torso in table["torso"].tolist()] if "torso" in table else [None] * len(table["frame"])
    rows = zip(*(table[name].tolist() for name in ("frame", "box", "score", "kind")), torsos, strict=True)
    return [
        Detection(frame, Box(*box), score, torso, KINDS[kind], labels.get(str(row), PERSON))
        for row, (frame, box, score, kind, torso) in enumerate(rows)
    ]


def pack_tracks(tracks: Mapping[int, Track]) -> Table:
    """Make a row of each keyframe. Their logits follow one another in `logits`; a person not seen has an empty box."""
    nothing = Keyframe(Patch(Box(0, 0, 0, 0), np.empty((0, 0))), 0)
    rows = [(name, frame, key or nothing) for name, track in tracks.items() for frame, key in sorted(track.items())]
    logits = [np.rint(key.mask.values.ravel() * _LOGIT_STEPS).astype(np.int8) for *_, key in rows]
    posed = {
        "pose": np.array([np.full((17, 3), np.nan) if key.pose is None else key.pose for *_, key in rows], np.float32),
        "doubtful": np.array([key.is_doubtful for *_, key in rows]),
    }
    return {
        "track": np.array([name for name, _, _ in rows], np.int32),
        "frame": np.array([frame for _, frame, _ in rows], np.int32),
        "box": np.array([key.mask.box for *_, key in rows], np.int32).reshape(-1, 4),
        "quality": np.array([key.quality for *_, key in rows], np.float32),
        "logits": np.concatenate([np.empty(0, np.int8), *logits]),
        **(posed if any(key.pose is not None for *_, key in rows) else {}),
    }


def unpack_tracks(table: Table) -> dict[int, Track]:
    tracks: dict[int, Track] = {}
    start = 0
    columns = (table[name].tolist() for name in ("track", "frame", "box", "quality"))
    for row, (name, frame, corners, quality) in enumerate(zip(*columns, strict=True)):
        box = Box(*corners)
        logits = table["logits"][start : start + box.area].reshape(box.height, box.width) / np.float32(_LOGIT_STEPS)
        key = Keyframe(Patch(box, logits), quality)
        if "pose" in table and np.isfinite(pose := table["pose"][row]).all():
            key = replace(key, pose=pose, is_doubtful=bool(table["doubtful"][row]))
        tracks.setdefault(name, {})[frame] = key if (logits > 0).any() else None
        start += box.area
    return tracks


def pack_traits(traits: Sequence[Traits]) -> Table:
    return {
        "colours": np.array([one.colours for one in traits], np.float32),
        "nearness": np.array([one.nearness for one in traits], np.float32),
    }


def read_tracklets(output: Output, batch: range) -> list[tuple[Track, Traits]]:
    """Read the tracks of one batch, before they are linked."""
    table = output.table(batch)
    traits = zip(table["colours"], table["nearness"].tolist(), strict=True)
    tracks = unpack_tracks(table).values()
    labels = output.notes(batch).get("classes", [PERSON] * len(tracks))
    rows = zip(tracks, traits, labels, strict=True)
    return [(track, Traits(colours, tuple(near), label)) for track, (colours, near), label in rows]


def read_classes(outputs: Mapping[str, Output]) -> dict[int, str]:
    """Read the class of each of a shot's tracks that is not a person's."""
    linked, corrected = (outputs[stage].notes(outputs[stage].batches[0]) for stage in ("link", "correct"))
    props = {track: PROP for (track, _), _ in corrected["props"].values()}
    return {int(track): label for track, label in linked.get("classes", {}).items()} | props


def read_people(tracked: Output, linked: Output, frames: range) -> dict[int, Track]:
    """Read each person's keyframes, in the batches that touch the frames."""
    people: dict[int, Track] = {}
    for batch in overlapping(tracked, frames):
        tracklets = unpack_tracks(tracked.table(batch)) | unpack_tracks(linked.table(batch))
        for number, person in enumerate(linked.notes(batch)["people"]):
            if person and number in tracklets:
                people[person] = merged(people.get(person, {}), tracklets[number])
    return dict(sorted(people.items()))


def read_right_tracks(outputs: Mapping[str, Output], frames: range) -> list[RightTrack]:
    """Read the right eye's own tracks, in the batches that touch the frames."""
    tracks = []
    for batch in overlapping(outputs["right"], frames):
        ids = dict(zip(outputs["right"].notes(batch)["alone"], outputs["link"].notes(batch)["right_only"], strict=True))
        own = unpack_tracks(outputs["right"].table(batch))
        tracks += [RightTrack(track, batch, ids.get(number)) for number, track in own.items()]
    return tracks


def read_edited_tracks(outputs: Mapping[str, Output], frames: range) -> dict[int, Track]:
    """Read each person's keyframes after the fixes. A shot that has none keeps no second copy of its tracks."""
    corrected = outputs["correct"]
    if not corrected.notes(corrected.batch_of(frames.start))["columns"]:
        return read_people(outputs["track"], outputs["link"], frames)
    people: dict[int, Track] = {}
    for batch in overlapping(corrected, frames):
        for person, track in unpack_tracks(corrected.table(batch)).items():
            people[person] = merged(people.get(person, {}), track)
    return dict(sorted(people.items()))


def pack_constraints(rows: Sequence[Constraint]) -> Table:
    """Make a row of each constraint. Their regions follow one another in `verdicts`."""
    facts = [(row.frame, row.eye, row.person, *row.region.box) for row in rows]
    return {
        "constraint": np.array(facts, np.int32).reshape(-1, 7),
        "verdicts": np.concatenate([np.empty(0, np.int8), *(row.region.values.ravel() for row in rows)]),
    }


def read_constraints(corrected: Output, frames: range) -> list[Constraint]:
    """Read the constraints of the batches that touch the frames."""
    constraints = []
    for batch in overlapping(corrected, frames):
        if corrected.notes(batch)["columns"]:
            verdicts = corrected.column(batch, "verdicts")
            for frame, eye, person, *corners in corrected.column(batch, "constraint").tolist():
                box = Box(*corners)
                own, verdicts = np.split(verdicts, [box.area])
                constraints.append(Constraint(frame, eye, person, Patch(box, own.reshape(box.height, box.width))))
    return constraints


def pack_part_maps(maps: Mapping[tuple[int, int, int], PartMap]) -> Table:
    """Make a row of each map, by its frame, eye and person. Their pixels follow one another in `parts`."""
    return {
        "place": np.array(list(maps), np.int32).reshape(-1, 3),
        "box": np.array([one.box for one in maps.values()], np.int32).reshape(-1, 4),
        "size": np.array([one.parts.shape for one in maps.values()], np.int32).reshape(-1, 2),
        "parts": np.concatenate([np.empty(0, np.uint8), *(one.parts.ravel() for one in maps.values())]),
    }


def unpack_part_maps(table: Table) -> dict[tuple[int, int, int], PartMap]:
    pixels = np.split(table["parts"], table["size"].prod(axis=1).cumsum())
    rows = zip(table["place"].tolist(), table["box"].tolist(), table["size"], pixels, strict=False)
    return {tuple(place): PartMap(Box(*box), own.reshape(size)) for place, box, size, own in rows}


def pack_shapes(people: Mapping[int, Sequence[tuple[Shape, Shape]]]) -> tuple[list[dict[str, Any]], Table]:
    """Describe each shape of each eye, left first. Their numbers follow one another in the table's columns."""
    shapes = [(person, shape) for person, pairs in people.items() for pair in pairs for shape in pair]
    facts = [
        {
            "person": person,
            "part": one.part,
            "name": one.name,
            "keys": one.keys,
            "points": one.points.shape[1],
            "frames": len(one.frames),
        }
        for person, one in shapes
    ]
    return facts, {
        name: np.concatenate([np.empty(0, kind), *(np.ravel(getattr(one, name)).astype(kind) for _, one in shapes)])
        for name, kind in _SHAPE_COLUMNS.items()
    }


def unpack_shapes(
    facts: Sequence[Mapping[str, Any]], table: Table, pixel_aspect: float
) -> dict[int, list[tuple[Shape, Shape]]]:
    rest, shapes = dict(table), []

    def take(name: str, *shape: int) -> np.ndarray:
        own, rest[name] = np.split(rest[name], [math.prod(shape)])
        return own.reshape(shape)

    for one in facts:
        size, life = (len(one["keys"]), one["points"]), one["frames"]
        numbers = take("points", *size, 3), take("feathers", *size), take("frames", life).tolist()
        shapes.append(
            Shape(
                one["part"],
                one["name"],
                one["keys"],
                *numbers,
                take("offsets", life),
                take("turns", life),
                pixel_aspect,
            )
        )
    people: dict[int, list[tuple[Shape, Shape]]] = {}
    for one, left, right in zip(facts[::2], shapes[::2], shapes[1::2], strict=True):
        people.setdefault(one["person"], []).append((left, right))
    return people
