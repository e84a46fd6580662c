"""What is known of one person on their keyframes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np

from stereoroto.core.base.geometry import Box, Patch

_SCRAP = 0.5
"""Of what is seen of someone before and after."""


class _Masked(Protocol):
    @property
    def mask(self) -> Patch: ...


@dataclass(frozen=True)
class Keyframe:
    mask: Patch
    """Logits for the part of the person that can be seen."""
    quality: float
    """The IoU that the segmenter expects of the mask."""
    pose: np.ndarray | None = None
    """The pose that the mask was drawn from, if it was drawn from one."""
    is_doubtful: bool = False
    """Whether the method that drew the mask had reason to think it wrong."""


Track = dict[int, Keyframe | None]
"""One person, by frame. None says that they were looked for there and not seen."""


def seen(track: Track) -> dict[int, Keyframe]:
    """Pick the keyframes that show the person, in order of time."""
    return {frame: keyframe for frame, keyframe in sorted(track.items()) if keyframe}


def merged(first: Track, second: Track) -> Track:
    """Merge two tracks of the same person into one."""
    return merged_by(_merged_keyframe, first, second)


def merged_by[T: _Masked](
    both: Callable[[T, T], T], first: dict[int, T | None], second: dict[int, T | None]
) -> dict[int, T | None]:
    """Merge two records of one person by frame, in which None is a miss. `both` joins what they have of one frame."""
    track = dict(first)
    for frame, keyframe in second.items():
        known = track.get(frame)
        track[frame] = both(known, keyframe) if known and keyframe else known or keyframe
    # That one of them saw nothing, or only a scrap, says nothing for a stretch through which the other saw the person.
    for one in (first, second):
        for start, stop in pairwise(sorted(one)):
            if (before := one[start]) and (after := one[stop]):
                for frame in track.keys() & range(start + 1, stop):
                    if not (key := track[frame]) or key.mask.area < _SCRAP * min(before.mask.area, after.mask.area):
                        del track[frame]
    return track


def _merged_keyframe(first: Keyframe, second: Keyframe) -> Keyframe:
    """Average two masks of the same thing, or unite two parts of it, as on either side of a pillar."""
    box = Box.hull([first.mask.box, second.mask.box])
    both = np.stack([first.mask.over(box), second.mask.over(box)])
    logits = both.mean(axis=0) if first.mask.iou(second.mask) > 0.8 else both.max(axis=0)
    return replace(first, mask=Patch(box, logits), quality=(first.quality + second.quality) / 2)
