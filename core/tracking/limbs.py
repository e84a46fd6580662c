"""Limbs that the segmenter has dropped, found by their depth.

A bare hand beyond a sleeve, or a forearm beyond whatever crosses it, is an island at the person's depth. The floor,
a chair or a neighbour at that depth runs on out of the window.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.tracking.segmenter import Outline, Segmenter

_FATTENING = np.ones((9, 9), np.uint8)
"""Matching spreads a near thing's disparity about this far around it."""
_SMALLEST, _LARGEST = 0.003, 0.15
"""As shares of the person's area."""
_SUREST = 3.0
"""The logit of a recovered limb. Anyone whose own mask has it is surer."""


def with_limbs(segmenter: Segmenter, outline: Outline, nearness: np.ndarray) -> Outline:
    """Add each island in which the segmenter sees a thing of that shape. `nearness` is on the outline's window."""
    mask = outline.mask
    logits, clear = mask.values, ~_widened(mask.values > 0)
    for island in islands(mask.values > 0, nearness):
        heart = np.add(cv2.minMaxLoc(cv2.distanceTransform(island.view(np.uint8), cv2.DIST_L2, 3))[3], mask.box[:2])
        near, wanted = _widened(_widened(island)), Patch(mask.box, island)
        parts = [one.mask.values for one in segmenter.click(outline.view, [heart])]
        fits = [Patch(mask.box, (part > 0) & clear).iou(wanted) for part in parts]
        if max(fits) > 0.25:
            logits = np.where(near, np.maximum(logits, parts[np.argmax(fits)].clip(max=_SUREST)), logits)
    return outline if logits is mask.values else outline.redrawn(Patch(mask.box, logits))


def islands(inside: np.ndarray, nearness: np.ndarray) -> Iterator[np.ndarray]:
    """Find the small regions apart from a mask that lie at its depth."""
    own = nearness[inside & np.isfinite(nearness)]
    if own.size < 50:
        return
    middle, body = np.median(own), _widened(inside)
    reach = 1.5 + 4 * np.quantile(np.abs(own - middle), 0.7)
    alike = (middle - reach / 2 < nearness) & (nearness < middle + reach)  # Limbs reach forward more than back.
    between = np.maximum.accumulate(inside, axis=1) & np.maximum.accumulate(inside[:, ::-1], axis=1)[:, ::-1]
    free = cv2.morphologyEx((alike & ~body).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    _, labels, facts, _ = cv2.connectedComponentsWithStats(free)
    within, whole = Box.of(inside).grown(-2), np.count_nonzero(inside)
    for label, (left, top, width, height, area) in enumerate(facts.tolist()):
        box = Box(left, top, left + width, top + height)
        if label and _SMALLEST < area / whole < _LARGEST and box & within == box:
            island = labels == label
            # Matching also smears a person's depth along their outline, and across the gap between two limbs.
            if body[_widened(island) & ~island].mean() < 0.35 and between[island].mean() < 0.5:
                yield island


def _widened(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _FATTENING).view(bool)
