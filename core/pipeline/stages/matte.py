"""The matte stage: soft edges at the source's size."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.matte import Matte
from stereoroto.core.fixes.painting import with_painting
from stereoroto.core.matting.settings import MatteSettings
from stereoroto.core.matting.views import View
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.placing import placed_picture
from stereoroto.core.pipeline.stage import Cost, Stage, working_share
from stereoroto.core.pipeline.stages.correct import paintings
from stereoroto.core.pipeline.stages.cut import read_labels
from stereoroto.core.store.output import PendingBatch

Place = tuple[int, int]
"""A frame and an eye."""

_PARTS = "owner", "other", "share"


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    film, matter, painted = context.film, context.methods.matter, paintings(context, batch)
    cut, eyes = context.outputs["cut"], len(film.eyes)
    frames, people, ranks = (cut.column(batch, name) for name in ("frame", "person", "rank"))
    places = [(frame, eye) for frame in batch for eye in range(eyes)]
    shown = {place: [place, *matter.other_views(*place, context.job.frames, eyes)] for place in places}
    mattes: list[Matte] = []
    for (frame, eye), (own, *others) in zip(shown, _views(context, shown), strict=True):
        order = people[frames == frame][np.argsort(ranks[frames == frame])].tolist()
        matte = _with_bars(matter.matte(own, others, order), film.active.box, Box(0, 0, *film.size))
        for _, _, person, key in (one for one in painted if tuple(one[:2]) == (frame, eye)):
            matte = with_painting(matte, person, placed_picture(context, key))
        mattes = [*mattes[:eye], matte]
        for name in _PARTS if len(mattes) == eyes else ():
            pending.put(name, frame, np.stack([getattr(one, name) for one in mattes]), ("eye", "y", "x"))


def _views(context: StageContext, shown: Mapping[Place, Sequence[Place]]) -> Iterator[list[View]]:
    """Yield the views that each place is shown. A frame is decoded once, and let go of when no place wants it."""
    last_use = {frame: place for place, places in shown.items() for frame, _ in places}
    span, held = range(min(last_use), max(last_use) + 1), dict[int, list[View]]()
    coming = zip(span, context.plates(span), read_labels(context, span), strict=True)
    for place, places in shown.items():
        while any(frame not in held for frame, _ in places):
            frame, plates, labels = next(coming)
            if frame in last_use:
                active = (np.ascontiguousarray(plate[context.film.active.slices]) for plate in plates)
                held[frame] = [View.of(*eye, frame) for eye in zip(active, labels, strict=True)]
        yield [held[frame][eye] for frame, eye in places]
        held = {frame: views for frame, views in held.items() if last_use[frame] != place}


def _with_bars(matte: Matte, active: Box, whole: Box) -> Matte:
    return matte if active == whole else Matte(*(Patch(active, getattr(matte, name)).over(whole, 0) for name in _PARTS))


STAGE = Stage(
    name="matte",
    version=4,
    compute=_compute,
    inputs=("cut",),
    reads_around=True,
    settings=MatteSettings,
    presets={"draft": {"sweeps": 0}, "best": {"other_frames": 4, "sweeps": 40}},
    wants_gpu=True,
    method=lambda methods: methods.matter,
    cost=Cost(
        seconds=lambda film: 0.15 * working_share(film) * len(film.eyes),
        size=lambda film: 0.035 * math.prod(film.size) * len(film.eyes),
    ),
)
