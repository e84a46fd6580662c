"""Everyone in a batch of frames: who starts a track, and which tracks are one person or nobody."""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise

import cv2
import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, Track, merged, seen, wholeness
from stereoroto.core.tracking.appearance import appearance, likeness
from stereoroto.core.tracking.following import Follower, TrackState
from stereoroto.core.tracking.settings import TrackSettings

_SMALL = 0.15
"""As a share of the picture's height. Reflections and clutter pass for people this small, so these must be surer."""
_ALIKE = 0.8


def track_people(follower: Follower, detections: Sequence[Detection]) -> list[Track]:
    """Follow each person from the frame that shows them best, until every sure detection is someone's."""
    footage = follower.footage
    stops = sorted({detection.frame for detection in detections})
    states: list[TrackState] = []
    seeds = _seeds(detections, footage.box, follower.settings)
    follower.boxes = {stop: [seed.box for seed in seeds if seed.frame == stop] for stop in stops}
    for detection in seeds:
        known = [key.mask for state in states if (key := state.track.get(detection.frame))]
        if any(mask.extent.iou(detection.box) > 0.7 for mask in known):
            continue
        first = follower.outline(detection.frame, detection.box, _points_on(known, detection.box))
        if first.mask.area < 0.05 * detection.box.area or _claimed(first.mask, known) > 0.5:
            continue
        states.append(follower.follow(detection.frame, first, stops))

    states = [state for state in states if _vouched_for(state.track, detections, footage.box)]
    people = _same_people(states, footage)
    tracks = []
    for person in people:
        track: Track = {}
        for state in person:
            state.refine(_shown_whole(track))
            track = merged(track, state.track)
        tracks.append(track)
    return [track for track in tracks if seen(track)]


def _shown_whole(track: Track) -> set[int]:
    shares = wholeness(track)
    whole = ((a, b) for a, b in pairwise(sorted(track)) if min(shares.get(a, 0), shares.get(b, 0)) > 0.7)
    return {frame for a, b in whole for frame in range(a, b + 1)}


def _seeds(detections: Sequence[Detection], frame: Box, settings: TrackSettings) -> list[Detection]:
    """The detections that may start a track: first those that are sure, large, whole and clear of other people."""
    sure = [found for found in detections if found.score >= settings.threshold]

    def merit(found: Detection) -> float:
        others = [other.box for other in sure if other.frame == found.frame and other is not found]
        crowding = max(((found.box & box).area / found.box.area for box in others), default=0)
        cut_off = found.box.left < 3 or found.box.right > frame.right - 3
        return 3 * found.score - crowding - 0.3 * cut_off + 0.1 * np.log(found.box.area)

    def may_start(found: Detection) -> bool:
        size = max(found.box.width, found.box.height) / frame.height
        return size >= _SMALL or (size >= settings.smallest and 1 - found.score <= (1 - settings.threshold) / 3)

    return sorted(filter(may_start, sure), key=merit, reverse=True)


def _points_on(masks: Sequence[Patch], box: Box) -> list[np.ndarray]:
    """For each mask that takes up some of the box, its innermost (x, y) there."""
    points = []
    for mask in masks:
        depth = cv2.distanceTransform(np.pad(mask.over(box) > 0, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        if depth.max() > 4:
            points.append(np.add(cv2.minMaxLoc(depth)[3], box[:2]))
    return points


def _claimed(mask: Patch, others: Sequence[Patch]) -> float:
    """The share of a mask that lies on others."""
    return sum(mask.shared(other) for other in others) / max(mask.area, 1)


def _vouched_for(track: Track, detections: Sequence[Detection], picture: Box) -> bool:
    """Whether the detector keeps taking it for a person. One glance at a coat on a hook is not enough."""
    keys, stops = seen(track), {detection.frame for detection in detections}
    scores = [
        max((found.score for found in detections if found.frame == frame and _fits(key.mask, found.box)), default=0)
        for frame, key in keys.items()
        if frame in stops
    ]
    size = np.quantile([max(key.mask.extent.width, key.mask.extent.height) for key in keys.values()], 0.75)
    # The less the segmenter believes its own masks, the more the detector has to.
    needed = max(0.3, 1.6 * (0.9 - np.mean([key.quality for key in keys.values()])))
    if size < _SMALL * picture.height:
        needed = max(needed, 0.8)
    return bool(sum(scores) >= max(min(1.5, 0.6 * len(stops)), needed * len(scores)))


def _fits(mask: Patch, box: Box) -> bool:
    return mask.extent.iou(box) > 0.4


def _same_people(states: Sequence[TrackState], footage: Footage) -> list[list[TrackState]]:
    """Group the pursuits by person. One that strays onto someone else for a while loses those keyframes."""
    person = list(range(len(states)))
    for first, second in combinations(range(len(states)), 2):
        a, b = seen(states[first].track), seen(states[second].track)
        both = sorted(a.keys() & b.keys())
        overlaps = [a[frame].mask.shared(b[frame].mask) / min(a[frame].mask.area, b[frame].mask.area) for frame in both]
        together = [frame for frame, overlap in zip(both, overlaps, strict=True) if overlap > 0.6]
        apart = [frame for frame, overlap in zip(both, overlaps, strict=True) if overlap < 0.3]
        # An arm on each side of a pillar is apart too. Two people add up to more than one.
        shares = wholeness(states[first].track), wholeness(states[second].track)
        two = [frame for frame in apart if shares[0][frame] + shares[1][frame] > 1.1]
        alike = not apart or likeness(*(_look(keys, footage) for keys in (a, b))) > _ALIKE
        if together and len(two if alike else apart) <= 0.15 * len(together):
            person = [person[first] if name == person[second] else name for name in person]
        elif apart:
            for frame in together:
                pair = (states[first], states[second])
                if stray := _stray(pair, frame, min(apart, key=lambda other: abs(other - frame)), footage):
                    stray.forget(frame)
    return [[state for state, own in zip(states, person, strict=True) if own == name] for name in sorted(set(person))]


def _look(keys: Mapping[int, Keyframe], footage: Footage) -> np.ndarray:
    frame = max(keys, key=lambda frame: keys[frame].mask.area)
    return appearance(footage.pictures[frame], keys[frame].mask)


def _stray(pair: tuple[TrackState, TrackState], frame: int, apart: int, footage: Footage) -> TrackState | None:
    """Of two pursuits on one person, the one that was less like this, and further off, when they were apart."""
    now = [seen(state.track)[frame].mask for state in pair]
    if now[0].iou(now[1]) < 0.4:
        return None  # One mask has spilt onto a smaller person. The cut settles that pixel by pixel.
    mismatches = []
    for state, mask in zip(pair, now, strict=True):
        then = seen(state.track)[apart].mask
        look = likeness(appearance(footage.pictures[frame], mask), appearance(footage.pictures[apart], then))
        depth = np.nan_to_num(abs(footage.nearness_of(frame, mask) - footage.nearness_of(apart, then)))
        mismatches.append(1 - look + 0.1 * depth + 0.1 * (1 - mask.extent.iou(then.extent)))
    return pair[int(np.argmax(mismatches))]
