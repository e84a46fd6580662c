"""The link stage: which tracks of a shot's batches are one person."""

from functools import partial

from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.store.output import PendingBatch
from stereoroto.core.tracking.linking import Links, TrackedShot


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    links, place = context.once(_link), context.outputs["link"].batches.index(batch)
    pending.notes["people"] = [person for (own, _), person in sorted(links.people.items()) if own == place]
    added = {number: track for (own, number), track in links.added.items() if own == place}
    pending.tabulate(tables.pack_tracks(added))


def _link(context: StageContext) -> Links:
    tracked = context.outputs["track"]
    shot = TrackedShot(tracked.batches, partial(tables.read_tracklets, tracked), context.footage_alone)
    return context.methods.tracker.link(shot)


STAGE = Stage(name="link", version=1, compute=_compute, inputs=("track",), whole_shot=True)
