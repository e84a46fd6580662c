"""Arithmetic on masks of logits, and on the tracks that hold them."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.stereo.flow import carry, sources, travel
from stereoroto.core.tracking.masks import MARGIN, difference, union

_RIM = 7
_SURE = 8.0
"""The logit deep inside a mask that an artist has given."""

Greys = Callable[[], Mapping[int, np.ndarray]]
"""Reads the pictures, which most operations never need."""


def logits_of(inside: np.ndarray) -> Patch:
    """Turn a whole picture of booleans into a patch of logits with a soft rim."""
    soft = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.8)
    logits = np.where(inside, np.maximum(2 * soft - 1, 0.1), np.minimum(2 * soft - 1, -0.1))
    return Patch(Box.of(inside), _SURE * logits).trimmed(MARGIN)


def keyframe(mask: Patch | None, quality: float = 1.0) -> Keyframe | None:
    """Make a keyframe of a mask, or return None if the mask is empty."""
    return Keyframe(mask, quality) if mask and mask.area else None


def nearest_keyframes(track: Track, frame: int) -> dict[int, Keyframe]:
    """Find the keyframes on a frame, or just before and after it, that show the person.

    If there are none, the person is not in view on that frame.
    """
    before = max((other for other in track if other <= frame), default=None)
    after = min((other for other in track if other >= frame), default=None)
    return {} if before is None or after is None else {other: key for other in (before, after) if (key := track[other])}


def carried(keys: Mapping[int, Keyframe], frame: int, greys: Greys) -> Keyframe | None:
    """Carry the nearest of some keyframes to a frame by optical flow."""
    if not keys or frame in keys:
        return keys.get(frame)
    nearest = min(keys, key=lambda other: abs(other - frame))
    mask, here, there = keys[nearest].mask, greys()[frame], greys()[nearest]
    shift = travel(mask, there, here, np.zeros(2))
    box = mask.box.moved(*shift) & Box.of(here)
    return keyframe(carry(mask, sources(here, there, box, -shift)), keys[nearest].quality) if box.area else None


def at(track: Track, frame: int, greys: Greys) -> Keyframe | None:
    """Find a track's mask on any frame, or return None if the person is not in view."""
    return carried(nearest_keyframes(track, frame), frame, greys)


def within(track: Track, frames: range) -> Track:
    """Keep the part of a track that lies on some frames."""
    return {frame: key for frame, key in track.items() if frame in frames}


def closed(track: Track, frames: range) -> Track:
    """Mark a track as not seen just beyond its ends, so that joining it to another draws nobody in the gap."""
    ends = [end + step for end, step in ((min(track), -1), (max(track), 1)) if track[end]] if track else []
    return within(dict.fromkeys(ends), frames) | track


def joined(track: Track, other: Track, greys: Greys) -> Track:
    """Unite two tracks' masks. Where the first is in view it keeps its own keyframes, and gains no others."""
    result = dict(track)
    for frame in {*track, *(frame for frame in other if not nearest_keyframes(track, frame))}:
        own, more = track.get(frame), at(other, frame, greys)
        result[frame] = replace(own, mask=union(own.mask, more.mask)) if own and more else own or more
    return result


def without(track: Track, other: Track, greys: Greys, *, rim: int = _RIM) -> Track:
    """Take one track's masks away from another's.

    A little more than `other` is taken, since from a `rim` that was left the cut would grow it all back.
    """
    result = dict(track)
    for frame, own in track.items():
        if own and (less := at(other, frame, greys)):
            wider = Patch(less.mask.box, cv2.dilate(less.mask.values, np.ones((rim, rim), np.uint8)))
            rest = difference(own.mask, wider)
            result[frame] = replace(own, mask=rest) if rest.area else None
    return result
