"""Applying a shot's fixes, in order, to the tracks that a run has found."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.fixes import masks
from stereoroto.core.fixes.edited_tracks import EditedTracks, People
from stereoroto.core.fixes.kinds import Drop, Name, Region, Relation
from stereoroto.core.fixes.masks import Greys
from stereoroto.core.fixes.other_eye import in_left_eye
from stereoroto.core.fixes.propagation import FollowedFrame, Propagation
from stereoroto.core.layers.constraints import Constraint
from stereoroto.core.tracking.linking import Follow
from stereoroto.core.tracking.masks import difference

_AGREED = 0.93
"""The IoU at which a followed mask and the track that it corrects are as good as each other."""
_MOVED_WELL = 0.75
"""The agreement to be expected of a right eye's mask once disparity has moved it to the left."""
_FREE_RIM = 5
"""The width in pixels of the band along a clicked outline that is left to the cut."""


@dataclass(frozen=True)
class FixConstraint:
    """A constraint that a fix puts on the cut, with the painting that it came from."""

    constraint: Constraint
    painting: str | None = None
    """The key of the fix whose picture is the person's very matte on this frame and eye."""


class Replay:
    """Applies fixes one by one: it edits the tracks, and gathers the constraints on the cut."""

    def __init__(
        self,
        edited: EditedTracks,
        last_id: int,
        footage: Callable[[range], Footage],
        follow: Follow,
        right_grey: Callable[[int], np.ndarray],
    ) -> None:
        self._edited, self._footage, self._follow, self._right_grey = edited, footage, follow, right_grey
        self._fresh_ids = count(last_id + 1)
        self._frames = range(edited.batches[0].start, edited.batches[-1].stop)
        self.constraints: list[FixConstraint] = []

    def apply_identity(self, fix: Drop | Relation) -> bool:
        """Apply a drop, a merge, a split or a swap, and return whether its people were found.

        What the fix states may be true already, and then nothing is done.
        """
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

    def apply_region(self, fix: Region, key: str, inside: np.ndarray) -> bool:
        """Apply an added, removed or painted region, and return whether its person was found.

        `inside` is the fix's picture at the working size, as booleans.
        """
        frame, eye, left = fix.frame, int(fix.eye == "right"), inside
        if eye:
            left = in_left_eye(inside, self._footage(self._edited.batch_of(frame)), frame, self._right_grey)
        mask, present = masks.logits_of(left), self._edited.everyone_at(frame)
        person = self._edited.find(fix.who)
        if person is None and fix.who and fix.kind != "paint":
            return False
        person = person or _person_within(mask, present)
        own = present[person].mask if person in present else None
        # An error of the right eye alone is no reason to touch the left.
        spreads = not (eye and _is_true_already(fix, mask, own))
        if spreads and fix.kind == "remove" and person and own:
            self._take_away(person, frame, mask, own)
        elif spreads and fix.kind == "add" and fix.who and person and own:
            self._add_to(person, frame, mask, present)
        elif spreads and fix.kind != "remove":
            person = self._redraw(person, frame, mask, present)
        if person is None:
            return False

        self.constraints = [_without_painting(one, frame, eye, person) for one in self.constraints]
        sign = -1 if fix.kind == "remove" else 1
        if fix.kind == "paint":
            self._constrain(frame, eye, person, np.where(inside, 1, -1), key)
        else:
            self._constrain(frame, eye, person, sign * _without_rim(inside))
        if eye and spreads:
            self._constrain(frame, 0, person, sign * _without_rim(left))
        return True

    def _constrain(self, frame: int, eye: int, person: int, signs: np.ndarray, painting: str | None = None) -> None:
        """Add a constraint from a whole picture of signs: 1 is the person's, −1 is not, and 0 is left to the cut."""
        box = Box.around(signs != 0)
        region = Patch(box, signs[box.slices].astype(np.int8))
        self.constraints.append(FixConstraint(Constraint(frame, eye, person, region), painting))

    def _relabel(self, renamed: dict[int, int], start: int = 0) -> None:
        """Give the constraints from a frame on their people's new ids."""
        self.constraints = [
            replace(one, constraint=replace(one.constraint, person=renamed[one.constraint.person]))
            if one.constraint.person in renamed and one.constraint.frame >= start
            else one
            for one in self.constraints
        ]

    def _drop(self, person: int) -> None:
        self._edited.edit(lambda *_: {person: {}})
        self.constraints = [one for one in self.constraints if one.constraint.person != person]

    def _merge(self, person: int, into: int) -> None:
        self._edited.edit(
            lambda people, _, greys: {
                person: {},
                into: masks.joined(people.get(into, {}), people.get(person, {}), greys),
            }
        )
        self._relabel({person: into})

    def _exchange(self, one: int, other: int, frame: int) -> None:
        """Exchange two people's tracks from a frame on. Keyframes on both sides keep flow from crossing the seam."""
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
        """Follow a region through the shot, and remove it from a person's masks."""
        most = 2 * region.shared(own) / own.area + 0.05

        def is_plausible(at: int, mask: Patch) -> bool:
            """Tell whether the region has kept from spreading over the person themselves."""
            key = self._edited.at(person, at)
            return not key or mask.shared(key.mask) <= most * key.mask.area

        self._combine([person], frame, self._followed(frame, region, is_plausible), masks.without)

    def _add_to(self, person: int, frame: int, region: Patch, present: dict[int, Keyframe]) -> None:
        """Follow a region through the shot, add it to a person's masks, and remove it from whoever had it."""
        former_owners = _former_owners(difference(region, present[person].mask), present, person)

        def is_plausible(at: int, mask: Patch) -> bool:
            """Tell whether its owner is in view, and the region has neither grown nor gone over to someone else."""
            people = self._edited.everyone_at(at)
            taken = sum(mask.shared(key.mask) for other, key in people.items() if other not in (person, *former_owners))
            return person in people and mask.area < 3 * region.area and taken < 0.5 * mask.area

        track = self._followed(frame, region, is_plausible)
        self._combine([person], frame, track, masks.joined)
        self._combine(former_owners, frame, track, masks.without)

    def _followed(self, frame: int, region: Patch, is_plausible: Callable[[int, Patch], bool]) -> Track:
        """Follow a region both ways, each until its mask is no longer plausible."""
        track: Track = {frame: masks.keyframe(region)}
        for direction in self._propagations(frame, region):
            for at, key in direction:
                track[at] = key if key and is_plausible(at, key.mask) else None
                if key and not track[at]:
                    break
        return track

    def _combine(
        self, people: Sequence[int], frame: int, region: Track, operation: Callable[[Track, Track, Greys], Track]
    ) -> None:
        """Combine some people's tracks with a region's, by `operation`.

        The fix's own frame becomes a keyframe, as the region is known best there.
        """
        pinned = {person: {frame: self._edited.at(person, frame)} for person in people}
        self._edited.edit(
            lambda tracks, frames, greys: {
                person: operation(tracks[person] | masks.within(key, frames), masks.within(region, frames), greys)
                for person, key in pinned.items()
                if person in tracks
            }
        )

    def _redraw(self, person: int | None, frame: int, mask: Patch, present: dict[int, Keyframe]) -> int | None:
        """Give a person, or a newcomer, a whole mask, follow it while it is the better, and return their id."""
        if person is None and not mask.area:
            return None
        own = present[person].mask if person in present else None
        former_owners = _former_owners(difference(mask, own) if own else mask, present, person)
        track: Track = {frame: masks.keyframe(mask)}
        if person is None:
            person, same = next(self._fresh_ids), self._follow_newcomer(track, frame, mask, former_owners)
        else:
            same = None
            self._follow_known(track, person, frame, mask, own)
        redrawn = range(min(track), max(track) + 1)

        def replaced(people: People, frames: range, _: Greys) -> People:
            kept = {at: key for at, key in people.get(person, {}).items() if at not in redrawn}
            return {person: masks.closed(kept | masks.within(track, frames), frames)}

        self._combine(former_owners, frame, track, masks.without)
        self._edited.edit(replaced)
        if same:
            self._merge(person, same)
        return same or person

    def _follow_known(self, track: Track, person: int, frame: int, mask: Patch, own: Patch | None) -> None:
        """Extend `track` until it meets the person's old track, or strays further from that than it began."""
        began = mask.iou(own) if own else 1.0
        for direction in self._propagations(frame, mask) if not own or began < _AGREED else ():
            for at, key in direction:
                people = self._edited.everyone_at(at)
                old = people.pop(person, None)
                if old and not (own and key and 0.6 * began <= key.mask.iou(old.mask) < _AGREED):
                    break
                taken = key and not old and any(key.mask.iou(other.mask) > 0.5 for other in people.values())
                track[at] = None if taken else key

    def _follow_newcomer(self, track: Track, frame: int, mask: Patch, former_owners: Sequence[int]) -> int | None:
        """Extend `track` through the shot, leaving out the frames where its mask is someone else's.

        Return the id of whoever is the same person, if the run found them on other frames.
        """
        together, apart = Counter[int](), Counter[int]()
        for direction in self._propagations(frame, mask):
            for at, key in direction:
                track[at] = key
                for other, theirs in self._edited.everyone_at(at).items() if key else ():
                    if key and other not in former_owners:
                        shared = key.mask.iou(theirs.mask) > 0.5
                        (together if shared else apart)[other] += 1
                        track[at] = None if shared else track[at]
        apart.update(self._edited.everyone_at(frame).keys())
        return next((other for other, times in together.most_common() if times > 4 * apart[other]), None)

    def _propagations(self, frame: int, mask: Patch) -> Iterable[Iterator[FollowedFrame]]:
        return Propagation(self._edited, self._footage, self._follow, frame, mask).both_ways() if mask.area else ()


