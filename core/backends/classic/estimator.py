"""The mixture of parts in the pose network's place."""

import numpy as np

from stereoroto.core.backends.classic.body import UPPER_BODY
from stereoroto.core.backends.classic.hog import Sight
from stereoroto.core.backends.classic.model import Classic
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.base.torso import Torso
from stereoroto.core.pose.subject import Estimate, Subject


class PartsEstimator:
    """It looks at the whole picture and its disparity, and not at the subject's faded copy."""

    wants_mask = False

    def __init__(self, classic: Classic) -> None:
        self._classic = classic

    def estimate(self, subject: Subject, last: Estimate | None, *, mirror: bool) -> list[Estimate]:
        sight = Sight.of(subject.frame)
        model = self._classic.poses[self._classic.features_for(sight)]
        torso = subject.torso or self._find_torso(sight, subject.extent)
        poses = [model.estimate(sight, torso)]
        if mirror:
            width = sight.grey.shape[1]
            poses.append(model.estimate(sight.mirrored, torso.mirrored(width))[MIRRORED])
            poses[1][:, 0] = width - 1 - poses[1][:, 0]
        return [Estimate(pose, float(pose[UPPER_BODY, 2].mean())) for pose in poses]

    def _find_torso(self, sight: Sight, extent: Box) -> Torso:
        """By the detector, which knows a close-up from a whole body."""
        window = extent.grown(0.3 * extent.height) & Box.of(sight.grey)
        detector = self._classic.detectors[self._classic.features_for(sight)]
        found = detector.detect(sight.within(window), smallest=max(extent.height / 4.5, 8), faintest=0.2)
        overlaps = [one.box.iou(extent.within(window)) for one in found]
        merits = [one.score + overlap if overlap > 0.5 else 0 for one, overlap in zip(found, overlaps, strict=True)]
        if not any(merits) or not (torso := found[int(np.argmax(merits))].torso):
            return Torso.within(extent)
        return torso._replace(x=torso.x + window.left, y=torso.y + window.top)
