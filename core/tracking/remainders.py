"""What is left of a sure box once everyone has been drawn. In a close-up it may be a face, or a second person."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.tracking.detections import Drawn
from stereoroto.core.tracking.masks import difference, without_rims
from stereoroto.core.tracking.segmenter import Segmenter
from stereoroto.core.tracking.state import Observation

CLOSE_UP = 0.1
"""The share of the picture from which a box's remainder is looked into."""
_PROBES = 3
_ROOMY = 0.06
"""The radius of the smallest gap that is probed, as a share of the box's shorter side."""
_WITHIN = 0.9
"""The share of a part of someone that lies in their box."""
_ADJOINS = 0.3
"""The share of its outline along which it touches the rest of them."""
_PERSON = 0.75
"""The score from which a part passes for a person by itself. Faces and bare skin do, and scenery seldom."""
_BARE_SIDE = 0.2
"""The share of a box's width that its people may leave empty on one side."""


def missing_parts(
    segmenter: Segmenter,
    drawn: Drawn,
    person: Observation,
    people: Sequence[Observation],
    recognise: Callable[[Patch], float],
) -> Iterator[Patch]:
    """Find what lies in someone's box, touches them, is nobody's, and passes for a person by itself.

    A segmenter that is given a head which the frame cuts off often draws the hair, and leaves the face.
    """
    masks = [without_rims(one.mask) for one in people]
    box, view = drawn.detection.box, drawn.outline.view
    free = np.all([mask.over(box) <= 0 for mask in masks], axis=0)
    for _ in range(_PROBES):
        _, radius, _, place = cv2.minMaxLoc(
            cv2.distanceTransform(np.pad(free, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        )
        if radius < _ROOMY * min(box.width, box.height):
            return
        things = segmenter.click(view, [np.add(place, box[:2])])
        part = max(things, key=lambda one: one.quality + _share_within(one.mask, box) / 2).mask
        free &= part.over(box) <= 0
        cv2.circle(free.view(np.uint8), place, round(radius), 0, cv2.FILLED)
        new = without_rims(difference(part, *masks))
        if _share_within(new, box) > _WITHIN and _contact(new, person.mask) > _ADJOINS and recognise(part) > _PERSON:
            yield difference(part, *(one.mask for one in people if one is not person))


def bare_sides(box: Box, masks: Sequence[Patch]) -> Iterator[Box]:
    """Find the sides of a box that nobody in it comes near. Each reaches to about where its rows meet someone."""
    taken = np.any([mask.over(box) > 0 for mask in masks], axis=0)
    rows = taken[taken.any(axis=1)] if masks else np.empty(0)
    if len(rows):
        left, right = rows.argmax(axis=1), rows[:, ::-1].argmax(axis=1)
        if left.min() > _BARE_SIDE * box.width:
            yield box._replace(right=box.left + round(np.quantile(left, 0.75)))
        if right.min() > _BARE_SIDE * box.width:
            yield box._replace(left=box.right - round(np.quantile(right, 0.75)))


def _share_within(mask: Patch, box: Box) -> float:
    return np.count_nonzero(mask.over(box) > 0) / max(mask.area, 1)


def _contact(part: Patch, whole: Patch) -> float:
    """Measure the share of a part's surroundings that another mask covers."""
    inside = (part.values > 0).view(np.uint8)
    around = cv2.dilate(inside, np.ones((15, 15), np.uint8)) > inside
    return np.count_nonzero(around & (whole.over(part.box) > 0)) / max(int(around.sum()), 1)
