"""COCO's 17 keypoints. A pose is float32 of shape (17, 3): x, y, and a weight from 0 to 1."""

import numpy as np

_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
KEYPOINTS = ("nose", *(f"{side}_{part}" for part in _PAIRED for side in ("left", "right")))
MIRRORED = np.array([0, *(k + 1 if k % 2 else k - 1 for k in range(1, 17))])
"""`pose[MIRRORED]` exchanges left and right."""
ARMS_MIRRORED, LEGS_MIRRORED = (np.r_[:k, MIRRORED[k : k + 6], k + 6 : 17] for k in (5, 11))
BONES = (
    *((0, 1), (0, 2), (1, 3), (2, 4)),
    *((5, 6), (5, 11), (6, 12), (11, 12)),
    *((5, 7), (7, 9), (6, 8), (8, 10)),
    *((11, 13), (13, 15), (12, 14), (14, 16)),
)
_FACE = np.array([(0, 0.04), (0.06, -0.03), (-0.06, -0.03), (0.14, 0.01), (-0.14, 0.01)])


def face_around(head: np.ndarray, trunk: np.ndarray, facing: float) -> np.ndarray:
    """Place the nose, the eyes and the ears, for a model that only knows the middle of the head.

    `trunk` leads from the neck to the hips. `facing` is 1 towards the camera, and −1 away.
    """
    return head + _FACE @ np.array([facing * trunk[::-1] * [1, -1], trunk])
