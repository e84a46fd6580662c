"""The shapes stage: each person's parts as keyed splines, in both eyes."""

from collections import defaultdict

import numpy as np

from stereoroto.core.base.parts import PARTS
from stereoroto.core.base.shapes import Shape
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage
from stereoroto.core.pipeline.stages.parts import bodies
from stereoroto.core.shapes.settings import ShapeSettings
from stereoroto.core.shapes.splines import Pieces
from stereoroto.core.shapes.tracing import trace_parts
from stereoroto.core.store.output import PendingBatch


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    if batch == context.outputs["shapes"].batches[0]:
        pending.notes["shapes"], table = tables.pack_shapes(_shapes(context))
        pending.tabulate(table)


def _shapes(context: StageContext) -> dict[int, list[tuple[Shape, Shape]]]:
    shot, film, output = context.result, context.film, context.outputs["parts"]
    pieces, depths, aspect = (
        defaultdict[int, Pieces](Pieces),
        defaultdict[int, list[np.ndarray]](list),
        float(film.pixel_aspect),
    )
    for batch in output.batches:
        maps = tables.unpack_part_maps(table := output.table(batch))
        for (_, _, person), nearness in zip(maps, table["nearness"], strict=True):
            depths[person] += [nearness] if np.isfinite(nearness).all() else []
        for index, (place, eye) in ((index, eye) for index in batch for eye in enumerate(film.eyes)):
            ranks = {one.id: one.rank for one in shot.people(shot.number(index))}
            alphas, in_front = shot.matte(shot.number(index), eye).alphas(), np.zeros(film.size[::-1], np.uint8)
            for person in sorted(alphas, key=lambda person: ranks.get(person, len(ranks))):
                alpha = alphas[person]
                pieces[person].add(index, place, trace_parts(alpha, in_front, maps[index, place, person], aspect))
                in_front[alpha.box.slices] += alpha.values

    tolerance, fitted = context.settings.table(ShapeSettings).tolerance * film.to_source[0][1], {}
    for person, own in pieces.items():
        directions = {shot.index(frame) + shot.shift: body.directions() for frame, body in bodies(shot, person).items()}
        nearness = np.median(depths[person], axis=0) if depths[person] else np.full(len(PARTS), np.nan)
        fitted[person] = own.shapes(directions, nearness, tolerance, aspect)
    return fitted


STAGE = Stage(
    name="shapes",
    version=1,
    compute=_compute,
    inputs=("parts",),
    whole_shot=True,
    on_request=True,
    settings=ShapeSettings,
    cost=Cost(seconds=lambda film: 0.06 * len(film.eyes)),
)
