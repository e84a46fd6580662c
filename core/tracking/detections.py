"""What a frame's detections mean: each is someone known, someone new, or nobody."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Patch
from stereoroto.core.tracking.competition import LEAP
from stereoroto.core.tracking.masks import blend, difference, largest_piece, overlap_centres, without_rims
from stereoroto.core.tracking.segmenter import Outline, Segmenter
from stereoroto.core.tracking.state import EMPTIEST, Observation

_LOOSELY, _MOSTLY = 0.3, 0.6
"""Overlaps at which two masks or boxes may be of one thing, and are."""
_HANDICAP = 0.5
"""The lead at which a box's mask counts as much as a remembered one. Memory draws the finer outline by far."""
_CLEARLY = 0.05
"""A gain in IoU that is not by chance."""


class Drawn(NamedTuple):
    """A detection, with what the segmenter draws in its box."""

    detection: Detection
    outline: Outline

    @property
    def merit(self) -> float:
        """How likely it is to be one person, well drawn. A box around two is often the surer, but draws badly."""
        return self.detection.score * self.outline.quality


def match(drawn: Sequence[Drawn], people: Sequence[Observation]) -> dict[int, Observation]:
    """Give each person at most one detection, by its place in the list. Those of more merit choose first."""
    overlaps = [
        [(one.mask.iou(outline.mask) + one.mask.extent.iou(found.box)) / 2 for one in people]
        for found, outline in drawn
    ]
    fits = np.reshape(overlaps, (len(drawn), len(people)))
    gains = np.where(fits > _LOOSELY, fits * [[0.5 + one.merit] for one in drawn], 0)
    return {
        int(k): people[own]
        for k, own in zip(*scipy.optimize.linear_sum_assignment(-gains), strict=True)
        if gains[k, own]
    }


def mended(
    person: Observation, drawn: Drawn, others: Sequence[Observation], recognise: Callable[[Patch], float]
) -> Patch:
    """Mend a remembered mask with their detection's, if that is another shape and far better.

    It is better as it fits the box and as it passes for a person, which their hair or their coat alone does not.
    """
    found, fresh = drawn.detection, difference(drawn.outline.mask, *(other.mask for other in others))
    lead, overlap = fresh.extent.iou(found.box) - person.mask.extent.iou(found.box), fresh.iou(person.mask)
    lead += np.sign(lead) * (1 - overlap) / 2
    if overlap < _MOSTLY and fresh.area > person.mask.area:
        lead += max(recognise(fresh) - recognise(person.mask), 0)
    return blend(fresh, person.claim, lead * found.score - _HANDICAP)


def newcomer(segmenter: Segmenter, drawn: Drawn, people: Sequence[Observation]) -> Outline | None:
    """Draw whoever a detection shows beside the known people: much of its mask, or one piece that fits its box."""
    (found, outline), known = drawn, [one.mask for one in people]
    outlines = [outline]
    if points := overlap_centres(outline.mask, known):
        outlines.append(segmenter.prompt(outline.view, found.box, others=points))
    outline = max(outlines, key=lambda one: difference(one.mask, *known).iou(one.mask))
    free = without_rims(difference(outline.mask, *known))
    needed = _LOOSELY if free.area > (1 - _MOSTLY) * outline.mask.area else _MOSTLY
    is_someone = free.area >= EMPTIEST * found.box.area and largest_piece(free).iou(found.box) > needed
    return outline.redrawn(free) if is_someone else None


def needs_recognising(found: Detection, mask: Patch, people: Sequence[Observation], threshold: float) -> bool:
    """Tell whether a newcomer's mask must pass for a person by itself: their box is weak, or may be someone else's.

    Someone who is half hidden by a known person cannot pass by themselves, so a box of their own is enough. A weak one
    is theirs only if their mask fills it. Else it may be around a known person's leg, and the mask the floor beside it.
    """
    inside = {one: np.count_nonzero(one.mask.over(found.box) > 0) for one in people}
    is_weak = found.score < threshold
    if sum(inside.values()) < _LOOSELY * mask.area:
        return is_weak
    is_loose = is_weak and mask.extent.iou(found.box) < _MOSTLY
    return is_loose or any(area > _LOOSELY * one.mask.area for one, area in inside.items())


def has_swallowed(person: Observation, drawn: Drawn, footage: Footage) -> bool:
    """Tell whether a part of someone's mask is a second person: it lies behind them, or their box is better without."""
    found, part = drawn.detection, drawn.outline.mask
    is_part = _MOSTLY * part.area < part.shared(person.mask) < _MOSTLY * person.mask.area
    if not (is_part and person.detection and part.extent.iou(found.box) > _MOSTLY):
        return False
    rest = difference(person.mask, part)
    before, after = (largest_piece(one).iou(person.detection.box) for one in (person.mask, rest))
    behind = footage.nearness_of(person.frame, rest) - footage.nearness_of(person.frame, part)
    return behind > LEAP or after > before + (1 - found.score) / 2 + _CLEARLY
