"""Carrying out a shot's fixes, in order, on the tracks that a run has found."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.fixes import masks
from stereoroto.core.fixes.edited_tracks import EditedTracks, People
from stereoroto.core.fixes.kinds import Drop, Name, Region, Relation
from stereoroto.core.fixes.masks import Greys
from stereoroto.core.fixes.other_eye import in_left_eye
from stereoroto.core.fixes.propagation import Propagation
from stereoroto.core.layers.constraints import Constraint
from stereoroto.core.tracking.following import Follower

_AGREED = 0.93
"""The IoU at which a followed mask and the track that it corrects are as good as each other."""
_MOVED_WELL = 0.75
"""The agreement to be expected of a right eye's mask once disparity has moved it to the left."""
_FREE = 5
"""The width in pixels of the band along a clicked outline that is left to the cut."""


@dataclass(frozen=True)
class Ruling:
    constraint: Constraint
    painting: str | None = None
    """The key of the fix whose picture is the person's very matte on this frame and eye."""


class Replay:
    """Each method returns whether the fix's people were found."""

    def __init__(
        self,
        edited: EditedTracks,
        last_id: int,
        follower: Callable[[range], Follower],
        right_grey: Callable[[int], np.ndarray],
    ) -> None:
        self._edited, self._follower, self._right_grey = edited, follower, right_grey
        self._fresh_ids = count(last_id + 1)
        self._frames = range(edited.batches[0].start, edited.batches[-1].stop)
        self.rulings: list[Ruling] = []

    def identify(self, fix: Drop | Relation) -> bool:
        """What a fix says may be true already, and then nothing is done."""
        if isinstance(fix, Drop):
            for person in self._edited.find_all(fix.who):
                self._drop(person)
            return True
        found = True
        for first, second in fix.pairs:
            one, other = self._edited.find(first), self._edited.find(second)
            if one is None or other is None:
                found = False
            elif fix.kind == "merge" and one != other:
                self._merge(one, other)
            elif fix.kind == "swap" and one != other:
                self._exchange(one, other, fix.frame)
            elif fix.kind == "split" and one == other:
                self._exchange(one, next(self._fresh_ids), fix.frame)
        return found

    def mark(self, fix: Region, key: str, inside: np.ndarray) -> bool:
        """`inside` is the fix's picture at the working size, as booleans."""
        frame, eye, left = fix.frame, int(fix.eye == "right"), inside
        if eye:
            left = in_left_eye(inside, self._follower(self._edited.batch_of(frame)).footage, frame, self._right_grey)
        mask, present = masks.logits_of(left), self._edited.everyone_at(frame)
        person = self._edited.find(fix.who)
        if person is None and fix.who and fix.kind != "paint":
            return False
        person = person or _whose(mask, present)
        own = present[person].mask if person in present else None
        # An error of the right eye alone is no reason to touch the left.
        spreads = not (eye and _holds(fix, mask, own))
        if spreads and fix.kind == "remove" and person and own:
            self._take_away(person, frame, mask, own)
        elif spreads and fix.kind == "add" and fix.who and person and own:
            self._add_to(person, frame, mask, present)
        elif spreads and fix.kind != "remove":
            person = self._redraw(person, frame, mask, present)
        if person is None:
            return False

        self.rulings = [_overruled(one, frame, eye, person) for one in self.rulings]
        sign = -1 if fix.kind == "remove" else 1
        if fix.kind == "paint":
            self._rule(frame, eye, person, np.where(inside, 1, -1), key)
        else:
            self._rule(frame, eye, person, sign * _core(inside))
        if eye and spreads:
            self._rule(frame, 0, person, sign * _core(left))
        return True

    def _rule(self, frame: int, eye: int, person: int, verdicts: np.ndarray, painting: str | None = None) -> None:
        box = Box.around(verdicts != 0)
        region = Patch(box, verdicts[box.slices].astype(np.int8))
        self.rulings.append(Ruling(Constraint(frame, eye, person, region), painting))

    def _relabel(self, renamed: dict[int, int], start: int = 0) -> None:
        """Rulings follow their people."""
        self.rulings = [
            replace(one, constraint=replace(one.constraint, person=renamed[one.constraint.person]))
            if one.constraint.person in renamed and one.constraint.frame >= start
            else one
            for one in self.rulings
        ]

    def _drop(self, person: int) -> None:
        self._edited.edit(lambda *_: {person: {}})
        self.rulings = [one for one in self.rulings if one.constraint.person != person]

    def _merge(self, person: int, into: int) -> None:
        self._edited.edit(
            lambda people, _, greys: {
                person: {},
                into: masks.joined(people.get(into, {}), people.get(person, {}), greys),
            }
        )
        self._relabel({person: into})

    def _exchange(self, one: int, other: int, frame: int) -> None:
        """From a frame on, each has the other's track. Keyframes on both sides keep flow from crossing the seam."""
        before, after = range(self._frames.start, frame), range(frame, self._frames.stop)
        ends = {who: {frame - 1: self._edited.at(who, frame - 1, side=before)} for who in (one, other)}
        starts = {who: {frame: self._edited.at(who, frame, side=after)} for who in (one, other)}

        def exchanged(people: People, frames: range, _: Greys) -> People:
            return {
                head: masks.within(people.get(head, {}), before)
                | masks.within(people.get(tail, {}), after)
                | masks.within(ends[head] | starts[tail], frames)
                for head, tail in ((one, other), (other, one))
            }

        self._edited.edit(exchanged)
        self._relabel({one: other, other: one}, frame)

    def _take_away(self, person: int, frame: int, region: Patch, own: Patch) -> None:
        most = 2 * region.shared(own) / own.area + 0.05

        def holds(at: int, mask: Patch) -> bool:
            """It has not spread over the person themselves."""
            key = self._edited.at(person, at)
            return not key or mask.shared(key.mask) <= most * key.mask.area

        self._alter([person], frame, self._followed(frame, region, holds), masks.without)

    def _add_to(self, person: int, frame: int, region: Patch, present: dict[int, Keyframe]) -> None:
        losers = _losers(masks.difference(region, present[person].mask), present, person)

        def holds(at: int, mask: Patch) -> bool:
            """Its owner is in view, and it has not grown or gone over to someone else."""
            people = self._edited.everyone_at(at)
            taken = sum(mask.shared(key.mask) for other, key in people.items() if other not in (person, *losers))
            return person in people and mask.area < 3 * region.area and taken < 0.5 * mask.area

        track = self._followed(frame, region, holds)
        self._alter([person], frame, track, masks.joined)
        self._alter(losers, frame, track, masks.without)

    def _followed(self, frame: int, region: Patch, holds: Callable[[int, Patch], bool]) -> Track:
        track: Track = {frame: masks.keyframe(region)}
        for steps in self._propagations(frame, region):
            for at, key in steps:
                track[at] = key if key and holds(at, key.mask) else None
                if key and not track[at]:
                    break
        return track

    def _alter(
        self, people: Sequence[int], frame: int, region: Track, operation: Callable[[Track, Track, Greys], Track]
    ) -> None:
        """The fix's own frame becomes a keyframe, as the region is known best there."""
        pinned = {person: {frame: self._edited.at(person, frame)} for person in people}
        self._edited.edit(
            lambda tracks, frames, greys: {
                person: operation(tracks[person] | masks.within(key, frames), masks.within(region, frames), greys)
                for person, key in pinned.items()
                if person in tracks
            }
        )

    def _redraw(self, person: int | None, frame: int, mask: Patch, present: dict[int, Keyframe]) -> int | None:
        """Give someone, or a newcomer, this whole mask, and follow it for as long as it is the better."""
        if person is None and not mask.area:
            return None
        own = present[person].mask if person in present else None
        losers = _losers(masks.difference(mask, own) if own else mask, present, person)
        track: Track = {frame: masks.keyframe(mask)}
        if person is None:
            person, same = next(self._fresh_ids), self._follow_newcomer(track, frame, mask, losers)
        else:
            same = None
            self._follow_known(track, person, frame, mask, own)
        redrawn = range(min(track), max(track) + 1)

        def replaced(people: People, frames: range, _: Greys) -> People:
            kept = {at: key for at, key in people.get(person, {}).items() if at not in redrawn}
            return {person: masks.closed(kept | masks.within(track, frames), frames)}

        self._alter(losers, frame, track, masks.without)
        self._edited.edit(replaced)
        if same:
            self._merge(person, same)
        return same or person

    def _follow_known(self, track: Track, person: int, frame: int, mask: Patch, own: Patch | None) -> None:
        """Until it meets the person's own track, or strays further from that than it began."""
        began = mask.iou(own) if own else 1.0
        for steps in self._propagations(frame, mask) if not own or began < _AGREED else ():
            for at, key in steps:
                people = self._edited.everyone_at(at)
                old = people.pop(person, None)
                if old and not (own and key and 0.6 * began <= key.mask.iou(old.mask) < _AGREED):
                    break
                taken = key and not old and any(key.mask.iou(other.mask) > 0.5 for other in people.values())
                track[at] = None if taken else key

    def _follow_newcomer(self, track: Track, frame: int, mask: Patch, losers: Sequence[int]) -> int | None:
        """Returns whoever is the same person, found by the run on other frames. Anyone else's frames are left out."""
        together, apart = Counter[int](), Counter[int]()
        for steps in self._propagations(frame, mask):
            for at, key in steps:
                track[at] = key
                for other, theirs in self._edited.everyone_at(at).items() if key else ():
                    if key and other not in losers:
                        shared = key.mask.iou(theirs.mask) > 0.5
                        (together if shared else apart)[other] += 1
                        track[at] = None if shared else track[at]
        apart.update(self._edited.everyone_at(frame).keys())
        return next((other for other, times in together.most_common() if times > 4 * apart[other]), None)

    def _propagations(self, frame: int, mask: Patch) -> Iterable[Iterator[tuple[int, Keyframe | None]]]:
        return Propagation(self._edited, self._follower, frame, mask).both_ways() if mask.area else ()


