"""The track stage: each person's mask on the keyframes of one batch."""

from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage
from stereoroto.core.pipeline.things import track_classes
from stereoroto.core.store.output import PendingBatch
from stereoroto.core.tracking.identity import credible, unexplained
from stereoroto.core.tracking.linking import Traits
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    tracker = context.methods.tracker
    footage = context.footage_for(tracker.needs, batch)
    detections = tables.read_detections(context.outputs["detect"], batch) if tracker.needs.detections else []
    found = track_classes(context.methods, footage, detections, context.settings.table(DetectSettings).find)
    pending.notes["classes"], tracks = [label for label, _ in found], [track for _, track in found]
    settings = context.settings.table(TrackSettings)
    missed = unexplained(credible(detections, footage.box, settings), tracks, footage.box, settings.threshold)
    pending.notes["unexplained"] = [(one.frame, one.box, one.score) for one in missed]
    traits = [Traits.of(track, footage) for track in tracks]
    pending.tabulate(tables.pack_tracks(dict(enumerate(tracks))) | tables.pack_traits(traits))


STAGE = Stage(
    name="track",
    version=13,
    compute=_compute,
    settings=TrackSettings,
    presets={
        "draft": {"agreement": 0.7, "pixels": 80_000},
        "best": {"every": 2, "agreement": 0.92, "pixels": 360_000, "memories": 2},
    },
    wants_gpu=True,
    method=lambda methods: methods.tracker,
    cost=Cost(seconds=lambda film: 0.3),
)
