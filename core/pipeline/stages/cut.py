"""The cut stage: every frame's labels in both eyes, with each person's box, rank and confidence."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stereoroto.core.layers.labelling import CutSettings, Figure, label_window, needed_frames
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage, working_share
from stereoroto.core.store.output import PendingBatch, Table

_DIMENSIONS = "eye", "y", "x"


def read_labels(context: StageContext, batch: range) -> np.ndarray:
    """Read a batch's labels, as (frame, eye, y, x)."""
    start = batch.start - context.job.frames.start
    return np.asarray(context.outputs["cut"].volume("labels")[start : start + len(batch)])


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    settings, eyes = context.settings.table(CutSettings), len(context.film.eyes)
    window = context.clipped(batch.start - settings.overlap, batch.stop + settings.overlap)
    people = tables.read_edited_tracks(context.outputs, window)
    constraints = tables.read_constraints(context.outputs["correct"], window)
    right_tracks = tables.read_right_tracks(context.outputs, window)
    pending.notes["right_only"] = []
    if not (people or constraints or right_tracks):
        pending.tabulate(_pack([], [], eyes))
        for frame in batch:
            pending.put("labels", frame, np.zeros((eyes, *context.film.working_size[::-1]), np.uint16), _DIMENSIONS)
        return
    right_frames = needed_frames([one.keyframes for one in right_tracks], window)
    if eyes == 2:
        context.pictures(right_frames, 1)  # First, as packed eyes then come from one decoding.
    left = context.footage(needed_frames(list(people.values()), window), window)
    right = context.right_footage(right_frames, left) if eyes == 2 else None
    labelling = label_window(people, window, left, right, settings, constraints, right_tracks)
    candidates = {one.person for one in right_tracks if one.person}
    shown = ((frame, one) for frame in batch for one in candidates if (labelling.labels[-1][frame] == one).any())
    pending.notes["right_only"] = sorted(shown)
    for frame in batch:
        pending.put("labels", frame, np.stack([eye[frame] for eye in labelling.labels]), _DIMENSIONS)
    figures = [figure for figure in labelling.figures if figure.frame in batch]
    areas = [[np.count_nonzero(eye[one.frame] == one.person) for eye in labelling.labels] for one in figures]
    pending.tabulate(_pack(figures, areas, eyes))


def _pack(figures: Sequence[Figure], areas: Sequence[Sequence[Any]], eyes: int) -> Table:
    return {
        "frame": np.array([row.frame for row in figures], np.int32),
        "person": np.array([row.person for row in figures], np.int32),
        "box": np.array([row.box for row in figures], np.int32).reshape(-1, 4),
        "rank": np.array([row.rank for row in figures], np.int32),
        "nearness": np.array([row.nearness for row in figures], np.float32),
        "confidence": np.array([row.confidence for row in figures], np.float32),
        "rank_sure": np.array([row.rank_sure for row in figures], bool),
        "holes": np.array([row.holes for row in figures], np.float32),
        "unseen": np.array([row.unseen for row in figures], np.float32),
        "area": np.array(areas, np.int32).reshape(-1, eyes),
    }


STAGE = Stage(
    name="cut",
    version=3,
    compute=_compute,
    inputs=("correct",),
    settings=CutSettings,
    presets={"draft": {"overlap": 0, "smoothness": {"temporal": 0}}},
    cost=Cost(
        seconds=lambda film: 0.15 * working_share(film) * len(film.eyes),
        size=lambda film: 0.005 * math.prod(film.working_size) * len(film.eyes),
    ),
)
