"""Drawing everyone on one frame together: from memory, from the detector's boxes, and against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from stereoroto.core.base.detection import Detection, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.tracking.competition import DRIFT, LEAP, LOST, compete
from stereoroto.core.tracking.detections import Drawn, has_swallowed, match, mended, needs_recognising, newcomer
from stereoroto.core.tracking.limbs import with_limbs
from stereoroto.core.tracking.masks import MARGIN, blend, difference, union, without_rims
from stereoroto.core.tracking.props import owner_of, stays_with_scenery, within_reach
from stereoroto.core.tracking.remainders import CLOSE_UP, bare_sides, missing_parts
from stereoroto.core.tracking.segmenter import Outline, Query, Segmenter, View
from stereoroto.core.tracking.settings import TrackSettings
from stereoroto.core.tracking.state import Observation, TrackState
from stereoroto.core.tracking.views import Views

MOST_PEOPLE = 100
"""In one frame. The surest are taken first, and whoever is left over is a doubt."""
_FEWEST_PIXELS = 30
_POOR = 0.3
"""The IoU that the segmenter expects of a mask that is not worth keeping."""
_MOSTLY = 0.6
"""The share of one mask that lies on another when they are taken for the same thing."""
_PLAUSIBLE = 0.4
"""The least product of a newcomer's score and that of their mask seen alone."""
_SCRAPS = 0.15
"""Whoever keeps less than this share of their claim had been drawn on someone else."""


@dataclass(frozen=True)
class Search:
    """A known person to look for on a frame."""

    person: TrackState
    body: Box
    """Where all of them is expected."""
    prior: Patch | None
    """Their mask as flow carries it here, unless they have been hidden."""
    recent: Sequence[Observation]
    """The keyframes to remember them by, beside their anchor. The nearest comes first."""


