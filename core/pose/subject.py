"""What a keypoint model is shown of one person, and what it answers."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from stereoroto.core.base.footage import Frame
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.torso import Torso


@dataclass(frozen=True)
class Subject:
    """One person, with everything else faded out: the networks follow whoever is most distinct."""

    picture: np.ndarray
    mask: np.ndarray
    """uint8, 255 on the person."""
    box: Box
    """Where both lie in the frame."""
    extent: Box
    backdrop: int
    cut_off: bool
    frame: Frame
    """The whole frame, as it is."""
    torso: Torso | None = None
    """If a detector has found it."""

    @classmethod
    def cut_out(cls, frame: Frame, mask: Patch, torso: Torso | None = None) -> Subject:
        picture = frame.picture
        box = mask.extent.grown(6) & Box.of(picture)
        inside = (mask.over(box, 0) > 0).astype(np.uint8)
        crop = picture[box.slices]
        backdrop = 200 if np.mean(cv2.mean(crop, inside)[:3]) < 150 else 90
        weight = cv2.blur(cv2.dilate(inside, None).astype(np.float32), (3, 3))
        faded = cv2.blendLinear(crop, np.full_like(crop, backdrop), weight, 1 - weight)
        return cls(faded, 255 * inside, box, mask.extent, backdrop, box.bottom == len(picture), frame, torso)

    def in_picture(self, to_frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Tell which cells of a grid lie within the frame, to which the 2×3 matrix takes them."""
        height, width = self.frame.picture.shape[:2]
        corners = cv2.transform(
            np.array([[[0, 0], [width, 0], [width, height], [0, height]]], float), cv2.invertAffineTransform(to_frame)
        )
        return cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), np.rint(corners[0]).astype(np.int32), 1) > 0

    def crop(self, to_frame: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Sample the picture and the mask on a grid that the 2×3 matrix takes to the frame."""
        matrix = to_frame - [[0, 0, self.box.left], [0, 0, self.box.top]]
        step, flags = np.linalg.norm(matrix[:, 0]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        smooth = cv2.GaussianBlur(self.picture, (0, 0), 0.4 * step) if step > 1.5 else self.picture
        picture = cv2.warpAffine(smooth, matrix, size, flags=flags, borderValue=(self.backdrop,) * 3)
        return picture, cv2.warpAffine(self.mask, matrix, size, flags=flags) > 127


@dataclass(frozen=True)
class Aim:
    """Where the network looks."""

    hips: np.ndarray
    up: np.ndarray
    """From the hips, through the head, to the circle that holds the whole body."""


@dataclass(frozen=True)
class Estimate:
    pose: np.ndarray
    fit: float
    """How well it explains the person's mask, from 0 to 1."""
    aim: Aim | None = None
    age: int = 0
    """For how many frames the aim has only been followed."""


class KeypointModel(Protocol):
    wants_mask: bool
    """Whether it looks at the subject's faded picture. If not, a box around the person will do for their mask."""

    def estimate(self, subject: Subject, last: Estimate | None, *, mirror: bool) -> list[Estimate]:
        """Give one or more estimates, the best first. `last` is the best of the frame before."""
