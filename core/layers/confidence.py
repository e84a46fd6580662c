"""How far to trust one person's matte in one frame."""

import cv2
import numpy as np

from stereoroto.core.layers.likelihood import Layer
from stereoroto.core.layers.shape import Evidence

_WEIGHTS = np.array([0.3, 0.7, 0.05, 0.55, 0.05, 0.02])
"""Of the `signs`, in −log IoU. docs/method.md says where they come from."""
_POSED, _DOUBTED = 0.92, 0.65
"""The signs were fitted to a network's keyframes. These scale the estimate for one drawn from a pose, or in doubt."""


def confidence(labels: np.ndarray, layer: Layer, evidence: Evidence | None) -> float:
    """An estimate of the matte's IoU with the truth, from 0 to 1. `labels` are on the layer's box."""
    if evidence is None:
        return 1.0  # An artist put them there.
    estimate = float(np.exp(-_WEIGHTS @ signs(labels, layer, evidence)))
    if (key := evidence.keyframe) and key.pose is not None:
        return estimate * (_DOUBTED if key.is_doubtful else _POSED)
    return estimate


def signs(labels: np.ndarray, layer: Layer, evidence: Evidence) -> np.ndarray:
    """What goes with error. The first four are shares of the person's area."""
    mask, prior = labels == layer.person, evidence.shape.over(layer.odds.box) > 0
    outline = mask & ~cv2.erode(mask.astype(np.uint8), None).astype(bool)
    touching = outline & cv2.dilate(((labels > 0) & ~mask).astype(np.uint8), None, iterations=2).astype(bool)
    overruled, undecided = prior != mask, np.abs(layer.odds.values) < 2
    shares = [np.count_nonzero(one) / np.count_nonzero(mask) for one in (outline, touching, overruled, undecided)]
    return np.array([*shares, 1 - evidence.quality, 1 - evidence.agreement]).clip(0, 1)
