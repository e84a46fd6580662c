"""The detect stage: boxes around people, on some frames."""

from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage
from stereoroto.core.store.output import PendingBatch
from stereoroto.core.tracking.settings import DetectSettings


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    detector = context.methods.detector
    found = detector.detect(context.footage_for(detector.needs, batch))
    pending.notes["labels"] = {row: one.label for row, one in enumerate(found) if one.kind == "thing"}
    pending.tabulate(tables.pack_detections(found))


STAGE = Stage(
    name="detect",
    version=8,
    compute=_compute,
    settings=DetectSettings,
    presets={"draft": {"every": 12, "pixels": 640 * 352}, "best": {"every": 4, "pixels": 1024 * 576}},
    wants_gpu=True,
    method=lambda methods: methods.detector,
    cost=Cost(seconds=lambda film: 0.06),
)
