"""Each person's pose in each frame: the networks' opinions, and one steady path through them."""

from collections.abc import Callable, Mapping

import numpy as np
from pydantic import Field
from scipy.linalg import solveh_banded

from stereoroto.core.footage import Footage
from stereoroto.core.frozen import Frozen
from stereoroto.core.geometry import Patch
from stereoroto.core.people.estimators import Estimate, Estimator, Subject
from stereoroto.core.people.skeleton import ARMS_MIRRORED, LEGS_MIRRORED, MIRRORED
from stereoroto.core.people.tracks import Track, seen

_FEWEST_PIXELS = 30
_STIFFNESS = 1.5
"""The cost of a keypoint's acceleration, against that of straying from an opinion of full weight."""
_OUTLIER = 0.025
"""How far from the path an opinion has half its weight, as a share of the person's size."""
_TURN = 0.5
"""What the path pays for overruling an opinion on which side is left, against its jumps from frame to frame."""


class PoseSettings(Frozen):
    every: int = Field(1, ge=1, le=12)
    """Frames from one estimate to the next. Those between are interpolated."""
    mirror: bool = True
    """Ask the network again about the mirrored picture."""


def estimate_poses(
    estimator: Callable[[], Estimator],
    footage: Footage,
    masks: Mapping[int, Mapping[int, Patch]],
    tracks: Mapping[int, Track],
    settings: PoseSettings,
) -> dict[str, np.ndarray]:
    """A row for each opinion. `masks` are by person, then by frame. Someone whose track has poses keeps those."""
    rows = []
    for person, own in masks.items():
        keys = seen(tracks.get(person, {}))
        known = {frame: key.pose for frame, key in keys.items() if frame in own and key.pose is not None}
        if 2 * len(known) >= len(own):
            rows += [(frame, person, pose, 1.0) for frame, pose in known.items()]
            continue
        last: Estimate | None = None
        frames = [frame for frame, mask in own.items() if mask.area >= _FEWEST_PIXELS] or list(own)
        for frame in sorted({*frames[:: settings.every], frames[-1]}):
            subject = Subject.cut_out(footage.pictures[frame], own[frame], footage.sight(frame))
            found = estimator().estimate(subject, last, mirror=settings.mirror)
            rows += [(frame, person, one.pose, one.fit) for one in found]
            last = found[0]
    return {
        "frame": np.array([row[0] for row in rows], np.int32),
        "person": np.array([row[1] for row in rows], np.int32),
        "keypoints": np.array([row[2] for row in rows], np.float32).reshape(-1, 17, 3),
        "fit": np.array([row[3] for row in rows], np.float32),
    }


def steady_poses(
    wanted: np.ndarray, frames: np.ndarray, poses: np.ndarray, fits: np.ndarray, *, by_pairs: bool = False
) -> np.ndarray:
    """One person's pose on each `wanted` frame, from opinions on `frames`, which rise and may repeat.

    A network mistakes a whole front for a back. Cardboard exchanges the arms or the legs alone, and so goes `by_pairs`.
    """
    size = max(float(np.median(np.ptp(poses[..., :2], axis=1).max(axis=1))), 1)
    for exchanged in (ARMS_MIRRORED, LEGS_MIRRORED) if by_pairs else (MIRRORED,):
        poses = _one_way_round(frames, poses, fits, size, exchanged)
    first = min(wanted.min(), frames.min())
    length, rows = max(wanted.max(), frames.max()) - first + 1, frames - first
    # A joint that the network is not quite sure of seeing is mostly hidden, and is better bridged than believed.
    trust = (1e-4 + poses[..., 2].astype(float) ** 10) * (0.05 + fits[:, None]) ** 2
    steady = np.empty((len(wanted), 17, 3), np.float32)
    for joint in range(17):
        weights = trust[:, joint] / trust[:, joint].max()
        path = robust_path(rows, poses[:, joint, :2], weights, length, outlier=_OUTLIER * size)
        steady[:, joint, :2] = path[wanted - first]
        steady[:, joint, 2] = np.interp(wanted, frames, poses[:, joint, 2])
    return steady


def robust_path(
    rows: np.ndarray, places: np.ndarray, weights: np.ndarray, length: int, *, outlier: float
) -> np.ndarray:
    """A smooth path through places on some of its rows. One that is `outlier` off the path has half its weight."""
    path = _smooth(rows, places, weights, length)
    for _ in range(3):
        miss = np.linalg.norm(places - path[rows], axis=1) / outlier
        path = _smooth(rows, places, weights / (1 + miss**2), length)
    return path


def _smooth(rows: np.ndarray, places: np.ndarray, weights: np.ndarray, length: int) -> np.ndarray:
    """The path with the least weighted squared error and acceleration. A trace of drag keeps it still past its ends."""
    bands = np.zeros((3, length))
    for stencil, weight in (((1, -2, 1), _STIFFNESS), ((1, -1), 0.01)):
        count = max(length - len(stencil) + 1, 0)
        for i, a in enumerate(stencil):
            for j, b in enumerate(stencil[i:]):
                bands[j, i : i + count] += weight * a * b
    bands[0] += np.bincount(rows, weights, length)
    pull = np.column_stack([np.bincount(rows, weights * axis, length) for axis in places.T])
    return solveh_banded(bands, pull, lower=True)


def _one_way_round(
    frames: np.ndarray, poses: np.ndarray, fits: np.ndarray, size: float, exchanged: np.ndarray
) -> np.ndarray:
    """Exchange left and right in the opinions that mistook them, by dynamic programming."""
    ways = np.stack([poses, poses[:, exchanged]], axis=1)
    jumps = np.linalg.norm(ways[1:, :, None, 5:, :2] - ways[:-1, None, :, 5:, :2], axis=-1).mean(axis=-1)
    jumps /= 0.02 * size * np.maximum(np.diff(frames), 1)[:, None, None]
    own = _TURN * fits[:, None] ** 2 * [0, 1]
    costs, choices = own[0], []
    for jump, cost in zip(jumps, own[1:], strict=True):
        choices.append((jump + costs).argmin(axis=1))
        costs = (jump + costs).min(axis=1) + cost
    path = [int(costs.argmin())]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return ways[np.arange(len(ways)), path[::-1]]
