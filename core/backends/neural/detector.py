"""Boxes around people."""

import cv2
import numpy as np

from stereoroto.core.base.detection import FAINTEST, Detection
from stereoroto.core.base.geometry import Box
from stereoroto.core.models.network import Network
from stereoroto.core.tracking.settings import DetectSettings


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