def give_names(edited: EditedTracks, fixes: Mapping[str, Name]) -> tuple[dict[int, str], list[str]]:
    """With the keys of the fixes that find nobody. A later name replaces the person's, and is taken from others."""
    names, lost = dict[int, str](), []
    for key, fix in fixes.items():
        if person := edited.find(fix.who):
            names = {other: name for other, name in names.items() if name.casefold() != fix.name.casefold()}
            names[person] = fix.name
        else:
            lost.append(key)
    return names, lost


def _whose(mask: Patch, present: dict[int, Keyframe]) -> int | None:
    """Whoever is mostly within the mask: the run has found the missed person after all, or a part of them."""
    within = {person: key.mask.area for person, key in present.items() if key.mask.shared(mask) > 0.7 * key.mask.area}
    return max(within, key=within.__getitem__, default=None)


def _losers(gained: Patch, present: dict[int, Keyframe], person: int | None) -> list[int]:
    """Those who had much of what the person gains."""
    return [other for other, key in present.items() if other != person and key.mask.shared(gained) > 0.3 * gained.area]


def _holds(fix: Region, mask: Patch, own: Patch | None) -> bool:
    """Whether the person's mask is as the fix would have it already."""
    if own is None or not mask.area:
        return not mask.area
    if fix.kind == "paint" or not fix.who:
        return mask.iou(own) > _MOVED_WELL
    share = mask.shared(own) / mask.area
    return share > _MOVED_WELL if fix.kind == "add" else mask.shared(own) < 0.01 * own.area


def _core(inside: np.ndarray) -> np.ndarray:
    """Without its rim, unless it is all rim."""
    core = cv2.erode(inside.astype(np.uint8), np.ones((_FREE, _FREE), np.uint8))
    return (core if core.any() else inside).astype(np.int8)


def _overruled(ruling: Ruling, frame: int, eye: int, person: int) -> Ruling:
    """A later fix to the same matte changes what was painted."""
    same = (ruling.constraint.frame, ruling.constraint.eye, ruling.constraint.person) == (frame, eye, person)
    return replace(ruling, painting=None) if same else ruling
