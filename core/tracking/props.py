"""What people wear and carry, which is part of their matte."""

from collections.abc import Sequence

import cv2
import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Patch
from stereoroto.core.stereo.flow import sources
from stereoroto.core.tracking.state import Observation

_REACH, _BESIDE = 4, np.ones((25, 25), np.uint8)
"""How many pixels a thing may be from its owner, and how far around it their motion is measured."""
_LARGEST = 0.5
"""Of a thing's area, as a share of its owner's."""
_LOOK = 4
"""Over how many frames a thing's motion is measured."""
_MOVES = 1.5
"""Pixels by which a thing that is carried moves against the scenery in that time."""


def within_reach(thing: Detection, people: Sequence[Observation]) -> Observation | None:
    """Find whoever has most of a thing's box and its surroundings, if anyone has any."""
    reach = thing.box.grown(_REACH)
    shares = {one: np.count_nonzero(one.mask.over(reach) > 0) for one in people}
    return max((one for one in people if shares[one]), key=shares.__getitem__, default=None)


def owner_of(thing: Detection, mask: Patch, people: Sequence[Observation], footage: Footage) -> Observation | None:
    """Find whose a thing is: whoever touches it, if its motion allows.

    What is worn is theirs unless it stays with the scenery. What may as well stand on a table must move with them.
    """
    owner = within_reach(thing, people)
    if owner is None or mask.area > _LARGEST * owner.mask.area:
        return None
    return owner if _lead(owner, mask, people, footage) > (-_MOVES if thing.kind == "worn" else _MOVES) else None


def stays_with_scenery(owner: Observation, mask: Patch, people: Sequence[Observation], footage: Footage) -> bool:
    """Tell whether a thing beside someone clearly moves as the scenery does, and not as they do."""
    return _lead(owner, mask, people, footage) < -_MOVES


def _lead(owner: Observation, mask: Patch, people: Sequence[Observation], footage: Footage) -> float:
    """Measure how much more a thing moves like the part of a person beside it than like the scenery, in pixels."""
    frame = owner.frame
    other = frame + _LOOK if frame + _LOOK in footage.frames else max(frame - _LOOK, footage.frames.start)
    box = mask.extent.grown(max(mask.extent.width, mask.extent.height) / 2 + 16) & footage.box
    flow = sources(footage.greys[frame], footage.greys[other], box, np.zeros(2)).values - box.grid()
    inside = mask.over(box) > 0
    scenery = ~inside & np.all([one.mask.over(box) <= 0 for one in people], axis=0)
    beside = ~inside & (owner.mask.over(box) > 0) & (cv2.dilate(inside.view(np.uint8), _BESIDE) > 0)
    if not (scenery.any() and beside.any()):
        return 0
    own, theirs, still = (np.median(flow[part], axis=0) for part in (inside, beside, scenery))
    return float(np.linalg.norm(own - still) - np.linalg.norm(own - theirs))
