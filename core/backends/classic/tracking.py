"""Everyone's track through a batch, as the paper makes it: boxes, then a pose in each, then a mask on each pose."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stereoroto.core.backends.classic.masks import Masks
from stereoroto.core.backends.classic.paths import Placement, find_paths
from stereoroto.core.backends.classic.settings import PartsSettings
from stereoroto.core.backends.classic.silhouettes import PersonPrior, silhouettes
from stereoroto.core.base.detection import Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.torso import Torso
from stereoroto.core.base.tracks import Keyframe, Track, seen
from stereoroto.core.pose.estimation import PoseSettings
from stereoroto.core.pose.steadying import steady_poses
from stereoroto.core.pose.subject import Estimate, KeypointModel, Subject

_QUALITY = 0.8
"""About the IoU of these keyframes."""
_IN_THE_BOX = 0.3
"""The chance that a pixel of someone's box is theirs, before their pose is known."""
_FEWEST_PIXELS = 0.05
"""The least area of a keyframe's mask, in squares of a torso's length."""


@dataclass(frozen=True)
class PartsTracker:
    footage: Footage
    estimator: KeypointModel
    masks: Masks
    settings: PartsSettings
    pose_settings: PoseSettings

    def track(self, detections: Sequence[Detection], threshold: float) -> list[Track]:
        """Draw each person on every frame of the batch. `threshold` is the score of a sure detection."""
        footage, paths = self.footage, find_paths(detections, self.footage, threshold)
        # A network's box says little of where the torso is, but the pose in it does.
        has_torsos = any(detection.torso for detection in detections)
        poses = self._poses(paths, has_torsos=has_torsos)
        tracks: list[Track] = [dict.fromkeys(footage.frames) for _ in paths]
        for frame in footage.frames:
            placements = {k: path[frame] for k, path in enumerate(paths) if frame in path}
            if not has_torsos:
                placements = {
                    k: replace(one, torso=Torso.of(poses[k][frame]) or one.torso) for k, one in placements.items()
                }
            people = [
                PersonPrior(placement, self._prior(placement, poses[k][frame])) for k, placement in placements.items()
            ]
            masks = silhouettes(people, footage, frame, colour_only=self.settings.shape == "colour")
            for (k, placement), mask in zip(placements.items(), masks, strict=True):
                if mask.area > _FEWEST_PIXELS * placement.torso.size**2:
                    tracks[k][frame] = Keyframe(mask, _QUALITY, poses[k][frame], not placement.is_detected)
        return [track for track in tracks if seen(track)]

    def _prior(self, placement: Placement, pose: np.ndarray) -> Patch:
        if self.settings.shape == "pose":
            prior = self.masks.pose_mask(pose, placement.torso, self.footage.box)
        elif self.settings.shape == "universal":
            prior = self.masks.universal_mask(placement.torso, self.footage.box)
        else:
            return _even(placement.box, 0.5)
        return prior if prior.box.area else _even(placement.box, 0)

    def _poses(self, paths: Sequence[Mapping[int, Placement]], *, has_torsos: bool) -> list[dict[int, np.ndarray]]:
        """Estimate each path's poses, steadied through the batch so that a mask does not jump with one wrong arm."""
        estimates: list[list[tuple[int, Estimate]]] = [[] for _ in paths]
        lasts: list[Estimate | None] = [None] * len(paths)
        for frame in self.footage.frames:
            placements = {k: path[frame] for k, path in enumerate(paths) if frame in path}
            if frame % self.pose_settings.every and all(lasts[k] and frame + 1 in paths[k] for k in placements):
                continue
            shown = self.footage.frame(frame)
            for (k, placement), mask in zip(
                placements.items(), self._rough_masks(placements.values(), frame), strict=True
            ):
                subject = Subject.cut_out(shown, mask, placement.torso if has_torsos else None)
                found = self.estimator.estimate(subject, lasts[k], mirror=self.pose_settings.mirror)
                estimates[k] += [(frame, one) for one in found]
                lasts[k] = found[0]
        poses = []
        for path, own in zip(paths, estimates, strict=True):
            columns = zip(*((frame, one.pose, one.fit) for frame, one in own), strict=True)
            poses.append(dict(zip(path, steady_poses(np.array(list(path)), *map(np.array, columns)), strict=True)))
        return poses

    def _rough_masks(self, placements: Collection[Placement], frame: int) -> list[Patch]:
        """Make the masks that tell the keypoint model whom to look at.

        A network wants all but the person faded out. The mixture of parts only needs a box.
        """
        boxes = [_even(placement.box, 1) for placement in placements]
        if not self.estimator.wants_mask:
            return boxes
        priors = [self.masks.universal_mask(one.torso, self.footage.box).over(one.box, 0) for one in placements]
        people = [
            PersonPrior(one, Patch(one.box, own.clip(min=_IN_THE_BOX)))
            for one, own in zip(placements, priors, strict=True)
        ]
        masks = silhouettes(people, self.footage, frame)
        return [mask if mask.area > 0.1 * box.area else box for mask, box in zip(masks, boxes, strict=True)]


def _even(box: Box, value: float) -> Patch:
    return Patch(box, np.full((box.height, box.width), value, np.float32))
