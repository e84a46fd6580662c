"""What is known of one person on their keyframes."""

from dataclasses import dataclass

from stereoroto.core.geometry import Patch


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
