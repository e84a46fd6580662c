"""The shape prior ψ_p: a person's keyframes, carried by flow to the frames between them."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.layers.colour import Reference, colour_odds
from stereoroto.core.stereo.flow import carry, sources, travel

_SUREST = 6.0
"""Carried logits are clipped to this, so that colour and depth can still overrule them."""
_OWN_WEIGHT = 2.0
"""Of a frame's own keyframe, against one carried perfectly from the next frame."""
_LEAN = 1.2
"""Added to every logit: the segmenter is timid about fingers, hair and whatever is half hidden."""
_BAND = np.ones((7, 7), np.uint8)


@dataclass(frozen=True)
class Evidence:
    """What the pictures say of one person in one frame, before depth and other people are considered."""

    shape: Patch
    colour: np.ndarray
    """Log odds on the same box."""
    quality: float
    """The IoU that the segmenter expects of the keyframes behind it."""
    agreement: float
    """The IoU between what the keyframes before and after say of this frame."""
    keyframe: Keyframe | None = None
    """The frame's own."""


def carried_evidence(track: Track, footage: Footage, frame: int) -> Evidence | None:
    """Gather the evidence for a person on a frame, or None where they are not in view."""
    looked = [other for other in sorted(track) if other in footage.pictures]
    before, after = looked[: bisect_left(looked, frame)][-1:], looked[bisect_right(looked, frame) :][:1]
    own = track.get(frame)
    keyframes = {other: key for other in before + after if (key := track[other])}
    if not own and (frame in track or not (before and after and keyframes)):
        return None

    greys, colours = footage.greys, footage.colours
    centres = np.array([key.mask.extent.centre for key in keyframes.values()])
    pace = (centres[1] - centres[0]) / (after[0] - before[0]) if len(keyframes) == 2 else np.zeros(2)
    shifts = {
        other: travel(key.mask, greys[other], greys[frame], pace * (frame - other)) for other, key in keyframes.items()
    }
    boxes = [key.mask.box.moved(*shifts[other]) for other, key in keyframes.items()] + ([own.mask.box] if own else [])
    box = Box.hull(boxes) & footage.box
    if not box.area:
        return None

    here = colours[frame][box.slices]
    masks, weights, references = [], [], []
    for other, key in keyframes.items():
        source = sources(greys[frame], greys[other], box, -shifts[other])
        masks.append(carry(key.mask, source).values)
        weights.append(trust(here, colours[other], source.values, tolerance=14) / abs(frame - other))
        references.append(Reference(colours[other], key.mask, source.values))
    agreement = Patch(box, masks[0]).iou(Patch(box, masks[-1])) if masks else 1.0
    if own:
        masks.append(own.mask.over(box))
        weights.append(np.full(here.shape[:2], _OWN_WEIGHT, np.float32))
    shape = Patch(box, np.average(np.clip(masks, -_SUREST, _SUREST), axis=0, weights=weights))
    quality = own.quality if own else float(np.mean([key.quality for key in keyframes.values()]))
    colour = outline_colour(colours[frame], shape, masks, references)
    return Evidence(Patch(box, shape.values + _LEAN), colour, quality, agreement, own)


def outline_colour(
    colours: np.ndarray, shape: Patch, masks: list[np.ndarray], references: list[Reference]
) -> np.ndarray:
    """Find colour's log odds near the outline, and wherever the masks that make up the shape are in doubt."""
    maybe = cv2.dilate((np.max(masks, axis=0) > -2).astype(np.uint8), _BAND)
    surely = cv2.erode((np.min(masks, axis=0) > 2).astype(np.uint8), _BAND)
    this_frame = [Reference(colours, shape, shape.box.grid())]
    return colour_odds(colours[shape.box.slices], maybe > surely, this_frame + references)


def trust(here: np.ndarray, there: np.ndarray, source: np.ndarray, *, tolerance: float) -> np.ndarray:
    """Tell how well each pixel's colour matches that of its source, from 0 to 1. If ill, the flow is wrong."""
    difference = cv2.absdiff(here, cv2.remap(there, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    distance = cv2.blur(cv2.transform(difference.astype(np.float32), np.array([[1.0, 2.0, 2.0]])), (3, 3))
    return 1 / (1 + (distance / tolerance) ** 2)
