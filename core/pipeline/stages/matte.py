"""The matte stage: soft edges at the source's size."""

import math

import numpy as np

from stereoroto.core.fixes.painting import with_painting
from stereoroto.core.matting.edges import MatteSettings, soften
from stereoroto.core.media.plates import read_plates
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage, working_share
from stereoroto.core.pipeline.stages.correct import paintings
from stereoroto.core.pipeline.stages.cut import read_labels
from stereoroto.core.store.fixes import read_picture
from stereoroto.core.store.output import PendingBatch


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    film, labels, painted = context.film, read_labels(context, batch), paintings(context, batch)
    settings = context.settings.table(MatteSettings)
    context.forget_pictures()
    for k, (frame, plates) in enumerate(zip(batch, read_plates(film, batch), strict=True)):
        neighbours = labels[[other for other in (k - 1, k + 1) if 0 <= other < len(batch)]]
        eyes = [
            soften(labels[k, eye], list(neighbours[:, eye]), plate, film.active.box, settings)
            for eye, plate in enumerate(plates)
        ]
        for _, eye, person, key in (one for one in painted if one[0] == frame):
            eyes[eye] = with_painting(eyes[eye], person, read_picture(context.store, key))
        for name in ("owner", "other", "share"):
            pending.put(name, frame, np.stack([getattr(matte, name) for matte in eyes]), ("eye", "y", "x"))


STAGE = Stage(
    name="matte",
    version=1,
    compute=_compute,
    inputs=("cut",),
    settings=MatteSettings,
    presets={"draft": {"sweeps": 0}, "best": {"sweeps": 40}},
    cost=Cost(
        seconds=lambda film: 0.08 * working_share(film) * len(film.eyes),
        size=lambda film: 0.035 * math.prod(film.size) * len(film.eyes),
    ),
)
