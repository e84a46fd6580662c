"""One identity for each person through a shot, from the tracks of its batches.

Each batch's tracks also cover the first frame of the next, and on that frame they are joined. Only a few numbers of
each track are kept, so memory does not grow with the masks of a long shot.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
import scipy

from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Track, seen
from stereoroto.core.tracking.appearance import appearance, likeness

_LONGEST_GAP = 250
"""Frames. Someone who comes back after longer is a new person."""
_CLOSE = 0.2
"""Two costs of bridging a gap that differ by less than this make a close call."""
_MOSTLY = 0.6
"""The share of a person that must be seen for them to count as in view."""

Follow = Callable[[Footage, int, Patch], Track]
"""Follows a mask through some footage, from its frame."""
Tracklet = tuple[int, int]
"""A track of one batch: the batch's place in the shot, and the track's in the batch."""


@dataclass(frozen=True)
class Traits:
    """What tells one person from another across a gap."""

    colours: np.ndarray
    nearness: tuple[float, float]
    """When first and last well in view, since a sliver has the depth of whatever hides the rest. NaN if unknown."""
    label: str = PERSON

    @classmethod
    def of(cls, track: Track, footage: Footage, label: str = PERSON) -> Traits:
        keys = seen(track)
        histograms = [appearance(footage.pictures[frame], key.mask) for frame, key in keys.items()]
        colours = np.average(histograms, axis=0, weights=[key.mask.area + 1 for key in keys.values()])
        least = _MOSTLY * max(key.mask.area for key in keys.values())
        depths = [footage.nearness_of(frame, key.mask) for frame, key in keys.items() if key.mask.area >= least]
        known = [depth for depth in depths if np.isfinite(depth)] or [float("nan")]
        return cls(colours, (float(np.median(known[:3])), float(np.median(known[-3:]))), label)


@dataclass(frozen=True)
class _Summary:
    traits: Traits
    boxes: dict[int, Box]
    areas: dict[int, int]
    """Both by keyframe, in order. The area is 0 where the person was looked for and not seen."""

    @classmethod
    def of(cls, track: Track, traits: Traits) -> _Summary:
        areas = {frame: key.mask.area if key else 0 for frame, key in sorted(track.items())}
        return cls(traits, {frame: key.mask.extent for frame, key in seen(track).items()}, areas)


@dataclass(frozen=True)
class _ClearView:
    """A keyframe on which most of a person is seen."""

    frame: int
    tracklet: Tracklet
    box: Box
    traits: Traits


@dataclass(frozen=True)
class TrackedShot:
    """A shot whose batches have been tracked. Each is read only when it is asked for."""

    batches: Sequence[range]
    tracks: Callable[[range], list[tuple[Track, Traits]]]
    footage: Callable[[range], Footage]


@dataclass(frozen=True)
class Links:
    people: dict[Tracklet, int]
    """Each tracklet's person, numbered from 1 in order of entrance."""
    added: dict[Tracklet, Track] = field(default_factory=dict)
    """Tracks of people whom a batch's detector missed, numbered on from its own."""
    close_calls: list[tuple[int, Box]] = field(default_factory=list)
    """The frame and the box of each entrance at which someone could almost as well have been someone else."""

    def people_in(self, place: int) -> list[int]:
        """List the person of each of one batch's tracks."""
        return [person for (own, _), person in sorted(self.people.items()) if own == place]


def link_tracks(shot: TrackedShot, follow: Follow | None = None) -> Links:
    """Join a shot's tracklets into people. With no `follow`, nobody is followed into a batch that missed them."""
    linker = Linker(shot, follow)
    return Links(linker.link(), linker.added, linker.close_calls)


