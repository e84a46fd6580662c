"""Sharing out the pixels that several people claim."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Patch
from stereoroto.core.tracking.state import Observation

LEAP, DRIFT = 3.0, 0.25
"""Pixels of disparity by which a person as a whole does not move at once, and by which they may in a frame."""
_LEAST_GAP = 1.5
"""In pixels of disparity. People who stand closer in depth cannot be told apart by it."""
LOST = -4.0
"""The logit of a pixel that has gone to someone else."""
_SUREST = 4.0
_SAME = 0.5
"""The IoU from which two claims are on one person."""
_CONTINUITY = 0.6
"""The weight of where someone was a moment ago, against where the segmenter now draws them."""


def compete(people: Sequence[Observation], footage: Footage, frame: int) -> list[Patch]:
    """Give each claimed pixel to one person: by depth where that tells, and else to the surer and the more expected.

    The winner keeps their logit, so no gap opens between two people.
    """
    masks = [Patch(one.claim.box, one.claim.values.copy()) for one in people]
    for (first, one), (second, other) in combinations(zip(people, masks, strict=True), 2):
        if not (box := one.box & other.box).area:
            continue
        own, theirs = (mask.values[box.within(mask.box).slices] for mask in (one, other))
        if (nearness := footage.nearness(frame, box)) is not None:
            share_by_depth((own, theirs), (first.expected, second.expected), nearness)
        if (both := (own > 0) & (theirs > 0)).any():
            lead = _strength(first, Patch(box, own)) - _strength(second, Patch(box, theirs))
            # Two who claim much the same cannot both be right, so one of them has it all.
            is_same = first.claim.iou(second.claim) > _SAME
            lead = np.full_like(lead, lead[both].mean()) if is_same else cv2.blur(lead * both, (9, 9))
            np.copyto(own, LOST if is_same else np.maximum(lead, LOST), where=both & (lead <= 0))
            np.copyto(theirs, LOST if is_same else np.maximum(-lead, LOST), where=both & (lead > 0))
    return masks


def share_by_depth(logits: Sequence[np.ndarray], depths: Sequence[float], nearness: np.ndarray) -> None:
    """Give a pixel that either of two people claims to the one whose depth it has. Their logits are changed in place.

    The segmenter sees no depth, and so joins a limb of the person behind to a person in front who is dressed alike.
    """
    if not (gap := abs(depths[0] - depths[1])) >= _LEAST_GAP:
        return
    front, back = logits if depths[0] > depths[1] else logits[::-1]
    # From -1 at the depth of the person behind to 1 at that of the person in front.
    side = np.nan_to_num((nearness - min(depths)) * (2 / gap) - 1)
    side *= np.abs(side) < 2.5
    someone = np.maximum(front, back).clip(min=0)
    # Matching fattens whatever is nearer, so the person in front must lead by a wider margin.
    for taker, giver, lean, margin in ((front, back, side, 7), (back, front, -side, 3)):
        sure = cv2.erode((2 * lean - 0.4).clip(0, 1), np.ones((margin, margin), np.uint8)) * (someone > 0)
        taker += sure * (someone - taker)
        giver += sure * (np.minimum(giver, LOST) - giver)


def _strength(person: Observation, claim: Patch) -> np.ndarray:
    expected = person.prior.over(claim.box).clip(-_SUREST, _SUREST) if person.prior else -_SUREST
    return claim.values.clip(max=_SUREST) * person.quality + _CONTINUITY * expected
