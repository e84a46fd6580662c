"""Everyone's track through a batch, as the paper makes it: boxes, then a pose in each, then a mask on each pose."""

from collections.abc import Mapping, Sequence

import numpy as np

from stereoroto.core.footage import Footage
from stereoroto.core.geometry import Patch
from stereoroto.core.parts.masks import Masks
from stereoroto.core.parts.paths import Stand, find_paths
from stereoroto.core.parts.settings import Shape
from stereoroto.core.parts.silhouettes import Guess, silhouettes
from stereoroto.core.people.detector import Detection
from stereoroto.core.people.estimators import Estimate, Estimator, Subject
from stereoroto.core.people.posing import PoseSettings, steady_poses
from stereoroto.core.people.torso import Torso
from stereoroto.core.people.tracks import Keyframe, Track, seen

_QUALITY = 0.8
"""About the IoU of these keyframes."""
_FEWEST_PIXELS = 0.05
"""In squares of a torso's length."""


def track_by_parts(
    footage: Footage,
    detections: Sequence[Detection],
    estimator: Estimator,
    masks: Masks,
    *,
    threshold: float,
    shape: Shape,
    posing: PoseSettings,
) -> list[Track]:
    paths = find_paths(detections, footage, threshold)
    poses = _poses(paths, footage, estimator, posing)
    tracks: list[Track] = [dict.fromkeys(footage.frames) for _ in paths]
    # A network's box says little of where the torso is, but the pose in it does.
    from_pose = not any(detection.torso for detection in detections)
    for frame in footage.frames:
        people, guesses = [k for k, path in enumerate(paths) if frame in path], []
        for k in people:
            stand, pose = paths[k][frame], poses[k][frame]
            torso = (from_pose and Torso.of(pose)) or stand.torso
            if shape == "pose":
                prior = masks.pose_mask(pose, torso, footage.box)
            elif shape == "universal":
                prior = masks.universal_mask(torso, footage.box)
            else:
                prior = Patch(stand.box, np.full((stand.box.height, stand.box.width), 0.5, np.float32))
            if not prior.box.area:
                prior = Patch(stand.box, prior.over(stand.box, 0))
            guesses.append(Guess(stand, prior))
        for k, mask in zip(people, silhouettes(guesses, footage, frame, colour_only=shape == "colour"), strict=True):
            if mask.area > _FEWEST_PIXELS * paths[k][frame].torso.size ** 2:
                tracks[k][frame] = Keyframe(mask, _QUALITY, poses[k][frame], not paths[k][frame].is_detected)
    return [track for track in tracks if seen(track)]


def _poses(
    paths: Sequence[Mapping[int, Stand]], footage: Footage, estimator: Estimator, settings: PoseSettings
) -> list[dict[int, np.ndarray]]:
    """Steadied through the batch, so that a mask does not jump with one wrong arm."""
    opinions: list[list[tuple[int, Estimate]]] = [[] for _ in paths]
    lasts: list[Estimate | None] = [None] * len(paths)
    for frame in footage.frames:
        sight = footage.sight(frame)
        for k, path in enumerate(paths):
            if (stand := path.get(frame)) and (frame % settings.every == 0 or frame in (min(path), max(path))):
                inside = Patch(stand.box, np.ones((stand.box.height, stand.box.width), np.float32))
                subject = Subject.cut_out(footage.pictures[frame], inside, sight, stand.torso)
                found = estimator.estimate(subject, lasts[k], mirror=settings.mirror)
                opinions[k] += [(frame, one) for one in found]
                lasts[k] = found[0]
    poses = []
    for path, own in zip(paths, opinions, strict=True):
        columns = zip(*((frame, one.pose, one.fit) for frame, one in own), strict=True)
        poses.append(dict(zip(path, steady_poses(np.array(list(path)), *map(np.array, columns)), strict=True)))
    return poses
