"""Arithmetic on masks of logits."""

from collections.abc import Iterable

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch

MARGIN = 24
"""Around a stored mask, in pixels."""
_RIM = 5
"""The width in pixels under which a strip is only the difference between two drawings of one outline."""
_FLOOR = -6.0
"""The least logit in a blend, so that one mask's box does not cut into the other."""


def union(first: Patch, second: Patch) -> Patch:
    box = Box.hull([first.box, second.box])
    return Patch(box, np.maximum(first.over(box), second.over(box)))


def difference(mask: Patch, *others: Patch) -> Patch:
    for other in others:
        mask = Patch(mask.box, np.minimum(mask.values, -other.over(mask.box)))
    return mask


def blend(first: Patch, second: Patch, lead: float = 0) -> Patch:
    """Average two masks, leaning to the first as far as it leads in expected IoU."""
    box, weight = Box.hull([first.box, second.box]), 1 / (1 + np.exp(-lead / 0.1))
    one, other = (mask.over(box).clip(min=_FLOOR) for mask in (first, second))
    return Patch(box, cv2.addWeighted(one, weight, other, 1 - weight, 0))


def without_rims(mask: Patch) -> Patch:
    """Take away the thin strips that are left where one mask has been taken from a slightly larger one."""
    return Patch(mask.box, cv2.morphologyEx(mask.values, cv2.MORPH_OPEN, np.ones((_RIM, _RIM), np.uint8)))


def largest_piece(mask: Patch) -> Box:
    """Find the box around the largest connected part of a mask, without its rims."""
    count, _, facts, _ = cv2.connectedComponentsWithStats((without_rims(mask).values > 0).view(np.uint8))
    left, top, width, height, _ = facts[1 + facts[1:, 4].argmax()].tolist() if count > 1 else [0] * 5
    return Box(left, top, left + width, top + height).moved(*mask.box[:2])


def overlap_centres(mask: Patch, others: Iterable[Patch]) -> list[np.ndarray]:
    """Find the innermost (x, y) of a mask's overlap with each of some others, where that is more than a rim."""
    points = []
    for other in others:
        if (box := mask.box & other.box).area:
            shared = np.pad((mask.over(box) > 0) & (other.over(box) > 0), 1).astype(np.uint8)
            _, depth, _, place = cv2.minMaxLoc(cv2.distanceTransform(shared, cv2.DIST_L2, 3)[1:-1, 1:-1])
            if depth > _RIM:
                points.append(np.add(place, box[:2]))
    return points
