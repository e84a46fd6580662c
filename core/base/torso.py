"""Where a person is and how large, whatever their limbs do and wherever the frame cuts them off."""

from typing import NamedTuple, Self

import numpy as np

from stereoroto.core.base.geometry import Box

FACE, SHOULDERS, HIPS = [0, 1, 2, 3, 4], [5, 6], [11, 12]
_FACE_TO_NECK = 0.43
"""The distance from the middle of the face to the neck, in lengths of the torso."""


class Torso(NamedTuple):
    x: float
    y: float
    """The neck: halfway between the shoulders."""
    size: float
    """From there to halfway between the hips, if the person stood upright."""

    @classmethod
    def of(cls, pose: np.ndarray) -> Self | None:
        """Measure the torso of a pose, or return None unless both shoulders are known, with a hip or the face."""
        if not pose[SHOULDERS, 2].all():
            return None
        neck = pose[SHOULDERS, :2].mean(axis=0)
        trunk, head = (np.nan_to_num(np.linalg.norm(middle(pose, ends) - neck)) for ends in (HIPS, FACE))
        # A trunk that leans towards the camera looks short, and then the head is the better measure.
        size = max(trunk, 0.8 * head / _FACE_TO_NECK) if trunk else head / _FACE_TO_NECK
        return cls(float(neck[0]), float(neck[1]), float(size)) if size else None

    @classmethod
    def within(cls, box: Box) -> Self:
        """Guess the torso of someone who stands whole in a box."""
        return cls(float(box.centre[0]), box.top + 0.19 * box.height, box.height / 3.45)

    @property
    def neck(self) -> np.ndarray:
        return np.array([self.x, self.y])

    def mirrored(self, width: int) -> Torso:
        """Find the same torso in a picture of this width that is flipped left to right."""
        return self._replace(x=width - 1 - self.x)

    def apart(self, other: Torso) -> float:
        """Measure how far two torsos differ in place and size.

        It is about 1 for a neighbour who stands shoulder to shoulder, or for someone of twice the size.
        """
        distance = np.hypot(self.x - other.x, 0.7 * (self.y - other.y)) / (0.35 * (self.size + other.size))
        return float(np.hypot(distance, np.log2(self.size / other.size)))


def middle(pose: np.ndarray, keypoints: list[int]) -> np.ndarray:
    """Average the (x, y) of those of the keypoints that are known, or return NaN if none is."""
    known = pose[keypoints][pose[keypoints, 2] > 0]
    return known[:, :2].mean(axis=0) if len(known) else np.full(2, np.nan)
