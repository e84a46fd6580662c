"""The paper's 18 parts of the upper body: 10 joints, and 8 parts between them. Each has up to 8 mixtures."""

import numpy as np
import scipy

from stereoroto.core.base.skeleton import face_around
from stereoroto.core.base.torso import FACE, Torso, middle

_SIDE = ("shoulder", "upper arm", "elbow", "near forearm", "far forearm", "wrist", "flank", "hip")
PARTS = ("neck", "head", *(f"{side} {part}" for side in ("left", "right") for part in _SIDE))
PARENTS = np.array([0, 0, *(0, 2, 3, 4, 5, 6, 2, 8), *(0, 10, 11, 12, 13, 14, 10, 16)])
MIXTURES, SEEN_MIXTURES = 8, 6
"""The mixtures of a part, and how many of them show it in view. The last two stand for a part that is hidden."""
UPPER_BODY = slice(5, 13)
"""The keypoints that are parts."""
HIDDEN = 0.45
"""The weight of a keypoint that is placed but not seen."""

# Each part but the head lies between two of COCO's keypoints, this far from the first.
_LEFT = ((5, 5, 0), (5, 7, 1 / 2), (7, 7, 0), (7, 9, 1 / 3), (7, 9, 2 / 3), (9, 9, 0), (5, 11, 1 / 2), (11, 11, 0))
_BETWEEN = ((5, 6, 1 / 2), (0, 0, 0), *_LEFT, *((a + 1, b + 1, share) for a, b, share in _LEFT))
_JOINTS = {a: part for part, (a, b, _) in enumerate(_BETWEEN) if a == b and a}
_FEWEST = 8
"""The fewest examples for each mixture."""


def parts_of(pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Convert a pose to each part's (x, y), NaN if it is unknown, and whether the part is hidden.

    A keypoint counts as seen from a weight of ½.
    """
    places = np.where(pose[:, 2:] > 0, pose[:, :2], np.nan)
    parts = np.array([places[a] + share * (places[b] - places[a]) for a, b, share in _BETWEEN])
    seen = np.array([pose[a, 2] + share * (pose[b, 2] - pose[a, 2]) for a, b, share in _BETWEEN])
    parts[1], seen[1] = middle(pose, FACE), pose[FACE, 2].max()
    return parts, seen < 0.5 + 0.25 * np.array([0 < share < 1 for *_, share in _BETWEEN])


def pose_of(parts: np.ndarray, hidden: np.ndarray, size: float) -> np.ndarray:
    """Convert parts to COCO's keypoints. The face is drawn around the head, and the legs are unknown."""
    pose, weights = np.zeros((17, 3), np.float32), np.where(hidden, HIDDEN, 1)
    for keypoint, part in _JOINTS.items():
        pose[keypoint] = *parts[part], weights[part]
    facing = 1 if pose[5, 0] >= pose[6, 0] else -1
    pose[FACE, :2], pose[FACE, 2] = face_around(parts[1], np.array([0, size]), facing), weights[1]
    pose[13:, :2] = pose[[11, 12, 11, 12], :2]
    return pose


def offsets(parts: np.ndarray, torso: Torso) -> np.ndarray:
    """Measure each part's offset from its parent, in torsos. The neck's is from the head."""
    return (parts - parts[[1, *PARENTS[1:]]]) / torso.size


def learn_mixtures(moves: np.ndarray, hidden: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cluster each part's (person, part, 2) `offsets`. Returns (part, mixture, 2), NaN where one is not in use."""
    centres = np.full((len(PARTS), MIXTURES, 2), np.nan)
    for part in range(len(PARTS)):
        known = np.isfinite(moves[:, part, 0])
        seen, unseen = (moves[known & (hidden[:, part] == kind), part] for kind in (False, True))
        for own, first, most in ((seen, 0, SEEN_MIXTURES), (unseen, SEEN_MIXTURES, MIXTURES - SEEN_MIXTURES)):
            if count := min(len(own) // _FEWEST, most):
                found = scipy.cluster.vq.kmeans(own, count, iter=5, rng=rng)[0]
                centres[part, first : first + len(found)] = found
    return centres


def mixtures_of(moves: np.ndarray, hidden: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Assign each part the mixture nearest to its offset, or −1 where the offset is unknown.

    A hidden part gets a hidden mixture and a seen part a seen one, if there is one of that kind.
    """
    wrong_kind = hidden[:, None] != (np.arange(centres.shape[1]) >= SEEN_MIXTURES)
    distances = np.nan_to_num(np.linalg.norm(centres - moves[:, None], axis=2) + 100 * wrong_kind, nan=np.inf)
    return np.where(np.isfinite(distances.min(axis=1)), distances.argmin(axis=1), -1)
