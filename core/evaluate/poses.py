"""PCP: a stick is right if both of its ends are within half of its length of the truth."""

from collections.abc import Iterator

import numpy as np

from stereoroto.core.base.torso import FACE, HIPS, SHOULDERS

STICKS = {
    "head": [(FACE, SHOULDERS)],
    "torso": [(SHOULDERS, HIPS)],
    "upper_arms": [([5], [7]), ([6], [8])],
    "lower_arms": [([7], [9]), ([8], [10])],
    "upper_legs": [([11], [13]), ([12], [14])],
    "lower_legs": [([13], [15]), ([14], [16])],
}
"""Their ends are means of keypoints."""
GROUPS = {
    "upper": ("torso", "upper_arms", "lower_arms"),
    "limbs": ("upper_arms", "lower_arms", "upper_legs", "lower_legs"),
}


def stick_hits(true: np.ndarray, found: np.ndarray | None) -> Iterator[tuple[str, bool]]:
    """Yield whether each stick that the truth knows is right, under its own name and each of its groups'."""
    guess = np.full((17, 3), np.nan) if found is None else found
    face = [k for k in FACE if true[k, 2]] or FACE
    for part, sticks in STICKS.items():
        for start, end in ((face if start is FACE else start, end) for start, end in sticks):
            if true[start + end, 2].all():
                want, got = (np.array([pose[start, :2].mean(0), pose[end, :2].mean(0)]) for pose in (true, guess))
                hit = bool(np.hypot(*(want - got).T).max() <= np.hypot(*(want[0] - want[1])) / 2)
                yield from ((name, hit) for name in (part, *(group for group in GROUPS if part in GROUPS[group])))
