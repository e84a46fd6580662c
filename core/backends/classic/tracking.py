"""Everyone's track through a batch, as the paper makes it: boxes, then a pose in each, then a mask on each pose."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stereoroto.core.backends.classic.masks import Masks
from stereoroto.core.backends.classic.paths import Stand, find_paths
from stereoroto.core.backends.classic.settings import PartsSettings
from stereoroto.core.backends.classic.silhouettes import Guess, silhouettes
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
"""In squares of a torso's length."""


@dataclass(frozen=True)
class PartsTracker:
    footage: Footage
    estimator: KeypointModel
    masks: Masks
    settings: PartsSettings
    pose_settings: PoseSettings

    def track(self, detections: Sequence[Detection], threshold: float) -> list[Track]:
        footage, paths = self.footage, find_paths(detections, self.footage, threshold)
        # A network's box says little of where the torso is, but the pose in it does.
        has_torsos = any(detection.torso for detection in detections)
        poses = self._poses(paths, has_torsos=has_torsos)
        tracks: list[Track] = [dict.fromkeys(footage.frames) for _ in paths]
        for frame in footage.frames:
            stands = {k: path[frame] for k, path in enumerate(paths) if frame in path}
            if not has_torsos:
                stands = {k: replace(one, torso=Torso.of(poses[k][frame]) or one.torso) for k, one in stands.items()}
            guesses = [Guess(stand, self._prior(stand, poses[k][frame])) for k, stand in stands.items()]
            masks = silhouettes(guesses, footage, frame, colour_only=self.settings.shape == "colour")
            for (k, stand), mask in zip(stands.items(), masks, strict=True):
                if mask.area > _FEWEST_PIXELS * stand.torso.size**2:
                    tracks[k][frame] = Keyframe(mask, _QUALITY, poses[k][frame], not stand.is_detected)
        return [track for track in tracks if seen(track)]

    def _prior(self, stand: Stand, pose: np.ndarray) -> Patch:
        if self.settings.shape == "pose":
            prior = self.masks.pose_mask(pose, stand.torso, self.footage.box)
        elif self.settings.shape == "universal":
            prior = self.masks.universal_mask(stand.torso, self.footage.box)
        else:
            return _even(stand.box, 0.5)
        return prior if prior.box.area else _even(stand.box, 0)

    def _poses(self, paths: Sequence[Mapping[int, Stand]], *, has_torsos: bool) -> list[dict[int, np.ndarray]]:
        """Steadied through the batch, so that a mask does not jump with one wrong arm."""
        opinions: list[list[tuple[int, Estimate]]] = [[] for _ in paths]
        lasts: list[Estimate | None] = [None] * len(paths)
        for frame in self.footage.frames:
            stands = {k: path[frame] for k, path in enumerate(paths) if frame in path}
            if frame % self.pose_settings.every and all(lasts[k] and frame + 1 in paths[k] for k in stands):
                continue
            shown = self.footage.frame(frame)
            for (k, stand), mask in zip(stands.items(), self._rough_masks(stands.values(), frame), strict=True):
                subject = Subject.cut_out(shown, mask, stand.torso if has_torsos else None)
                found = self.estimator.estimate(subject, lasts[k], mirror=self.pose_settings.mirror)
                opinions[k] += [(frame, one) for one in found]
                lasts[k] = found[0]
        poses = []
        for path, own in zip(paths, opinions, strict=True):
            columns = zip(*((frame, one.pose, one.fit) for frame, one in own), strict=True)
            poses.append(dict(zip(path, steady_poses(np.array(list(path)), *map(np.array, columns)), strict=True)))
        return poses

    def _rough_masks(self, stands: Collection[Stand], frame: int) -> list[Patch]:
        """A network wants all but the person faded out. The mixture of parts only wants to know where to look."""
        boxes = [_even(stand.box, 1) for stand in stands]
        if not self.estimator.wants_mask:
            return boxes
        priors = [self.masks.universal_mask(one.torso, self.footage.box).over(one.box, 0) for one in stands]
        guesses = [
            Guess(one, Patch(one.box, own.clip(min=_IN_THE_BOX))) for one, own in zip(stands, priors, strict=True)
        ]
        masks = silhouettes(guesses, self.footage, frame)
        return [mask if mask.area > 0.1 * box.area else box for mask, box in zip(masks, boxes, strict=True)]


def _even(box: Box, value: float) -> Patch:
    return Patch(box, np.full((box.height, box.width), value, np.float32))