class Linker:
    def __init__(self, shot: TrackedShot, follow: Follow | None) -> None:
        self._batches, self._load, self._footage, self._follow = shot.batches, shot.tracks, shot.footage, follow
        self._summaries: dict[Tracklet, _Summary] = {}
        self._people = scipy.cluster.hierarchy.DisjointSet()
        self.close_calls: list[tuple[int, Box]] = []
        self.added: dict[Tracklet, Track] = {}
        """Tracks of people whom a batch's detector missed, numbered on from its own."""

    def link(self) -> dict[Tracklet, int]:
        """Find each tracklet's person, numbered from 1 in order of entrance."""
        places = range(len(self._batches))
        tracks, unmatched = self._tracks(0), set[int]()
        for place in places[1:]:
            before, tracks = tracks, self._tracks(place)
            self._hand_over(before, tracks, place, self._batches[place].start)
            if any(self._is_alone(tracklet, track, place) for tracklet, track in tracks.items()):
                unmatched.add(place)
        for place in reversed(places[1:]):
            if place in unmatched:
                earlier = self._tracks(place - 1)
                self._hand_over(self._tracks(place), earlier, place - 1, self._batches[place].start)
                if any(self._is_alone(tracklet, track, place - 1) for tracklet, track in earlier.items()):
                    unmatched.add(place - 1)
        self._bridge_gaps()
        people = sorted(
            self._people.subsets(), key=lambda tracklets: min(self._entrance(tracklet) for tracklet in tracklets)
        )
        return {tracklet: person for person, tracklets in enumerate(people, 1) for tracklet in tracklets}

    def _tracks(self, place: int) -> dict[Tracklet, Track]:
        tracks = {}
        for number, (track, traits) in enumerate(self._load(self._batches[place])):
            tracks[place, number] = track
            self._enter((place, number), track, traits)
        return tracks | {tracklet: track for tracklet, track in self.added.items() if tracklet[0] == place}

    def _enter(self, tracklet: Tracklet, track: Track, traits: Traits) -> None:
        self._summaries[tracklet] = _Summary.of(track, traits)
        self._people.add(tracklet)

    def _entrance(self, tracklet: Tracklet) -> tuple[int, int, Tracklet]:
        frame, box = next(iter(self._summaries[tracklet].boxes.items()))
        return frame, box.left, tracklet

    def _is_alone(self, tracklet: Tracklet, track: Track, place: int) -> bool:
        """Tell whether a track is there when its batch opens, and nobody in the batch before is the same person."""
        joined = any(other[0] < place for other in self._people.subset(tracklet))
        return bool(track.get(self._batches[place].start)) and not joined

    def _hand_over(
        self, givers: Mapping[Tracklet, Track], takers: dict[Tracklet, Track], place: int, frame: int
    ) -> None:
        """Join the tracks that share a frame, and follow into batch `place` whoever has no track there."""

        def label(tracklet: Tracklet) -> str:
            return self._summaries[tracklet].traits.label

        given, taken = (_masks(tracks, frame) for tracks in (givers, takers))
        overlaps = np.array(
            [[mask.iou(taken[other]) * (label(one) == label(other)) for other in taken] for one, mask in given.items()]
        )
        overlaps = overlaps.reshape(len(given), len(taken))
        for row, column in zip(*scipy.optimize.linear_sum_assignment(overlaps, maximize=True), strict=True):
            if overlaps[row, column] > 0.3:
                self._people.merge(list(given)[row], list(taken)[column])
        footage = None
        for tracklet, mask in given.items():
            joined = any(other[0] == place for other in self._people.subset(tracklet))
            # A mask that the segmenter itself doubts has often slid onto scenery, and would be followed for ever.
            doubtful = seen(givers[tracklet])[frame].quality < 0.65
            if joined or doubtful or not self._follow:
                continue
            if sum(mask.shared(other) for other in taken.values()) > 0.5 * mask.area:
                continue
            footage = footage or self._footage(self._batches[place])
            track, same = _until_met(self._follow(footage, frame, mask), frame, takers)
            new = place, len(takers)
            self.added[new] = takers[new] = track
            self._enter(new, track, Traits.of(track, footage, label(tracklet)))
            self._people.merge(tracklet, new)
            if same and label(same) == label(tracklet) and not self._meet(tracklet, same):
                self._people.merge(tracklet, same)

    def _bridge_gaps(self) -> None:
        """Join whoever leaves to whoever next comes in looking like them, the likeliest pairs first."""
        views = [self._clear_views(next(iter(tracklets))) for tracklets in self._people.subsets()]
        pairs = ((gone[-1], back[0]) for gone in views for back in views if gone is not back)
        costs = [(cost, gone, back) for gone, back in pairs if (cost := _gap_cost(gone, back)) < 1 + _CLOSE]
        possible = [row for row in costs if not self._meet(row[1].tracklet, row[2].tracklet)]
        for cost, gone, back in sorted(possible, key=lambda row: row[0]):
            if self._people.connected(gone.tracklet, back.tracklet) or self._meet(gone.tracklet, back.tracklet):
                continue
            rivals = [other for other, left, came in possible if (left is gone) != (came is back)]
            if any(abs(other - cost) < _CLOSE for other in (1, *rivals)):
                self.close_calls.append((back.frame, back.box))
            if cost < 1:
                self._people.merge(gone.tracklet, back.tracklet)

    def _clear_views(self, tracklet: Tracklet) -> list[_ClearView]:
        """List the keyframes that show most of a tracklet's person, in order.

        An arm on each side of a pillar shows neither of two people.
        """
        summaries = {one: self._summaries[one] for one in sorted(self._people.subset(tracklet))}
        most: dict[int, int] = defaultdict(int)
        for (place, _), summary in summaries.items():
            for near in (place - 1, place, place + 1):
                most[near] = max(most[near], *summary.areas.values())
        views = [
            _ClearView(frame, one, box, summary.traits)
            for one, summary in summaries.items()
            for frame, box in summary.boxes.items()
            if summary.areas[frame] >= _MOSTLY * most[one[0]]
        ]
        return sorted(views, key=lambda view: view.frame)

    def _meet(self, first: Tracklet, second: Tracklet) -> bool:
        """Tell whether one person is ever well in view while the other is seen too, so that they cannot be one."""
        for shown, other in ((first, second), (second, first)):
            whole = {view.frame for view in self._clear_views(shown)}
            for tracklet in self._people.subset(other):
                areas = self._summaries[tracklet].areas
                least = 0.15 * max(areas.values())
                spans = (range(a, b + 1) for a, b in pairwise(areas) if min(areas[a], areas[b]) > least)
                if len(whole.intersection(chain.from_iterable(spans))) > 1:
                    return True
        return False


