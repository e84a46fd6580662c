"""Scoring classic models on samples that they did not learn from, each picture taken alone."""

from collections.abc import Sequence

import numpy as np

from stereoroto.core.backends.classic.model import ClassicModels
from stereoroto.core.backends.classic.samples import Sample, is_example
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.evaluate.detection import Curve
from stereoroto.core.evaluate.poses import stick_hits


def held_out_scores(models: ClassicModels, samples: Sequence[Sample]) -> dict[str, float]:
    """Give the detector's AP, the upper body's PCP, and the IoU of the poses' masks. Someone missed scores 0."""
    curve, hits, ious = Curve(), list[bool](), list[float]()
    for sample in samples:
        planes, labels = sample.planes(), sample.labels()
        features, counts = models.features_for(planes), list(map(is_example, sample.keypoints))
        found = models.detectors[features].detect(planes, faintest=0.1)
        truth = [(Box(*box), one) for box, one in zip(sample.boxes.tolist(), counts, strict=True)]
        finders = curve.add(truth, [(one.box, one.score) for one in found])
        for k in np.flatnonzero(counts).tolist():
            torso = found[finders[k]].torso if k in finders else None
            pose = models.poses[features].estimate(planes, torso) if torso else None
            hits += [hit for part, hit in stick_hits(sample.keypoints[k], pose) if part == "upper"]
            mask = models.masks.pose_mask(pose, torso, Box.of(labels)) if torso and pose is not None else None
            ious.append(
                Patch(mask.box, mask.values > 0.5).iou(Patch(Box.of(labels), labels == sample.ids[k])) if mask else 0
            )
    return (
        {"AP": curve.average_precision, "PCP": float(np.mean(hits)), "mask IoU": float(np.mean(ious))} if hits else {}
    )
