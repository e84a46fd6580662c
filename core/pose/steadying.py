"""One steady path through a model's estimates of a person's pose."""

from collections.abc import Sequence

import numpy as np
import scipy

from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.base.torso import HIPS, SHOULDERS

_STIFFNESS = 1.5
"""The cost of a keypoint's acceleration, against that of straying from an estimate of full weight."""
_OUTLIER = 0.025
"""How far from the path an estimate has half its weight, as a share of the person's size."""
_TURN = 0.5
"""What the path pays for overruling an estimate on which side is left, against its jumps from frame to frame."""


def steady_poses(
    wanted: np.ndarray,
    frames: np.ndarray,
    poses: np.ndarray,
    fits: np.ndarray,
    *,
    mirrorings: Sequence[np.ndarray] = (MIRRORED,),
) -> np.ndarray:
    """Find one person's pose on each `wanted` frame, from estimates on `frames`, which rise and may repeat.

    `mirrorings` are the ways in which an estimate may have left and right exchanged.
    """
    size = max(float(np.median(np.ptp(poses[..., :2], axis=1).max(axis=1))), 1)
    for exchanged in mirrorings:
        poses = _one_way_round(frames, poses, fits, size, exchanged)
    first = min(wanted.min(), frames.min())
    length, rows = max(wanted.max(), frames.max()) - first + 1, frames - first
    belief = (0.05 + fits) ** 2
    # A joint that the network is not quite sure of seeing is mostly hidden, and is better bridged than believed.
    trust = (1e-4 + poses[..., 2].astype(float) ** 10) * belief[:, None]
    steady = np.empty((len(wanted), 17, 3), np.float32)
    # Joints are measured from the trunk, so one that is hidden for long goes where the person goes.
    middles = poses[:, SHOULDERS + HIPS, :2].mean(axis=1)
    trunk = robust_path(rows, middles, belief / belief.max(), length, outlier=_OUTLIER * size)
    for joint in range(17):
        weights = trust[:, joint] / trust[:, joint].max()
        path = robust_path(rows, poses[:, joint, :2] - trunk[rows], weights, length, outlier=_OUTLIER * size)
        steady[:, joint, :2] = (trunk + path)[wanted - first]
        steady[:, joint, 2] = np.interp(wanted, frames, poses[:, joint, 2])
    return steady


def robust_path(
    rows: np.ndarray, places: np.ndarray, weights: np.ndarray, length: int, *, outlier: float
) -> np.ndarray:
    """Fit a smooth path through places on some of its rows. One that is `outlier` off it has half its weight."""
    path = _smooth(rows, places, weights, length)
    for _ in range(3):
        miss = np.linalg.norm(places - path[rows], axis=1) / outlier
        path = _smooth(rows, places, weights / (1 + miss**2), length)
    return path


def _smooth(rows: np.ndarray, places: np.ndarray, weights: np.ndarray, length: int) -> np.ndarray:
    """Find the path of least weighted squared error and acceleration. Slight drag keeps it still past its ends."""
    bands = np.zeros((3, length))
    for stencil, weight in (((1, -2, 1), _STIFFNESS), ((1, -1), 0.01)):
        count = max(length - len(stencil) + 1, 0)
        for i, a in enumerate(stencil):
            for j, b in enumerate(stencil[i:]):
                bands[j, i : i + count] += weight * a * b
    bands[0] += np.bincount(rows, weights, length)
    pull = np.column_stack([np.bincount(rows, weights * axis, length) for axis in places.T])
    return scipy.linalg.solveh_banded(bands, pull, lower=True)


def _one_way_round(
    frames: np.ndarray, poses: np.ndarray, fits: np.ndarray, size: float, exchanged: np.ndarray
) -> np.ndarray:
    """Exchange left and right in the estimates that mistook them, by dynamic programming."""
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
