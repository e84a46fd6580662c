"""Which detections are worth following, which tracks are people, and which tracks of a batch are one person."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stereoroto.core.base.detection import Detection, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.tracks import Track, merged_by
from stereoroto.core.tracking.appearance import appearance, likeness
from stereoroto.core.tracking.competition import LEAP
from stereoroto.core.tracking.masks import union
from stereoroto.core.tracking.remainders import CLOSE_UP, bare_sides
from stereoroto.core.tracking.settings import TrackSettings
from stereoroto.core.tracking.state import Observation, TrackState

SMALL = 0.025
"""The share of the picture under which a box counts only if the detector is sure of it."""
_LIKELY = 0.7
"""The score of a thing that is worth giving to whoever has it."""
_PERSISTENT = 0.5
"""The score from which detections that persist vouch for someone."""
_SAME_PLACE = 0.4
"""The IoU of one person's boxes on two detection frames in a row."""
_COVERED = 0.25
"""The share of the middle of a box from which a matte there is taken for what was detected."""
_TRIAL = 3
"""How many looks of the detector a track is given."""
_ALIKE = 0.7


def credible(detections: Sequence[Detection], picture: Box, settings: TrackSettings) -> list[Detection]:
    """Pick the detections that are sure, and the weaker ones that are there again at the next or the last look."""
    stops, smallest = sorted({found.frame for found in detections}), settings.smallest * picture.height
    kept = [found for found in detections if found.kind != "person" and found.score >= _LIKELY]
    people = [one for one in detections if one.kind == "person" and max(one.box.width, one.box.height) >= smallest]
    large = [one for one in people if one.box.area > SMALL * picture.area]
    for found in people:
        place = stops.index(found.frame)
        beside = {*stops[max(place - 1, 0) : place + 2]} - {found.frame}
        again = (one.score for one in large if one.frame in beside and one.box.iou(found.box) > _SAME_PLACE)
        if found.score >= settings.threshold or (
            found in large and max(again, default=-1) + found.score >= 2 * _PERSISTENT
        ):
            kept.append(found)
    return kept


def unexplained(
    detections: Sequence[Detection], tracks: Sequence[Track], picture: Box, threshold: float
) -> list[Detection]:
    """Pick the detections of people that are nobody's, hold nobody, and have hardly anyone in their middle.

    A side that nobody comes near, of a sure box in a close-up, counts as one.
    """
    alone = []
    for found in (one for one in detections if one.kind == "person" and one.score >= _PERSISTENT):
        masks, box = [key.mask for track in tracks if (key := track.get(found.frame))], found.box
        middle = box.grown(-min(box.width, box.height) / 3)
        is_covered = sum(np.count_nonzero(mask.over(middle) > 0) for mask in masks) > _COVERED * middle.area
        if not (is_covered or any((mask.extent & box).area > mask.extent.area / 2 for mask in masks)):
            alone.append(found)
        elif found.score >= threshold and box.area > CLOSE_UP * picture.area:
            alone += [replace(found, box=side, score=_PERSISTENT) for side in bare_sides(box, masks)]
    return alone


@dataclass(frozen=True)
class Verdicts:
    """Whether the detector takes tracks for people."""

    footage: Footage
    stops: Collection[int]
    """The frames that it looked at."""
    recognise: Recognise
    threshold: float

    def is_person(self, person: TrackState) -> bool:
        """Tell whether it was sure of a track once or found it twice, and mostly takes it for a person."""
        looks = [one for frame, one in person.seen.items() if frame in self.stops]
        supports = [one.support for one in looks]
        if max(supports, default=0) < self.threshold and np.count_nonzero(supports) < 2:
            return False
        areas = [one.mask.area for one in looks]
        is_vouched_for = np.average(np.greater_equal(supports, _PERSISTENT), weights=areas) > 0.5
        return bool(is_vouched_for or np.average(list(map(self._score, looks)), weights=areas) >= _PERSISTENT)

    def is_clutter(self, person: TrackState) -> bool:
        """Tell whether it has had enough looks at a track, and does not take it for a person."""
        return len(person.seen.keys() & set(self.stops)) >= _TRIAL and not self.is_person(person)

    def _score(self, one: Observation) -> float:
        """Give the score of someone's detection or, where they have none, of their mask seen alone."""
        if not one.support and one.recognition is None:
            one.recognition = self.recognise(self.footage.pictures[one.frame], one.mask)
        return one.support or one.recognition or 0


def reunited(people: Sequence[TrackState], footage: Footage) -> list[TrackState]:
    """Join the tracks whose memories led to the same pixels, unless they are ever seen as two people."""
    became = {person: person for person in people}
    meetings = Counter((person, other) for person in people for other in person.met if other in became)
    for person in people:
        person.met.clear()
    for pair, _ in meetings.most_common():
        first, second = sorted((became[one] for one in pair), key=people.index)
        if first is not second and _may_be_one(first, second, footage):
            first.observations = merged_by(_united, first.observations, second.observations)
            became |= {one: first for one, now in became.items() if now is second}
    return [person for person in people if became[person] is person]


def _may_be_one(first: TrackState, second: TrackState, footage: Footage) -> bool:
    own, theirs = first.seen, second.seen
    anchors = first.anchor(), second.anchor()
    most = max(one.mask.area for one in anchors)
    together = [(own[frame], theirs[frame]) for frame in own.keys() & theirs.keys()]
    apart = [one.mask.area + other.mask.area for one, other in together if one.support and other.support]
    # An arm on each side of a pillar may be detected apart too, but only once, and adds up to no more than one person.
    if len(apart) > 1 or sum(apart) > 1.1 * most or any(abs(a.nearness - b.nearness) > LEAP for a, b in together):
        return False
    return likeness(*(appearance(footage.pictures[one.frame], one.mask) for one in anchors)) > _ALIKE


def _united(first: Observation, second: Observation) -> Observation:
    both, larger = union(first.mask, second.mask), max(first, second, key=lambda one: one.mask.area)
    body, detection = Box.hull([first.body, second.body]), max(first, second, key=lambda one: one.support).detection
    return replace(larger, claim=both, expected=larger.nearness, body=body, detection=detection, memory=None)
