"""What is known of one person on their keyframes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stereoroto.core.geometry import Box, Patch

_LOGIT_STEPS = 10
"""Logits are stored as int8, in tenths."""


@dataclass(frozen=True)
class Keyframe:
    mask: Patch
    """Logits for the part of the person that can be seen."""
    quality: float
    """The IoU that the segmenter expects of the mask."""


Track = dict[int, Keyframe | None]
"""One person, by frame. None says that they were looked for there and not seen."""


def seen(track: Track) -> dict[int, Keyframe]:
    """The keyframes that show the person, in order."""
    return {frame: keyframe for frame, keyframe in sorted(track.items()) if keyframe}


def merged(first: Track, second: Track) -> Track:
    """Two tracks of one person as one. Where both looked, the better keyframe stands."""
    track = dict(first)
    for frame, keyframe in second.items():
        track[frame] = max(track.get(frame), keyframe, key=lambda key: key.quality if key else -1)
    # That one of them did not see the person says nothing for the stretch in which the other did.
    for one in (first, second):
        looked = sorted(one)
        for start, stop in zip(looked, looked[1:], strict=False):
            if one[start] and one[stop]:
                track = {frame: key for frame, key in track.items() if key or not start < frame < stop}
    return track


def pack_tracks(tracks: Mapping[int, Track]) -> dict[str, np.ndarray]:
    """A row for each keyframe. Their logits follow one another in `logits`; a person not seen has an empty box."""
    nothing = Keyframe(Patch(Box(0, 0, 0, 0), np.empty((0, 0))), 0)
    rows = [(name, frame, key or nothing) for name, track in tracks.items() for frame, key in sorted(track.items())]
    logits = [np.rint(key.mask.values.ravel() * _LOGIT_STEPS).astype(np.int8) for *_, key in rows]
    return {
        "track": np.array([name for name, _, _ in rows], np.int32),
        "frame": np.array([frame for _, frame, _ in rows], np.int32),
        "box": np.array([key.mask.box for *_, key in rows], np.int32).reshape(-1, 4),
        "quality": np.array([key.quality for *_, key in rows], np.float32),
        "logits": np.concatenate([np.empty(0, np.int8), *logits]),
    }


def unpack_tracks(table: Mapping[str, np.ndarray]) -> dict[int, Track]:
    tracks: dict[int, Track] = {}
    start = 0
    columns = (table[name].tolist() for name in ("track", "frame", "box", "quality"))
    for name, frame, corners, quality in zip(*columns, strict=True):
        box = Box(*corners)
        logits = table["logits"][start : start + box.area].reshape(box.height, box.width) / np.float32(_LOGIT_STEPS)
        tracks.setdefault(name, {})[frame] = Keyframe(Patch(box, logits), quality) if box.area else None
        start += box.area
    return tracks
