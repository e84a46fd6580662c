"""Applying a shot's regions, in order, to the tracks that a run has found."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.relabelling import Relabelling
from stereoroto.core.base.tracks import Keyframe, Track, seen
from stereoroto.core.fixes import masks
from stereoroto.core.fixes.edited_tracks import EditedTracks, People
from stereoroto.core.fixes.identities import Identities, Place
from stereoroto.core.fixes.kinds import PersonRef, Region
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
_SCRAP = 0.2
"""A followed region that shrinks to this share of itself from one keyframe to the next has been lost."""
_PUT_BACK = 0.6
"""The IoU from which an added region is one that was removed."""
_SHORT_OF = 4
"""Frames. A region that is lost at least so long before its person is has stopped short."""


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
        self.edited, self._footage, self._follow, self._right_grey = edited, footage, follow, right_grey
        self._frames = range(edited.batches[0].start, edited.batches[-1].stop)
        self.identities = Identities(edited, Relabelling(), last_id)
        self.constraints: list[FixConstraint] = []
        self.lost: list[str] = []
        """The keys of the fixes that found nobody."""
        self.props: dict[str, tuple[Place, str]] = {}
        self.reaches: dict[str, tuple[int, int]] = {}
        """The first and the last frame that each region was followed to. Both are by the fix's key."""
        self.stops: list[Place] = []
        """Where a region was lost although its person goes on."""
        self._removed: list[tuple[int, Track]] = []
        """Each person who has lost a region, with what they lost."""

    def apply_region(self, fix: Region, key: str, inside: np.ndarray) -> bool:
        """Apply an added, removed or painted region, and return whether its person was found.

        `inside` is the fix's picture at the working size, as booleans.
        """
        frame, eye, left = fix.frame, int(fix.eye == "right"), inside
        if eye:
            left = in_left_eye(inside, self._footage(self.edited.batch_of(frame)), frame, self._right_grey)
        mask, present = masks.logits_of(left), self.edited.everyone_at(frame)
        person = self._track_of(fix.who, frame, present)
        if person is None and fix.who and fix.kind != "paint":
            return False
        if person is None and not fix.prop:
            person = _person_within(mask, {one: key for one, key in present.items() if self._id(one, frame)})
        own, followed = present[person].mask if person in present else None, Track()
        # An error of the right eye alone is no reason to touch the left.
        spreads = not (eye and _is_true_already(fix, mask, own))
        if spreads and fix.kind == "remove" and person and own:
            followed = self._take_away(person, frame, mask, own)
        elif spreads and fix.kind == "add" and fix.who and person and own:
            followed = self._add_to(person, frame, mask, present)
        elif spreads and fix.kind != "remove":
            person, followed = self._redraw(person, frame, mask, present, is_prop=bool(fix.prop))
        if person is None:
            return False
        self._note_reach(key, person, frame, followed, should_last=bool(fix.who) and fix.kind != "paint")
        if fix.prop:
            self.props[key] = Place(person, frame), fix.prop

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

    def _id(self, track: int, frame: int) -> int:
        return self.identities.relabelling.id_at(track, frame)

    def _track_of(self, who: PersonRef, frame: int, present: Mapping[int, Keyframe]) -> int | None:
        """Find which track is someone's on a frame: the largest of those in view, or else one that would be."""
        if (person := self.identities.find(who)) is None:
            return None
        tracks = [track for track in range(1, self.identities.last_id + 1) if self._id(track, frame) == person]
        return max(tracks, key=lambda track: present[track].mask.area if track in present else 0, default=None)

    def _stretches(self, track: int, frame: int) -> list[tuple[int, range]]:
        """List the tracks that make up whoever a track is on a frame, each with its frames."""
        if not (person := self._id(track, frame)):
            return [(track, self._frames)]
        return list(self.identities.relabelling.stretches(person, range(1, self.identities.last_id + 1), self._frames))

    def _own_keys(self, track: int, frame: int, at: int) -> tuple[list[Keyframe], dict[int, Keyframe]]:
        """Divide everyone on the frame `at` into whoever a track is on another, and the others by their ids."""
        people = self.edited.everyone_at(at)
        own = [people.pop(one) for one in list(people) if self._id(one, at) == self._id(track, frame)]
        return own, {self._id(one, at): key for one, key in people.items()}

    def _note_reach(self, key: str, person: int, frame: int, followed: Track, *, should_last: bool) -> None:
        """Record how far a region was followed, and where it stopped short of its person's own end."""
        self.reaches[key] = first, last = min(seen(followed), default=frame), max(seen(followed), default=frame)
        for end, step in ((first, -1), (last, 1)) if followed and should_last else ():
            later = end + step * _SHORT_OF
            tracks = self.edited.in_view(later) if later in self._frames else []
            self.stops += [Place(one, end) for one in tracks if self._id(one, later) == self._id(person, frame)][:1]

    def _take_away(self, person: int, frame: int, region: Patch, own: Patch) -> Track:
        """Follow a region through the shot, remove it from a person's masks, and return its track."""
        most = 2 * region.shared(own) / own.area + 0.05

        def is_plausible(at: int, mask: Patch) -> bool:
            """Tell whether the region has kept from spreading over the person themselves."""
            return all(mask.shared(key.mask) <= most * key.mask.area for key in self._own_keys(person, frame, at)[0])

        def taken(at: int, mask: Patch) -> Keyframe | None:
            not_theirs = reduce(difference, (key.mask for key in self._own_keys(person, frame, at)[0]), mask)
            return masks.keyframe(difference(mask, not_theirs))

        track = self._followed(frame, region, is_plausible)
        self._removed.append((person, {at: key and taken(at, key.mask) for at, key in track.items()}))
        self._combine([person], frame, track, masks.without)
        return track

    def _add_to(self, person: int, frame: int, region: Patch, present: dict[int, Keyframe]) -> Track:
        """Follow a region through the shot, give it to a person from whoever had it, and return its track."""
        former_owners = _former_owners(difference(region, present[person].mask), present, person)
        former = {self._id(one, frame) for one in former_owners}

        def is_plausible(at: int, mask: Patch) -> bool:
            """Tell whether its owner is in view, and what they gain has neither grown nor is someone else's.

            A region that spreads over its owner does no harm.
            """
            own, others = self._own_keys(person, frame, at)
            gained = reduce(difference, (key.mask for key in own), mask)
            taken = sum(gained.shared(key.mask) for other, key in others.items() if other not in former)
            return bool(own) and gained.area < 3 * region.area and taken < 0.5 * max(gained.area, region.area)

        track = self._put_back(person, frame, region) or self._followed(frame, region, is_plausible)
        self._combine([person], frame, track, masks.joined)
        self._combine(former_owners, frame, track, masks.without)
        return track

    def _put_back(self, person: int, frame: int, region: Patch) -> Track | None:
        """Find the track of an earlier removal that a region restores. Followed anew, it might go another way."""
        for track in (track for owner, track in reversed(self._removed) if owner == person):
            key = masks.at(track, frame, lambda: self._footage(self.edited.batch_of(frame)).greys)
            if key and key.mask.iou(region) > _PUT_BACK:
                return track | {frame: masks.keyframe(region)}
        return None

    def _followed(self, frame: int, region: Patch, is_plausible: Callable[[int, Patch], bool]) -> Track:
        """Follow a region both ways, each until its mask is no longer plausible."""
        track: Track = {frame: masks.keyframe(region)}
        for direction in self._propagations(frame, region):
            area = region.area
            for at, key in direction:
                track[at] = None
                if key and key.mask.area > _SCRAP * area:
                    if not is_plausible(at, key.mask):
                        break
                    track[at], area = key, key.mask.area
        return track

    def _combine(
        self, people: Sequence[int], frame: int, region: Track, operation: Callable[[Track, Track, Greys], Track]
    ) -> None:
        """Combine some people's tracks with a region's, by `operation`.

        The fix's own frame becomes a keyframe, as the region is known best there.
        """
        for person in people:
            pinned = {frame: self.edited.at(person, frame)}
            for track, stretch in self._stretches(person, frame):
                own = masks.closed(masks.within(region, stretch), self._frames)
                self.edited.edit(partial(_combined, operation, track, pinned if track == person else {}, own))

    def _redraw(
        self, person: int | None, frame: int, mask: Patch, present: dict[int, Keyframe], *, is_prop: bool
    ) -> tuple[int | None, Track]:
        """Give a person, or a newcomer, a whole mask and follow it while it is the better. Return id and track."""
        if person is None and not mask.area:
            return None, {}
        own = present[person].mask if person in present else None
        former_owners = _former_owners(difference(mask, own) if own else mask, present, person)
        track: Track = {frame: masks.keyframe(mask)}
        if person is None:
            person, same = self.identities.fresh_id(), self._follow_newcomer(track, frame, mask, former_owners)
        else:
            same = None
            self._follow_known(track, person, frame, mask, own)
            stretch = next(span for one, span in self._stretches(person, frame) if one == person and frame in span)
            track = masks.within(track, stretch)
        redrawn = range(min(track), max(track) + 1)

        def replaced(people: People, frames: range, greys: Greys) -> People:
            kept = {at: key for at, key in people.get(person, {}).items() if at not in redrawn}
            drawn = masks.closed(kept | masks.within(track, frames), frames)
            return {same: masks.joined(people.get(same, {}), drawn, greys)} if same and not is_prop else {person: drawn}

        self._combine(former_owners, frame, track, partial(masks.without, rim=1) if is_prop else masks.without)
        self.edited.edit(replaced)
        return person if is_prop else same or person, track

    def _follow_known(self, track: Track, person: int, frame: int, mask: Patch, own: Patch | None) -> None:
        """Extend `track` until it meets the person's old track, or strays further from that than it began."""
        began = mask.iou(own) if own else 1.0
        for direction in self._propagations(frame, mask) if not own or began < _AGREED else ():
            for at, key in direction:
                people = self.edited.everyone_at(at)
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
                for other, theirs in self.edited.everyone_at(at).items() if key else ():
                    if key and other not in former_owners and self._id(other, at):
                        shared = key.mask.iou(theirs.mask) > 0.5
                        (together if shared else apart)[other] += 1
                        track[at] = None if shared else track[at]
        apart.update(self.edited.everyone_at(frame).keys())
        return next((other for other, times in together.most_common() if times > 4 * apart[other]), None)

    def _propagations(self, frame: int, mask: Patch) -> Iterable[Iterator[FollowedFrame]]:
        return Propagation(self.edited, self._footage, self._follow, frame, mask).both_ways() if mask.area else ()


def _combined(
    operation: Callable[[Track, Track, Greys], Track],
    track: int,
    pinned: Track,
    region: Track,
    people: People,
    frames: range,
    greys: Greys,
) -> People:
    if track not in people:
        return {}
    return {track: operation(people[track] | masks.within(pinned, frames), masks.within(region, frames), greys)}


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
