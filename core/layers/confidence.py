"""How far to trust one person's matte in one frame."""

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.layers.likelihood import Layer
from stereoroto.core.layers.shape import Evidence

_WEIGHTS = np.array([0.1, 0.1, 0.4, 1.6, 0.7, 0.04])
"""Of the `signs`, in −log IoU, for a network's keyframes. docs/method.md says where they come from."""
_POSED_WEIGHTS = np.array([0.3, 0.7, 0.05, 0.55, 0.05, 0.02])
_POSED, _DOUBTED = 0.92, 0.65
"""The same for a keyframe that was drawn from a pose, and what scales its estimate as it is sure or in doubt."""


def confidence(labels: np.ndarray, layer: Layer, evidence: Evidence | None) -> float:
    """Estimate, on the low side, the matte's IoU with the truth. `labels` are on the layer's box."""
    if evidence is None:
        return 1.0  # An artist put them there.
    measured = signs(labels, layer, evidence)
    if (key := evidence.keyframe) and key.pose is not None:
        return float(np.exp(-_POSED_WEIGHTS @ measured)) * (_DOUBTED if key.is_doubtful else _POSED)
    return float(np.exp(-_WEIGHTS @ measured))


def signs(labels: np.ndarray, layer: Layer, evidence: Evidence) -> np.ndarray:
    """Measure what goes with error. The first four are shares of the person's area."""
    mask, prior = labels == layer.person, evidence.shape.over(layer.odds.box) > 0
    outline = mask & ~cv2.erode(mask.astype(np.uint8), None).astype(bool)
    touching = outline & cv2.dilate(((labels > 0) & ~mask).astype(np.uint8), None, iterations=2).astype(bool)
    overruled, undecided = prior != mask, np.abs(layer.odds.values) < 2
    shares = [np.count_nonzero(one) / np.count_nonzero(mask) for one in (outline, touching, overruled, undecided)]
    return np.array([*shares, 1 - evidence.quality, 1 - evidence.agreement]).clip(0, 1)


def holes(labels: np.ndarray, person: int, evidence: Evidence | None, box: Box) -> float:
    """Measure the background that a matte encloses and that its keyframes were not sure of, as a share of its area."""
    if evidence is None:
        return 0
    mask = np.pad(labels == person, 1)
    enclosed = cv2.floodFill(mask.astype(np.uint8), None, (0, 0), 1)[1][1:-1, 1:-1] == 0
    return np.count_nonzero(enclosed & (labels == 0) & (evidence.shape.over(box) > -1)) / np.count_nonzero(mask)