class Keyframer:
    """Adds one keyframe at a time to the tracks of everyone found so far in a batch."""

    def __init__(
        self, segmenter: Segmenter, footage: Footage, settings: TrackSettings, recognise: Recognise = lambda *_: 1
    ) -> None:
        self._recognise = recognise
        self.footage, self.settings, self._segmenter = footage, settings, segmenter
        self._views = Views(segmenter, footage, settings.pixels)
        self.people: list[TrackState] = []

    def draw(self, frame: int, searches: Sequence[Search], detections: Sequence[Detection] = ()) -> None:
        """Look for known people on a frame, and start a track for each detection that is none of them."""
        people = [one for one in detections if one.kind == "person"]
        views = self._views.around(frame, [*(one.body for one in searches), *(one.box for one in people)])
        for search, outline in zip(searches, self._recall(frame, searches, views[: len(searches)]), strict=True):
            self._enter(frame, search, outline)
        self._settle(frame)
        if people:
            self._explain(frame, drawn := self._draw_boxes(people, views[len(searches) :]))
            self._complete(frame, drawn)
        self._hand_out(frame, [one for one in detections if one.kind != "person"])

    def adopt(self, frame: int, mask: Patch) -> TrackState:
        """Start a track from a mask that is already known."""
        outline = self._segmenter.prompt(self._views.around(frame, [mask.extent])[0], mask.extent)
        return self._start(frame, replace(outline.redrawn(mask), quality=1.0), Detection(frame, mask.extent, 1))

    def _present(self, frame: int) -> dict[TrackState, Observation]:
        return {person: one for person in self.people if (one := person.observations.get(frame))}

    def _is_full(self, frame: int) -> bool:
        return len(self._present(frame)) >= MOST_PEOPLE

    def _settle(self, frame: int) -> None:
        """Share out a frame's pixels. Whoever is left with no more than scraps is not in view."""
        present = self._present(frame)
        masks = compete(list(present.values()), self.footage, frame)
        for (person, one), mask in zip(present.items(), masks, strict=True):
            nearness = self.footage.nearness_of(frame, mask)
            if mask.area < _MOSTLY * one.claim.area:
                rivals = (other for other in present if other is not person)
                person.met += [other for other in rivals if _same_thing(one.claim, present[other].claim)]
                # What is left of a claim on someone else is too thin for its depth to be measured.
                mask, nearness = without_rims(mask), np.nan
            one.nearness = nearness if np.isfinite(nearness) else one.expected
            if mask.area < max(_FEWEST_PIXELS, _SCRAPS * one.claim.area):
                person.observations[frame] = None
            elif not np.array_equal(mask.values, one.mask.over(mask.box)):
                one.mask, one.memory = mask.trimmed(MARGIN), None
        self.people = [person for person in self.people if person.seen]

    def _recall(self, frame: int, searches: Sequence[Search], views: Sequence[View]) -> list[Outline | None]:
        """Draw people from memory, and once more in a wider view wherever the first cut off a limb."""
        found = self._ask(searches, views)
        reaches = {k: one.mask.extent.grown(3) & self.footage.box for k, one in enumerate(found) if one}
        cut = {k: reach for k, reach in reaches.items() if reach & views[k].window != reach}
        wider = self._views.around(frame, [Box.hull([searches[k].body, reach]) for k, reach in cut.items()])
        for k, outline in zip(cut, self._ask([searches[k] for k in cut], wider), strict=True):
            found[k] = outline
        return found

    def _ask(self, searches: Sequence[Search], views: Sequence[View]) -> list[Outline | None]:
        remembered = [list(dict.fromkeys([one.person.anchor(), *one.recent])) for one in searches]
        new = list({one: None for own in remembered for one in own if one.memory is None})
        outlines, places = [one.outline.redrawn(one.mask) for one in new], [one.body.centre for one in new]
        for one, memory in zip(new, self._segmenter.memorise(outlines, places), strict=True):
            one.memory = memory
        queries = [
            Query(view, search.body.centre, [one.memory for one in own if one.memory])
            for view, search, own in zip(views, searches, remembered, strict=True)
        ]
        answers = zip(searches, self._segmenter.recall(queries), strict=True)
        return [_likeliest(candidates, search.prior) for search, candidates in answers]

    def _enter(self, frame: int, search: Search, outline: Outline | None) -> None:
        """Record what a search found. If the person was drawn here from the other side already, both count."""
        person, last = search.person, search.recent[0]
        before = person.observations.setdefault(frame, None)
        if outline is None:
            return
        outline = self._with_limbs(frame, self._at_own_depth(frame, outline, last))
        claim, prior = outline.mask, search.prior
        if before:
            claim = blend(claim, before.claim, outline.quality - before.quality)
            outline = max(outline, before.outline, key=lambda one: one.quality)
            prior = blend(prior, before.prior) if prior and before.prior else prior or before.prior
        if claim.area >= _FEWEST_PIXELS:
            # The body shrinks slowly towards what is seen, since a person who gets smaller is often just being hidden.
            body = Box.hull([claim.extent, Box(*((np.array(search.body) * 2 + claim.extent) // 3).tolist())])
            detection = before.detection if before else None
            claim = claim.trimmed(MARGIN)
            person.observations[frame] = Observation(frame, outline, claim, prior, body, last.nearness, detection)

    def _draw_boxes(self, detections: Sequence[Detection], views: Sequence[View]) -> list[Drawn]:
        boxes = [(view, found.box, ()) for view, found in zip(views, detections, strict=True)]
        return list(map(Drawn, detections, self._segmenter.outline_boxes(boxes), strict=True))

    def _explain(self, frame: int, drawn: Sequence[Drawn]) -> None:
        """Give each detection to the person whose it is, and start tracks for those of the rest that show someone."""
        known = list(self._present(frame).values())
        matches = match(drawn, known)
        for k, person in matches.items():
            person.detection = drawn[k].detection
            others = [other for other in known if other is not person]
            self._redraw(
                person, mended(person, drawn[k], others, partial(self._recognise, self.footage.pictures[frame]))
            )
        rest = (one for k, one in enumerate(drawn) if k not in matches)
        for one in sorted(rest, key=lambda one: -one.detection.score):
            self._admit(frame, one)
        self._settle(frame)

    def _complete(self, frame: int, drawn: Sequence[Drawn]) -> None:
        """Look into what is left of each sure box of a close-up, for more of its owner and for someone beside them."""
        least, recognise = CLOSE_UP * self.footage.box.area, partial(self._recognise, self.footage.pictures[frame])
        large = [
            one for one in drawn if one.detection.score >= self.settings.threshold and one.detection.box.area > least
        ]
        for one in large:
            known = list(self._present(frame).values())
            if owner := next((person for person in known if person.detection is one.detection), None):
                for part in missing_parts(self._segmenter, one, owner, known, recognise):
                    if not stays_with_scenery(owner, part, known, self.footage):
                        self._redraw(owner, union(owner.claim, part))
            for side in bare_sides(one.detection.box, [person.mask for person in known]):
                guess = Drawn(replace(one.detection, box=side), self._segmenter.prompt(one.outline.view, side))
                outline = newcomer(self._segmenter, guess, known)
                if outline and not self._is_full(frame) and recognise(outline.mask) * one.detection.score >= _PLAUSIBLE:
                    self._start(frame, outline, guess.detection)
        if large:
            self._settle(frame)

    def _admit(self, frame: int, drawn: Drawn) -> None:
        """Start a track for a detection that is nobody's, if it shows a person beside or within those who are known."""
        known, host = list(self._present(frame).values()), None
        if self._is_full(frame):
            return
        if (outline := newcomer(self._segmenter, drawn, known)) is None:
            host, outline = next((one for one in known if has_swallowed(one, drawn, self.footage)), None), drawn.outline
            if host is None:
                return
        is_doubtful = needs_recognising(drawn.detection, outline.mask, known, self.settings.threshold)
        recognition = self._recognise(self.footage.pictures[frame], outline.mask) if is_doubtful else 1
        if recognition * drawn.detection.score >= _PLAUSIBLE:
            if host:
                host.claim = host.mask = difference(host.claim, outline.mask)
            self._start(frame, self._with_limbs(frame, outline), drawn.detection)

    def _hand_out(self, frame: int, things: Sequence[Detection]) -> None:
        """Add to people's masks what they wear or carry. It is then remembered as part of them."""
        known = list(self._present(frame).values())
        if not (near := [thing for thing in things if within_reach(thing, known)]):
            return
        for thing, outline in self._draw_boxes(near, self._views.around(frame, [one.box for one in near])):
            if outline.mask.area and (owner := owner_of(thing, outline.mask, known, self.footage)):
                free = difference(outline.mask, *(one.mask for one in known if one is not owner))
                self._redraw(owner, union(owner.claim, free))
        self._settle(frame)

    def _redraw(self, person: Observation, claim: Patch) -> None:
        """Give someone another claim, with a view that holds all of it so that it can be remembered."""
        if not claim.area:
            return
        person.claim, extent, outline = claim.trimmed(MARGIN), claim.extent, person.outline
        person.body = Box.hull([person.body, extent])
        if outline.view.window & extent != extent:
            wider = self._segmenter.prompt(self._views.around(person.frame, [extent])[0], extent)
            person.outline = replace(wider, quality=outline.quality, pointer=outline.pointer)

    def _start(self, frame: int, outline: Outline, found: Detection) -> TrackState:
        mask = outline.mask.trimmed(MARGIN)
        first = Observation(frame, outline, mask, None, mask.extent, self.footage.nearness_of(frame, mask), found)
        self.people.append(TrackState({frame: first}))
        return self.people[-1]

    def _with_limbs(self, frame: int, outline: Outline) -> Outline:
        nearness = self.footage.nearness(frame, outline.view.window)
        return outline if nearness is None else with_limbs(self._segmenter, outline, nearness)

    def _at_own_depth(self, frame: int, outline: Outline, last: Observation) -> Outline:
        """Keep the part of a mask whose depth has not leapt. The rest is on someone alike who passes."""
        mask, reach = outline.mask, LEAP + DRIFT * abs(frame - last.frame)
        leapt = abs(self.footage.nearness_of(frame, mask) - last.nearness) > reach
        if not leapt or (nearness := self.footage.nearness(frame, mask.box)) is None:
            return outline
        own = cv2.morphologyEx((np.abs(nearness - last.nearness) < reach / 2).view(np.uint8), cv2.MORPH_OPEN, None)
        part = Patch(mask.box, np.where(cv2.dilate(own, None), mask.values, np.minimum(mask.values, LOST)))
        # With nothing left, either they are hidden, and will lose the mask to its owner, or the convergence is pulled.
        return outline.redrawn(part) if part.area > _SCRAPS * last.mask.area else outline


def _likeliest(candidates: Sequence[Outline], prior: Patch | None) -> Outline | None:
    """Choose what the segmenter is surest of and flow agrees with. Alone, it would trade a person for their coat."""
    best = max(candidates, key=lambda one: one.quality + (one.mask.iou(prior) if prior else 0))
    is_expected = prior is not None and best.mask.iou(prior) > _MOSTLY
    is_found = is_expected or (best.present and best.quality >= _POOR)
    return best if is_found and best.mask.area >= _FEWEST_PIXELS else None


def _same_thing(first: Patch, second: Patch) -> bool:
    return first.shared(second) > _MOSTLY * min(first.area, second.area)
