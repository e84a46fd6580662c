"""The pose stage: the pose model's estimates of everyone's keypoints, before they are steadied."""

import numpy as np

from stereoroto.core.base.geometry import Patch, regions
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage
from stereoroto.core.pipeline.stages.cut import read_labels
from stereoroto.core.pose.estimation import PoseSettings
from stereoroto.core.store.output import PendingBatch


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    masks: dict[int, dict[int, Patch]] = {}
    things = tables.read_classes(context.outputs)
    for frame, labels in zip(batch, read_labels(context, batch), strict=True):
        for person, box in regions(labels[0]).items():
            if person not in things:
                masks.setdefault(person, {})[frame] = Patch(box, labels[0][box.slices] == person)
    estimator = context.methods.pose
    tracks = tables.read_edited_tracks(context.outputs, batch) if estimator.needs.tracks else {}
    samples = estimator.estimate(context.footage_for(estimator.needs, batch), masks, tracks) if masks else []
    pending.tabulate(
        {
            "frame": np.array([one.frame for one in samples], np.int32),
            "person": np.array([one.person for one in samples], np.int32),
            "keypoints": np.array([one.pose for one in samples], np.float32).reshape(-1, 17, 3),
            "fit": np.array([one.fit for one in samples], np.float32),
        }
    )


STAGE = Stage(
    name="pose",
    version=5,
    compute=_compute,
    inputs=("cut",),
    settings=PoseSettings,
    presets={"draft": {"every": 2, "mirror": False}},
    method=lambda methods: methods.pose,
    cost=Cost(seconds=lambda film: 0.08),
)
