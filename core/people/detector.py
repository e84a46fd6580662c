"""Boxes around people."""

from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import Field

from stereoroto.core.frozen import Frozen
from stereoroto.core.geometry import Box
from stereoroto.core.people.runtime import Network
from stereoroto.core.people.torso import Torso

FAINTEST = 0.3
"""A box this doubtful starts no track, but it can vouch for one."""


class DetectSettings(Frozen):
    every: int = Field(8, ge=1, le=48)
    """Frames from one detection to the next. Someone who is in view for fewer can be missed."""
    pixels: int = Field(832 * 480, ge=128**2, le=1920 * 1088)
    """The area of the picture that the detector is shown."""


@dataclass(frozen=True)
class Detection:
    frame: int
    box: Box
    score: float
    torso: Torso | None = None
    """If the detector knows it."""


def spaced(frames: range, every: int) -> list[int]:
    """Every so many frames, with the first and the last."""
    return sorted({*frames[::every], frames[-1]})


def detect(network: Network, picture: np.ndarray, frame: int, settings: DetectSettings) -> list[Detection]:
    whole = Box.of(picture)
    zoom = np.sqrt(settings.pixels / whole.area)
    size = [max(round(side * zoom / 32), 1) * 32 for side in (whole.width, whole.height)]
    resized = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    scores, boxes = network(resized[None])
    centres, sizes = np.split(boxes * np.tile([whole.width, whole.height], 2), 2, axis=1)
    corners = np.rint(np.hstack([centres - sizes / 2, centres + sizes / 2])).astype(int).tolist()
    found = (Detection(frame, Box(*box) & whole, float(score)) for box, score in zip(corners, scores, strict=True))
    return [detection for detection in found if detection.score >= FAINTEST and detection.box.area]
