"""The parts of a body, and how a matte is shared out among them."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box, Patch, regions

_LIMBS = "upper_arm", "forearm", "hand", "thigh", "shin", "foot"
PARTS = ("whole", "torso", "head", "face", "hair", *(f"{side}_{limb}" for limb in _LIMBS for side in ("left", "right")))
"""A part is stored as its place here. A thing is `whole`. A head is `face` and `hair` wherever a face is seen."""
WHOLE, TORSO, HEAD, FACE, HAIR = range(5)
_SOFTNESS, _STEEPNESS = 1.0, 4
"""Borders between parts are rounded by this blur, in a map's pixels, and made sharp again by this power."""


def parts_called(typed: str) -> tuple[int, ...]:
    """Find the stored parts that a name stands for. Raises InputError if there are none."""
    name = "_".join(typed.lower().replace("-", " ").split())
    if name not in PARTS:
        raise InputError(f"There is no part called {typed}; there are {', '.join(PARTS[1:])}.")
    return (HEAD, FACE, HAIR) if name == "head" else (PARTS.index(name),)


@dataclass(frozen=True)
class PartMap:
    """Which part each place of one person is, on one frame of one eye."""

    box: Box
    """In the source's pixels. It holds all of their matte."""
    parts: np.ndarray
    """uint8, at a size of its own. Beyond the person it goes on with the nearest part."""

    def divide(self, alpha: np.ndarray) -> Iterator[tuple[int, Patch]]:
        """Share out a person's coverage of the box, in 255ths, so that the parts' sum to it exactly."""
        size, own = np.array([self.box.width, self.box.height]), alpha
        zoom, weights = size / self.parts.shape[::-1], {}
        total = np.zeros(own.shape, np.float32)
        for label, near in regions(self.parts + np.uint8(1)).items():
            corners = np.rint(np.reshape(near.grown(3 * _SOFTNESS), (2, 2)) * zoom).astype(int).ravel().tolist()
            box = Box(*corners) & Box.of(own)
            soft = cv2.GaussianBlur((self.parts == label - 1).astype(np.float32), (0, 0), _SOFTNESS)
            to_map = np.column_stack([np.diag(1 / zoom), (np.add(box[:2], 0.5)) / zoom - 0.5])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            soft = cv2.warpAffine(soft, to_map, (box.width, box.height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
            weights[label - 1] = Patch(box, cv2.pow(soft, _STEEPNESS))
            total[box.slices] += weights[label - 1].values
        # Each part takes the rounded running sum, less what has been given. So no level is lost to rounding.
        running, given = np.zeros_like(total), np.zeros_like(own)
        for part, weight in weights.items():
            at = weight.box.slices
            running[at] += weight.values
            reached = np.rint(own[at] * (running[at] / total[at])).astype(np.uint8)
            yield part, Patch(weight.box.moved(*self.box[:2]), reached - given[at])
            given[at] = reached
