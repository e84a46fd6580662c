"""The right stage: the right eye's own keyframes, of whoever the left eye cannot vouch for."""

from stereoroto.core.base.detection import FAINTEST, PERSON, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.tracks import Track, seen
from stereoroto.core.layers.transfer import right_eye_seeds, right_only
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage
from stereoroto.core.store.output import PendingBatch
from stereoroto.core.tracking.linking import Traits
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings

_SPARSER = 3
"""How many times less often the right eye is searched than the left."""


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    detector, tracker = context.methods.detector, context.methods.tracker
    tracks, traits, alone = list[Track](), list[Traits](), list[int]()
    if len(context.film.eyes) == 2 and tracker.needs.right_eye:
        left = context.footage_for(tracker.needs, batch)
        right, every = context.right_footage(left.frames, left), _SPARSER * context.settings.table(DetectSettings).every
        tracked = tables.read_tracklets(context.outputs["track"], batch)
        known, people = [track for track, _ in tracked], [track for track, own in tracked if own.label == PERSON]
        threshold = context.settings.table(TrackSettings).threshold
        found = detector.at_interval(every).detect(right)
        detections = [one for one in found if one.kind == "person" and one.score >= threshold]
        tracks = tracker.track(
            right, right_eye_seeds(people, detections, left, right, spaced(left.frames, every)), detector.recognise
        )
        traits = [Traits.of(track, right) for track in tracks]
        alone = [k for k in right_only(tracks, known, left, right) if _is_person(tracks[k], right, detector.recognise)]
    pending.notes["alone"] = alone
    pending.tabulate(tables.pack_tracks(dict(enumerate(tracks))) | tables.pack_traits(traits))


def _is_person(track: Track, right: Footage, recognise: Recognise) -> bool:
    """Tell whether a track is of a person. It may have been started where the left eye only expected one."""
    frame, largest = max(seen(track).items(), key=lambda item: item[1].mask.area)
    return recognise(right.pictures[frame], largest.mask) >= FAINTEST


STAGE = Stage(
    name="right",
    version=8,
    compute=_compute,
    inputs=("track",),
    cost=Cost(seconds=lambda film: 0.05 * (len(film.eyes) - 1)),
)
