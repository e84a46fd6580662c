"""The mixture of parts in the pose network's place."""

import numpy as np

from stereoroto.core.backends.classic.body import UPPER_BODY
from stereoroto.core.backends.classic.hog import FramePlanes
from stereoroto.core.backends.classic.model import ClassicModels
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.base.torso import Torso
from stereoroto.core.pose.subject import Estimate, Subject


class PartsEstimator:
    """Finds keypoints in the whole picture and its disparity, and not in the subject's faded copy."""

    wants_mask = False

    def __init__(self, classic: ClassicModels) -> None:
        self._classic = classic

    def estimate(self, subject: Subject, last: Estimate | None, *, mirror: bool) -> list[Estimate]:
        """Estimate the subject's pose, and with `mirror` once more from the flipped picture."""
        planes = FramePlanes.of(subject.frame)
        model = self._classic.poses[self._classic.features_for(planes)]
        torso = subject.torso or self._find_torso(planes, subject.extent)
        poses = [model.estimate(planes, torso)]
        if mirror:
            width = planes.grey.shape[1]
            poses.append(model.estimate(planes.mirrored, torso.mirrored(width))[MIRRORED])
            poses[1][:, 0] = width - 1 - poses[1][:, 0]
        return [Estimate(pose, float(pose[UPPER_BODY, 2].mean())) for pose in poses]

    def _find_torso(self, planes: FramePlanes, extent: Box) -> Torso:
        """Find the torso within a person's box with the detector, which knows a close-up from a whole body."""
        window = extent.grown(0.3 * extent.height) & Box.of(planes.grey)
        detector = self._classic.detectors[self._classic.features_for(planes)]
        found = detector.detect(planes.within(window), smallest=max(extent.height / 4.5, 8), faintest=0.2)
        overlaps = [one.box.iou(extent.within(window)) for one in found]
        merits = [one.score + overlap if overlap > 0.5 else 0 for one, overlap in zip(found, overlaps, strict=True)]
        if not any(merits) or not (torso := found[int(np.argmax(merits))].torso):
            return Torso.within(extent)
        return torso._replace(x=torso.x + window.left, y=torso.y + window.top)
