"""The disparity stage: the rig of each batch, and the disparity of each frame."""

import math

from stereoroto.core.base.frames import spaced
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage, working_share
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.stereo.rig import estimate_rig
from stereoroto.core.store.output import PendingBatch

_RIG_SAMPLES = 4


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    if len(context.film.eyes) == 1:
        return
    right, left = context.pictures(batch, 1), context.pictures(batch)
    samples = spaced(batch, max(len(batch) // _RIG_SAMPLES, 1))
    if rig := estimate_rig([(left[frame], right[frame]) for frame in samples]):
        pending.notes["rig"] = rig.model_dump()
        for frame in batch:
            found = estimate_disparity(left[frame], right[frame], rig)
            pending.put("disparity", frame, found.steps)
            pending.put("match", frame, found.match)


STAGE = Stage(
    name="disparity",
    version=2,
    compute=_compute,
    cost=Cost(
        seconds=lambda film: 0.14 * working_share(film) * (len(film.eyes) - 1),
        size=lambda film: 0.25 * math.prod(film.working_size) * (len(film.eyes) - 1),
    ),
)
