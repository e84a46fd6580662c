"""Following everyone through a batch of frames together, with keyframes where flow alone would lose someone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from stereoroto.core.base.detection import Detection, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Track
from stereoroto.core.stereo.flow import carry, sources, travel
from stereoroto.core.tracking.identity import Verdicts, credible, reunited
from stereoroto.core.tracking.keyframes import Keyframer, Search
from stereoroto.core.tracking.segmenter import Segmenter
from stereoroto.core.tracking.settings import TrackSettings
from stereoroto.core.tracking.state import Observation, TrackState

_CALM = 0.95
"""The agreement between a keyframe and the last one carried onto it, above which none is needed between."""
_SURE = 0.75
"""The expected IoU of a keyframe that is not worth drawing again from the other side."""
_SLACK = 0.001
"""The share of the picture by which two masks of any size may differ."""
_PATIENCE = 24
"""For how many frames a person who has vanished is still looked for."""
_SMALLEST_WINDOW = 8


def track_people(
    segmenter: Segmenter,
    footage: Footage,
    detections: Sequence[Detection],
    recognise: Recognise,
    settings: TrackSettings,
) -> list[Track]:
    """Find and follow everyone in a batch: forwards, backwards, and then between the keyframes."""
    keyframer, stops = Keyframer(segmenter, footage, settings, recognise), sorted({found.frame for found in detections})
    sweeper, verdicts = _Sweeper(keyframer, stops), Verdicts(footage, stops, recognise, settings.threshold)
    sweeper.forwards(credible(detections, footage.box, settings), give_up=verdicts.is_clutter)
    sweeper.backwards()
    keyframer.people = list(filter(verdicts.is_person, reunited(keyframer.people, footage)))
    sweeper.refine()
    return [person.track for person in reunited(keyframer.people, footage)]


def follow(segmenter: Segmenter, footage: Footage, frame: int, mask: Patch, settings: TrackSettings) -> Track:
    """Follow one mask both ways from its frame, with nobody else to compete with."""
    keyframer = Keyframer(segmenter, footage, settings)
    person, sweeper = keyframer.adopt(frame, mask), _Sweeper(keyframer, [frame])
    sweeper.forwards()
    sweeper.backwards(keep=frame)
    sweeper.refine()
    return person.track


class _Sweeper:
    def __init__(self, keyframer: Keyframer, stops: Sequence[int]) -> None:
        """`stops` are the frames on which everyone has a keyframe."""
        self._keyframer, self._footage, self._settings = keyframer, keyframer.footage, keyframer.settings
        frames = self._footage.frames
        self._stops = {*stops, frames[0], frames[-1]}
        self._grid = sorted({*spaced(frames, self._settings.every), *stops})

    def forwards(
        self, detections: Sequence[Detection] = (), give_up: Callable[[TrackState], bool] = lambda _: False
    ) -> None:
        """Follow everyone to the end of the batch, and take up whoever is detected on the way."""
        for frame in self._grid:
            people = [one for one in self._keyframer.people if frame in self._stops or not self._is_calm(one, frame)]
            searches = [search for one in people if (search := self._onward(one, frame, 1))]
            self._keyframer.draw(frame, searches, [found for found in detections if found.frame == frame])
            self._keyframer.people = [one for one in self._keyframer.people if not give_up(one)]

    def backwards(self, keep: int | None = None) -> None:
        """Look for people before they were found, and again where they were hard to draw. `keep` is left alone."""
        for frame in reversed(self._grid):
            people = [one for one in self._keyframer.people if frame != keep and self._is_unsure(one, frame)]
            self._keyframer.draw(frame, [search for one in people if (search := self._onward(one, frame, -1))])

    def refine(self) -> None:
        """Add keyframes between any two that disagree on what lies halfway, and at entrances and exits."""
        settled: set[tuple[TrackState, int, int]] = set()
        while True:
            wanted: dict[int, list[Search]] = defaultdict(list)
            for person in self._keyframer.people:
                for start, stop in pairwise(sorted(person.observations)):
                    if (person, start, stop) not in settled and (asked := self._between(person, start, stop)):
                        wanted[asked[0]].append(asked[1])
                    settled.add((person, start, stop))
            if not wanted:
                return
            for frame, searches in wanted.items():
                self._keyframer.draw(frame, searches)

    def _is_calm(self, person: TrackState, frame: int) -> bool:
        """Tell whether a person can go without a keyframe here: their last was a step ago, and just as flow foresaw."""
        last = next(iter(person.behind(frame, 1)), None)
        is_recent = last is not None and 1 < self._settings.every >= frame - last.frame
        return is_recent and self._foreseen(last) > _CALM

    def _is_unsure(self, person: TrackState, frame: int) -> bool:
        if one := person.observations.get(frame):
            return one.quality < _SURE or one.prior is None
        return frame in person.observations or not person.behind(frame, 1) or frame > max(person.observations)

    def _onward(self, person: TrackState, frame: int, step: int) -> Search | None:
        """Plan a search from the keyframes on one side. With none near enough, there is no search."""
        recent = person.behind(frame, step)
        if not recent or (gap := abs(frame - (last := recent[0]).frame)) > max(_PATIENCE, 2 * self._settings.every):
            return None
        shift = _velocity(recent) * (frame - last.frame)
        is_hidden = any((other - last.frame) * (frame - other) > 0 for other in person.observations)
        if is_hidden:
            body, prior = last.body.moved(*shift).grown(0.01 * gap * last.body.height), None
        else:
            shift = self._travel(last, frame, shift)
            body, prior = last.body.moved(*shift), self._carried(last, frame, shift)
        return self._search(person, body, prior, recent[: self._settings.memories])

    def _between(self, person: TrackState, start: int, stop: int) -> tuple[int, Search] | None:
        """Plan a search between two keyframes, if flow cannot be trusted to fill the gap."""
        ends = [one for one in (person.observations[start], person.observations[stop]) if one]
        if stop - start == 1 and len(ends) == 1:
            # A sliver that was missed from afar is found from the next frame.
            frame = start + stop - ends[0].frame
            search = self._onward(person, frame, frame - ends[0].frame)
            return (frame, search) if search else None
        if stop - start == 1 or not ends or (len(ends) == 2 and self._foreseen(ends[1]) > _CALM):
            return None
        search, masks = self._from_ends(person, ends, middle := (start + stop) // 2)
        is_agreed = len(masks) == 2 and self._agreement(*masks) >= self._settings.agreement
        return (middle, search) if search and not is_agreed else None

    def _from_ends(
        self, person: TrackState, ends: Sequence[Observation], frame: int
    ) -> tuple[Search | None, list[Patch]]:
        """Plan a search from the keyframes on each side, and carry their masks to the frame."""
        ends = sorted(ends, key=lambda one: abs(one.frame - frame))
        shifts = [self._travel(end, frame, _velocity(ends) * (frame - end.frame)) for end in ends]
        masks = [mask for end, shift in zip(ends, shifts, strict=True) if (mask := self._carried(end, frame, shift))]
        body = Box.hull(end.body.moved(*shift) for end, shift in zip(ends, shifts, strict=True))
        return self._search(person, body, next(iter(masks), None), ends), masks

    def _search(
        self, person: TrackState, body: Box, prior: Patch | None, recent: Sequence[Observation]
    ) -> Search | None:
        body = Box.hull([body, prior.extent]) if prior and prior.area else body
        shown = body & self._footage.box
        return Search(person, body, prior, recent) if min(shown.width, shown.height) >= _SMALLEST_WINDOW else None

    def _foreseen(self, observation: Observation | None) -> float:
        """Tell how well flow foresaw a keyframe."""
        return self._agreement(observation.prior, observation.mask) if observation and observation.prior else 0

    def _agreement(self, first: Patch, second: Patch) -> float:
        """Measure IoU, with an allowance for the outline of a small figure, of which one pixel is a large part."""
        shared, slack = first.shared(second), _SLACK * self._footage.box.area
        return min((shared + slack) / (first.area + second.area - shared + 1), 1) if shared else 0

    def _travel(self, known: Observation, frame: int, guess: np.ndarray) -> np.ndarray:
        return travel(known.mask, self._footage.greys[known.frame], self._footage.greys[frame], guess)

    def _carried(self, known: Observation, frame: int, shift: np.ndarray) -> Patch | None:
        """Carry a keyframe's mask to another frame, where the person has moved by about `shift`."""
        greys, box = self._footage.greys, known.mask.box.moved(*shift) & self._footage.box
        return carry(known.mask, sources(greys[frame], greys[known.frame], box, -shift)) if box.area else None


def _velocity(keyframes: Sequence[Observation]) -> np.ndarray:
    """Measure a person's pace in pixels a frame, over the first few of some keyframes."""
    first, last = keyframes[0], keyframes[:4][-1]
    return (last.body.centre - first.body.centre) / ((last.frame - first.frame) or 1)
