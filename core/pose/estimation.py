"""Asking a keypoint model for each person's pose through a batch."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.tracks import Track, seen
from stereoroto.core.pose.subject import Estimate, KeypointModel, Subject

_FEWEST_PIXELS = 30
_SMALL, _SPARSE = 0.3, 6
"""Someone under this share of the picture's height is posed only once in so many frames, and not mirrored."""
_FOREMOST = 6
"""In a crowd the same goes for all but so many, who are the largest."""


class PoseSettings(Frozen):
    every: int = Field(1, ge=1, le=12)
    """Frames from one estimate to the next. Those between are interpolated."""
    mirror: bool = True
    """Show the model the mirrored picture too."""


class PoseSample(NamedTuple):
    """One estimate of one person's pose. A frame may have several, or none."""

    frame: int
    person: int
    pose: np.ndarray
    fit: float
    """How well it explains the person's mask, from 0 to 1."""


def estimate_poses(
    estimator: Callable[[], KeypointModel],
    footage: Footage,
    masks: Mapping[int, Mapping[int, Patch]],
    tracks: Mapping[int, Track],
    settings: PoseSettings,
) -> list[PoseSample]:
    """Estimate everyone's poses. `masks` are by person, then by frame. Someone whose track has poses keeps those."""
    rows, by_size = [], sorted(masks, key=lambda person: -max(mask.area for mask in masks[person].values()))
    for person, own in masks.items():
        keys = seen(tracks.get(person, {}))
        known = {frame: key.pose for frame, key in keys.items() if frame in own and key.pose is not None}
        if 2 * len(known) >= len(own):
            rows += [PoseSample(frame, person, pose, 1.0) for frame, pose in known.items()]
            continue
        last: Estimate | None = None
        frames = [frame for frame, mask in own.items() if mask.area >= _FEWEST_PIXELS] or list(own)
        height = max(mask.box.height for mask in own.values())
        is_small = height < _SMALL * footage.box.height or person in by_size[_FOREMOST:]
        for frame in sorted({*frames[:: max(settings.every, _SPARSE) if is_small else settings.every], frames[-1]}):
            subject = Subject.cut_out(footage.frame(frame), own[frame])
            found = estimator().estimate(subject, last, mirror=settings.mirror and not is_small)
            rows += [PoseSample(frame, person, one.pose, one.fit) for one in found]
            last = found[0]
    return rows
