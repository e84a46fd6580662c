"""How people are named and coloured wherever a result is shown."""

import colorsys
from dataclasses import dataclass

import numpy as np

from stereoroto.core.base.geometry import Box

SHARED = EVERYONE, CHOSEN = "all", "chosen"
"""The names of a matte that holds several people."""


def colour_of(person: int) -> tuple[int, ...]:
    """RGB. Steps of the golden ratio keep neighbouring ids far apart in hue."""
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb((0.93 + person * 0.618034) % 1, 0.8, 1))


@dataclass(frozen=True)
class Person:
    """One person in one frame, in the left eye and the source's pixels."""

    id: int
    box: Box
    rank: int
    """0 is in front."""
    nearness: float
    """Their disparity in pixels. Larger is nearer; NaN in a shot with no depth."""
    confidence: float
    """An estimate of the matte's IoU with the truth."""
    keypoints: np.ndarray
    """(17, 3): COCO's keypoints as x, y and how sure it is that each can be seen, from 0 to 1."""


def coco_keypoints(person: Person, size: tuple[int, int]) -> list[list[float]]:
    """x, y, and 0 if it is unknown or outside the picture, 1 if it is hidden, 2 if it is seen."""
    return [
        [round(x, 1), round(y, 1), (1 + (seen >= 0.5)) * (0 <= x < size[0] and 0 <= y < size[1] and bool(seen))]
        for x, y, seen in person.keypoints.tolist()
    ]
