"""The link stage: which tracks of a shot's batches are one person."""

from functools import partial

from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.tracks import Track
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.store.output import PendingBatch
from stereoroto.core.tracking.linking import Links, TrackedShot, Traits, link_tracks


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    links, right_only = context.once(_link), context.once(_link_right_only)
    place, last_id = context.outputs["link"].batches.index(batch), max(links.people.values(), default=0)
    pending.notes["people"] = links.people_in(place)
    pending.notes["right_only"] = [last_id + person for person in right_only.people_in(place)]
    pending.notes["close_calls"] = [(frame, box) for frame, box in links.close_calls if frame in batch]
    if place == 0:
        pending.notes["classes"] = _things(context, links)
    added = {number: track for (own, number), track in links.added.items() if own == place}
    pending.tabulate(tables.pack_tracks(added))


def _link(context: StageContext) -> Links:
    tracked = context.outputs["track"]
    shot = TrackedShot(tracked.batches, partial(tables.read_tracklets, tracked), context.footage_alone)
    return context.methods.tracker.link(shot)


def _things(context: StageContext, links: Links) -> dict[int, str]:
    """Find the class of everything that is not a person."""
    tracked = context.outputs["track"]
    listed = enumerate(tracked.notes(batch).get("classes", ()) for batch in tracked.batches)
    labels = {(place, number): label for place, own in listed for number, label in enumerate(own) if label != PERSON}
    return {links.people[tracklet]: label for tracklet, label in labels.items()}


def _link_right_only(context: StageContext) -> Links:
    """Link the people whom only the right eye sees."""
    tracked = context.outputs["right"]

    def tracklets(batch: range) -> list[tuple[Track, Traits]]:
        alone = tracked.notes(batch)["alone"]
        return [one for k, one in enumerate(tables.read_tracklets(tracked, batch)) if k in alone] if alone else []

    return link_tracks(TrackedShot(tracked.batches, tracklets, context.footage_alone))


STAGE = Stage(name="link", version=3, compute=_compute, inputs=("track", "right"), whole_shot=True)
