"""A person as a result shows them: their record on one frame, their colour, and their keypoints as COCO has them."""

import colorsys
from dataclasses import dataclass

import numpy as np

from stereoroto.core.base.geometry import Box

SHARED = EVERYONE, CHOSEN = "all", "chosen"
"""The names of a matte that holds several people."""


def usual_name(label: str, identity: int) -> str:
    """Name someone or something that has been given no name, as in person3 or dining_table4."""
    return f"{label.replace(' ', '_')}{identity}"


def colour_of(person: int) -> tuple[int, ...]:
    """Choose a person's RGB colour. Steps of the golden ratio keep neighbouring ids far apart in hue."""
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
    """An estimate, on the low side, of the matte's IoU with the truth."""
    keypoints: np.ndarray
    """(17, 3): COCO's keypoints as x, y and how sure it is that each can be seen, from 0 to 1.

    That is 0 for a joint outside the picture.
    """
    rank_sure: bool = True
    """False if nothing but their size tells where they are in the depth order."""


def coco_keypoints(person: Person, size: tuple[int, int]) -> list[list[float]]:
    """List a person's keypoints as COCO's x, y and visibility.

    The visibility is 0 if the keypoint is unknown or outside the picture, 1 if it is hidden, and 2 if it is seen.
    """

    def visibility(x: float, y: float, seen: float) -> int:
        if not (seen and 0 <= x < size[0] and 0 <= y < size[1]):
            return 0
        return 2 if seen >= 0.5 else 1

    return [[round(x, 1), round(y, 1), visibility(x, y, seen)] for x, y, seen in person.keypoints.tolist()]
