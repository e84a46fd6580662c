"""Building a fix: from the names, ids and frame numbers that an artist sees to a record that outlasts them."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np

from stereoroto.core.base.detection import PERSON, PROP
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.people import SHARED, usual_name
from stereoroto.core.base.tracks import seen
from stereoroto.core.fixes.clicks import Point, clicked_region
from stereoroto.core.fixes.kinds import Drop, MaskAnchor, Name, PersonRef, Region, Relation
from stereoroto.core.media.plates import read_plates, to_working
from stereoroto.core.pipeline.tables import read_edited_tracks
from stereoroto.core.store.fixes import pending_names
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.tracking.segmenter import Segmenter

_ANCHORS, _SPACING = 6, 8
"""A person is known by so many masks, or by one in so many frames if that is more. A trim then leaves some."""
_CROSSING_MARGIN = 6
"""Frames from a split or a swap. People are confused where they cross, so they are known from a little way off."""
_LONGEST_NAME = 80

NameOrId = int | str


class FixBuilder:
    """Builds fixes for one shot's current result. Every method raises InputError for a fix that makes no sense."""

    def __init__(self, shot: ShotResult) -> None:
        if not shot.is_in_place:
            raise InputError(f"The result of {shot.name} is of other pictures; run the shot again before it is fixed.")
        self.shot, self._film = shot, shot.film

    def name(self, person: NameOrId, name: str, frame: int | None = None) -> Name:
        """Build the fix that names a person. They are best known near `frame`, if it is given."""
        identity = self.shot.id_of(person)
        name = self._checked_name(name, identity)
        who = self._reference(identity, frame)
        return Name(frame=who[0].frame, who=who, name=name, summary=f"name {self._name_of(person)} {name}")

    def drop(self, person: NameOrId, start: int | None = None) -> Drop:
        """Build the fix that takes a person out of the shot, or out of its frames from `start` on."""
        who, frame, since = self._from(person, start)
        return Drop(frame=frame, who=who, onward=bool(since), summary=f"drop {self._name_of(person)}{since}")

    def merge(self, person: NameOrId, into: NameOrId, start: int | None = None) -> Relation:
        """Build the fix that makes two tracks one person, who has the id of `into`, perhaps only from `start` on."""
        self._check_distinct(person, into)
        who, frame, since = self._from(person, start)
        pairs, summary = ((who, self._reference(into)),), f"merge {self._name_of(person)} into {self._name_of(into)}"
        return Relation(kind="merge", frame=frame, pairs=pairs, onward=bool(since), summary=summary + since)

    def split(self, person: NameOrId, frame: int) -> Relation:
        """Build the fix that makes a track someone else from a frame on."""
        before, after = self._sides(person, frame)
        if not (before and after):
            raise InputError(f"{self._name_of(person)} is not seen both before frame {frame} and from it on.")
        summary = f"split {self._name_of(person)} at frame {frame}"
        return Relation(kind="split", frame=self._index(frame), pairs=((before, after),), summary=summary)

    def swap(self, person: NameOrId, other: NameOrId, frame: int) -> Relation:
        """Build the fix that exchanges two people's tracks from a frame on."""
        self._check_distinct(person, other)
        first, second = self._sides(person, frame), self._sides(other, frame)
        both = f"{self._name_of(person)} and {self._name_of(other)}"
        if not (pairs := tuple(pair for pair in ((first[0], second[1]), (second[0], first[1])) if all(pair))):
            raise InputError(f"Of {both}, one must be seen before frame {frame} and the other from it on.")
        return Relation(kind="swap", frame=self._index(frame), pairs=pairs, summary=f"swap {both} from frame {frame}")

    def click(
        self,
        segmenter: Callable[[], Segmenter],
        kind: Literal["add", "remove"],
        person: NameOrId | None,
        frame: int,
        eye: str,
        *,
        inside: Sequence[Point] = (),
        outside: Sequence[Point] = (),
        box: tuple[float, float, float, float] | None = None,
        prop: str | None = None,
    ) -> tuple[Region, np.ndarray]:
        """Segment the region at some points or in a box, and return the fix with the region's picture.

        Places are in the source's pixels, from the top left. With no person, it adds one, or a `prop`.
        """
        fix, active = self._region(kind, person, frame, eye), self._film.active
        if prop is not None:
            if person is not None or kind != "add":
                raise InputError("A prop is added by itself, and to nobody.")
            prop = self._checked_name(prop, None)
            summary = fix.summary.replace("a missed person", f"the prop {prop}")
            fix = fix.model_copy(update={"prop": prop, "summary": summary})
        if not (inside or box):
            raise InputError("Give points on the region, or a box around it.")
        corners = self._working([box[:2], box[2:]], slack=1) if box else []
        bounds = (
            Box(*np.rint([*np.min(corners, axis=0), *np.max(corners, axis=0)]).astype(int).tolist()) if box else None
        )
        if bounds and min(bounds.width, bounds.height) < 3:
            raise InputError("The box is too small to hold anything.")
        points = self._working(inside), self._working(outside)
        labels = self.shot.labels(frame, fix.eye)
        now = {one: self._mask(labels, one) for one in (self.shot.ids if person is None else [self.shot.id_of(person)])}
        own = None if person is None else now[self.shot.id_of(person)]
        if kind == "remove" and not (own and own.area):
            raise InputError(f"Removing takes a person who is in view on frame {frame}.")

        ((plate,),) = read_plates(self._film, range(fix.frame, fix.frame + 1), eyes=[fix.eye])
        known = own if own and own.area else None
        found = clicked_region(
            segmenter(), to_working(self._film, plate), *points, bounds, kind="prop" if prop else kind, own=known
        )
        self._check_effect(kind, Patch(Box.of(found), found), known, now if person is None else {})
        picture = np.zeros(self._film.size[::-1], np.uint8)
        picture[active.slices] = cv2.resize(found * np.uint8(255), (active.width, active.height))
        return fix, picture

    def paint(self, person: NameOrId | None, frame: int, eye: str, picture: np.ndarray) -> tuple[Region, np.ndarray]:
        """Build the fix that gives a person's whole matte on one frame, and return it with its picture."""
        if person is None and not (to_working(self._film, picture) > 127).any():
            raise InputError("The matte is empty, so it shows nobody to add.")
        return self._region("paint", person, frame, eye), picture

    def _region(
        self, kind: Literal["add", "remove", "paint"], person: NameOrId | None, frame: int, typed: str
    ) -> Region:
        if not (eye := next((one for one in self._film.eyes if one == typed.strip().lower()), None)):
            raise InputError(f"{self._film.name} has no {typed} eye; it has {' and '.join(self._film.eyes)}.")
        index, verb = self._index(frame), {"add": "add to", "remove": "remove from", "paint": "paint"}[kind]
        what = f"{kind} a missed person" if person is None else f"{verb} {self._name_of(person)}"
        where = f"on frame {frame}, {eye} eye" if len(self._film.eyes) == 2 else f"on frame {frame}"
        who = () if person is None else self._reference(person, frame)
        return Region(kind=kind, frame=index, eye=eye, who=who, summary=f"{what} {where}")

    def _checked_name(self, typed: str, identity: int | None) -> str:
        """Tidy a name for someone. It must be nobody else's, also among the fixes that are yet to be computed."""
        name = unicodedata.normalize("NFC", typed).strip()
        if not 0 < len(name) <= _LONGEST_NAME or any(unicodedata.category(one) in ("Cc", "Cs") for one in name):
            raise InputError(f"A name is one line of 1 to {_LONGEST_NAME} characters.")
        stems = {"", *(usual_name(label, 0)[:-1] for label in (PERSON, PROP, *self.shot.classes.values()))}
        if name.casefold() in SHARED or (name[-1].isdigit() and name.casefold().rstrip("0123456789") in stems):
            raise InputError(f"{name} could be taken for an id or for everyone's matte; choose another name.")
        taken = [own for other, own in self.shot.names.items() if other != identity] + pending_names(self.shot)
        if name.casefold() in map(str.casefold, taken):
            raise InputError(f"{self.shot.name} already has {name}; if they are one person, merge them.")
        return name

    def _from(self, person: NameOrId, start: int | None) -> tuple[PersonRef, int, str]:
        """Refer to a person from a frame on, or all through. Also give the fix's frame, and words for the start."""
        if start is None:
            return (who := self._reference(person)), who[0].frame, ""
        if not (who := self._sides(person, start)[1]):
            raise InputError(f"{self._name_of(person)} is not seen from frame {start} on.")
        return who, self._index(start), f" from frame {start}"

    def _check_effect(self, kind: str, region: Patch, own: Patch | None, others: dict[int, Patch]) -> None:
        """Raise InputError if a region would change nothing, or is one of `others` over again."""
        shared = region.shared(own) if own else 0
        if not (region.area - shared if kind == "add" else shared):
            raise InputError(f"There is nothing there to {kind}; click elsewhere, or draw a box.")
        if same := next((other for other, mask in others.items() if mask.iou(region) > 0.8), None):
            raise InputError(f"That is {self._name_of(same)}, who has a matte already.")

    def _check_distinct(self, person: NameOrId, other: NameOrId) -> None:
        if self.shot.id_of(person) == self.shot.id_of(other):
            raise InputError(f"That takes two people, and both are {self._name_of(person)}.")

    def _name_of(self, person: NameOrId) -> str:
        return self.shot.names[self.shot.id_of(person)]

    def _index(self, frame: int) -> int:
        if frame not in (frames := self.shot.frames):
            raise InputError(f"{self.shot.name} runs from frame {frames[0]} to {frames[-1]}, and has no {frame}.")
        return self.shot.index(frame)

    def _mask(self, labels: np.ndarray, person: int) -> Patch:
        inside = to_working(self._film, (labels == person) * np.uint8(255)) > 127
        return Patch(Box.of(inside), inside)

    def _working(self, points: Sequence[Point], slack: int = 0) -> list[Point]:
        """Convert points to the working size. One in the black bars is taken to the picture's edge."""
        active, (width, height), size = self._film.active, self._film.size, np.array(self._film.working_size)
        for x, y in points:
            if not (0 <= x < width + slack and 0 <= y < height + slack):
                raise InputError(f"The point {x:g},{y:g} is outside the picture, which is {width}×{height}.")
        moved = (np.reshape(points, (-1, 2)) - (active.x, active.y)) * size / (active.width, active.height)
        return [(x, y) for x, y in moved.clip(0, size - 1 + slack).tolist()]

    def _sides(self, person: NameOrId, frame: int) -> tuple[PersonRef, PersonRef]:
        """Refer to a person as they are before a frame, and as they are from it on. Either may be empty."""
        index, frames = self._index(frame), self.shot.shot.frames
        before = self._anchors(person, range(frames.start, index), index - _CROSSING_MARGIN)
        return before, self._anchors(person, range(index, frames.stop), index + _CROSSING_MARGIN)

    def _reference(self, person: NameOrId, frame: int | None = None) -> PersonRef:
        who = self._anchors(person, self.shot.shot.frames, None if frame is None else self._index(frame))
        if not who:
            raise InputError(f"{self._name_of(person)} is only in the right eye; undo the fix that put them there.")
        return who

    def _anchors(self, person: NameOrId, among: range, near: int | None) -> PersonRef:
        """Pick the masks by which a person is known: first at `near`, or where they are largest, then all along."""
        identity, track = self.shot.id_of(person), self.shot.track(person)
        frames = track["frame"] + self.shot.shot.start - self.shot.frames.start
        rows = np.flatnonzero((frames >= among.start) & (frames < among.stop))
        if not len(rows):
            return ()
        first = rows[np.argmax(track["area"][rows, 0]) if near is None else np.argmin(np.abs(frames[rows] - near))]
        # A stale result's tracks may be at another working size than the film now has.
        anchors, (*_, height, width) = {}, self.shot.outputs["cut"].volume("labels").shape
        spread = np.linspace(0, len(rows) - 1, max(_ANCHORS, len(rows) // _SPACING)).astype(int)
        shift, batch_of, id_at = self.shot.shift, self.shot.outputs["correct"].batch_of, self.shot.relabelling.id_at

        @lru_cache(maxsize=1)
        def keyframes(batch: range) -> dict[int, Patch]:
            tracks = read_edited_tracks(self.shot.outputs, batch).items()
            own = [
                (at, key.mask) for one, track in tracks for at, key in seen(track).items() if id_at(one, at) == identity
            ]
            return {at - shift: mask for at, mask in sorted(own, key=lambda pair: pair[1].area) if at - shift in among}

        for frame in frames[[first, *rows[spread]]].tolist():
            if keys := keyframes(batch_of(frame + shift)):
                nearest = min((abs(other - frame), other) for other in keys)[1]
                anchors[nearest] = MaskAnchor.of(nearest, keys[nearest], (width, height))
        if not anchors and track["area"][first, 0]:  # They are seen only between two keyframes.
            mask = self._mask(self.shot.labels(int(track["frame"][first])), identity)
            return (MaskAnchor.of(int(frames[first]), mask, self._film.working_size),)
        return tuple(anchors.values())
