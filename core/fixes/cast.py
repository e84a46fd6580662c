"""A shot's people, under the edits made so far.

An edit is kept as a function and applied to a batch as that is loaded, so only a batch or two is ever in memory.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from stereoroto.core.fixes import masks
from stereoroto.core.fixes.kinds import Glimpse, Who
from stereoroto.core.fixes.masks import Greys
from stereoroto.core.people.tracks import Keyframe, Track, seen

_SAME, _VERY_SAME = 0.5, 0.98
"""IoUs between a glimpse and a mask: enough to be one person, and so much that nobody else need be tried."""

People = dict[int, Track]
Edit = Callable[[People, range, Greys], People]
"""From one batch's people, the frames that their tracks may cover, and those frames' pictures, to those who differ."""


class Cast:
    def __init__(
        self,
        batches: Sequence[range],
        size: tuple[int, int],
        load: Callable[[range], People],
        greys: Callable[[range], Mapping[int, np.ndarray]],
    ) -> None:
        """`load` and `greys` read a batch, with the first frame of the next. `size` is the working size."""
        self.batches, self.size, self._load = batches, size, load
        self._greys = lru_cache(maxsize=2)(greys)
        self._edits: list[Edit] = []
        self._latest: tuple[range, int, People] | None = None

    def batch_of(self, frame: int) -> range:
        return next(batch for batch in self.batches if frame in batch)

    def edit(self, edit: Edit) -> None:
        self._edits.append(edit)

    def people(self, batch: range) -> People:
        frames = range(batch.start, min(batch.stop + 1, self.batches[-1].stop))
        if self._latest and self._latest[0] == batch:
            _, done, people = self._latest
        else:
            done, people = 0, {person: masks.closed(track, frames) for person, track in self._load(batch).items()}
        for edit in self._edits[done:]:
            people = people | edit(people, frames, partial(self._greys, batch))
        self._latest = batch, len(self._edits), people
        return {person: track for person, track in sorted(people.items()) if seen(track)}

    def at(self, person: int, frame: int, *, side: range | None = None) -> Keyframe | None:
        """The person on any frame. With a `side`, they are carried from a keyframe on that side if there is one."""
        batch = self.batch_of(frame)
        keys = masks.witnesses(self.people(batch).get(person, {}), frame)
        preferred = {other: key for other, key in keys.items() if side and other in side}
        return masks.carried(preferred or keys, frame, partial(self._greys, batch))

    def everyone_at(self, frame: int) -> dict[int, Keyframe]:
        return {person: key for person in self.people(self.batch_of(frame)) if (key := self.at(person, frame))}

    def find(self, who: Who) -> int | None:
        return next((person for glimpse in who if (person := self._match(glimpse))), None)

    def find_all(self, who: Who) -> list[int]:
        """For someone who may now be several tracks: each that is them on most of the glimpses in which it is seen."""
        votes = Counter[int]()
        for glimpse in self._in_shot(who):
            match = self._match(glimpse)
            for person, track in self.people(self.batch_of(glimpse.frame)).items():
                if masks.witnesses(track, glimpse.frame):
                    votes[person] += 1 if person == match else -1
        return [person for person, count in votes.items() if count > 0]

    def _in_shot(self, who: Who) -> list[Glimpse]:
        """A new cut list may have given some of a person's frames to another shot."""
        return [glimpse for glimpse in who if self.batches[0].start <= glimpse.frame < self.batches[-1].stop]

    def _match(self, glimpse: Glimpse) -> int | None:
        if not self._in_shot((glimpse,)):
            return None
        mask = glimpse.mask(self.size)
        for person, track in self.people(self.batch_of(glimpse.frame)).items():
            if (key := track.get(glimpse.frame)) and key.mask.iou(mask) > _VERY_SAME:
                return person
        overlaps = {person: key.mask.iou(mask) for person, key in self.everyone_at(glimpse.frame).items()}
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        return best if best is not None and overlaps[best] > _SAME else None