def give_names(edited: EditedTracks, fixes: Mapping[str, Name]) -> tuple[dict[int, str], list[str]]:
    """Apply the naming fixes, and return the names by id and the keys of the fixes that found nobody.

    A later name replaces the person's earlier one, and is taken from anyone else who has it.
    """
    names, lost = dict[int, str](), []
    for key, fix in fixes.items():
        if person := edited.find(fix.who):
            names = {other: name for other, name in names.items() if name.casefold() != fix.name.casefold()}
            names[person] = fix.name
        else:
            lost.append(key)
    return names, lost


def _person_within(mask: Patch, present: dict[int, Keyframe]) -> int | None:
    """Find who lies mostly within a mask: the run has found the missed person after all, or a part of them."""
    within = {person: key.mask.area for person, key in present.items() if key.mask.shared(mask) > 0.7 * key.mask.area}
    return max(within, key=within.__getitem__, default=None)


def _former_owners(gained: Patch, present: dict[int, Keyframe], person: int | None) -> list[int]:
    """List the others who had much of the region that a person gains."""
    return [other for other, key in present.items() if other != person and key.mask.shared(gained) > 0.3 * gained.area]


def _is_true_already(fix: Region, mask: Patch, own: Patch | None) -> bool:
    """Tell whether the person's mask is already as the fix would have it."""
    if own is None or not mask.area:
        return not mask.area
    if fix.kind == "paint" or not fix.who:
        return mask.iou(own) > _MOVED_WELL
    share = mask.shared(own) / mask.area
    return share > _MOVED_WELL if fix.kind == "add" else mask.shared(own) < 0.01 * own.area


def _without_rim(inside: np.ndarray) -> np.ndarray:
    """Erode a mask's rim away, unless it is all rim."""
    core = cv2.erode(inside.astype(np.uint8), np.ones((_FREE_RIM, _FREE_RIM), np.uint8))
    return (core if core.any() else inside).astype(np.int8)


def _without_painting(earlier: FixConstraint, frame: int, eye: int, person: int) -> FixConstraint:
    """Unlink a constraint from its painting if a later fix changes that same matte."""
    same = (earlier.constraint.frame, earlier.constraint.eye, earlier.constraint.person) == (frame, eye, person)
    return replace(earlier, painting=None) if same else earlier