def _masks(tracks: Mapping[Tracklet, Track], frame: int) -> dict[Tracklet, Patch]:
    return {tracklet: key.mask for tracklet, track in tracks.items() if (key := track.get(frame)) and key.mask.area}


def _until_met(track: Track, start: int, others: Mapping[Tracklet, Track]) -> tuple[Track, Tracklet | None]:
    """Cut a new track off where it runs into another, and name that other."""
    kept: Track = {}
    for frame in sorted(track, key=lambda frame: abs(frame - start)):
        key = track[frame]
        for tracklet, mask in _masks(others, frame).items():
            if key and frame != start and key.mask.iou(mask) > 0.5:
                return {
                    one: key for one, key in kept.items() if one == start or not _within(others[tracklet], one)
                }, tracklet
        kept[frame] = key
    return kept, None


def _within(track: Track, frame: int) -> bool:
    before = max((one for one in track if one <= frame), default=None)
    after = min((one for one in track if one >= frame), default=None)
    return before is not None and after is not None and bool(track[before] and track[after])


def _gap_cost(gone: _ClearView, back: _ClearView) -> float:
    """Cost taking two for one person: under 1 if they may be. The longer the gap, the more alike they must look."""
    gap = back.frame - gone.frame
    if not 0 < gap <= _LONGEST_GAP or gone.traits.label != back.traits.label:
        return np.inf
    sizes = [max(one.box.height, one.box.width) for one in (gone, back)]
    terms = (
        (1 - likeness(gone.traits.colours, back.traits.colours)) / (0.08 + 0.2 / (1 + gap / 24)),
        np.linalg.norm(gone.box.centre - back.box.centre) / max(sizes) / (0.5 + 0.05 * min(gap, 50)),
        np.log(sizes[0] / sizes[1]) / 0.6,
        np.nan_to_num(gone.traits.nearness[1] - back.traits.nearness[0]) / (4 + 0.2 * gap),
    )
    return float(np.linalg.norm(terms))
