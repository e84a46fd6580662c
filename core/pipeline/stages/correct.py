"""The correct stage: the linked tracks under an artist's regions, and the constraints that those put on the cut."""

from collections.abc import Callable
from functools import lru_cache, partial

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.tracks import Track
from stereoroto.core.fixes.edited_tracks import EditedTracks, People
from stereoroto.core.fixes.kinds import Drop, Region, Relation
from stereoroto.core.fixes.replay import Replay
from stereoroto.core.media.plates import to_working
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.placing import placed_fix, placed_picture
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.store.output import PendingBatch
from stereoroto.core.tracking.settings import TrackSettings
from stereoroto.core.tracking.sweeps import follow


def paintings(context: StageContext, batch: range) -> list[tuple[int, int, int, str]]:
    """List the frame, the eye, the person and the fix's key of each matte that was painted in a batch."""
    return context.outputs["correct"].notes(batch)["paintings"]


def editable_tracks(context: StageContext, load: Callable[[range], People]) -> EditedTracks:
    """Open a shot's tracks for fixes. `load` reads one batch's."""
    return EditedTracks(
        context.outputs["link"].batches,
        context.film.working_size,
        load,
        lambda batch: context.footage_alone(batch).greys,
    )


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    replayed = context.once(_replay)
    own = [one for one in replayed.constraints if one.constraint.frame in batch]
    if batch == context.outputs["correct"].batches[0]:
        identities = replayed.identities
        pending.notes |= {"relabelling": identities.relabelling.model_dump(mode="json"), "last_id": identities.last_id}
        pending.notes |= {
            "lost": replayed.lost,
            "props": replayed.props,
            "reaches": replayed.reaches,
            "stops": replayed.stops,
        }
    pending.notes["placed"] = sorted(
        {(one.constraint.frame, one.constraint.person) for one in own if one.constraint.region.area}
    )
    pending.notes["paintings"] = [
        (one.constraint.frame, one.constraint.eye, one.constraint.person, one.painting) for one in own if one.painting
    ]
    if context.recipe.fixes:
        constraints = tables.pack_constraints([one.constraint for one in own])
        pending.tabulate(tables.pack_tracks(replayed.edited.people(batch)) | constraints)


def _replay(context: StageContext) -> Replay:
    def follow_mask(footage: Footage, frame: int, mask: Patch) -> Track:
        return follow(context.methods.tracker.segmenter(), footage, frame, mask, context.settings.table(TrackSettings))

    def right_grey(frame: int) -> np.ndarray:
        return cv2.cvtColor(context.pictures(range(frame, frame + 1), 1)[frame], cv2.COLOR_RGB2GRAY)

    linked = context.outputs["link"]
    tracks = editable_tracks(context, partial(tables.read_people, context.outputs["track"], linked))
    last_id = max(
        (one for notes in map(linked.notes, linked.batches) for one in notes["people"] + notes["right_only"]), default=0
    )
    replay = Replay(tracks, last_id, lru_cache(maxsize=1)(context.footage_alone), follow_mask, right_grey)
    for key in context.recipe.fixes:
        fix = placed_fix(context, key)
        if isinstance(fix, Region):
            found = replay.apply_region(fix, key, to_working(context.film, placed_picture(context, key)) > 127)
        else:
            found = isinstance(fix, Drop | Relation) and replay.identities.apply(key, fix)
        replay.lost += [] if found else [key]
    return replay


STAGE = Stage(
    name="correct",
    version=5,
    compute=_compute,
    inputs=("link",),
    whole_shot=True,
    depends_on=lambda recipe: {"fixes": recipe.fixes},
)
