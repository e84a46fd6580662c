"""A shot's people, under the edits made so far.

An edit is kept as a function and applied to a batch as that is loaded, so only a batch or two is ever in memory.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from stereoroto.core.base.tracks import Keyframe, Track, seen
from stereoroto.core.fixes import masks
from stereoroto.core.fixes.kinds import MaskAnchor
from stereoroto.core.fixes.masks import Greys

_SAME, _VERY_SAME = 0.5, 0.98
"""IoUs between an anchor and a mask: enough to be one person, and so much that nobody else need be tried."""

People = dict[int, Track]
TrackEdit = Callable[[People, range, Greys], People]
"""Takes one batch's people, the frames that their tracks may cover and those frames' pictures, and returns the tracks
that it changes."""


class EditedTracks:
    def __init__(
        self,
        batches: Sequence[range],
        size: tuple[int, int],
        load: Callable[[range], People],
        greys: Callable[[range], Mapping[int, np.ndarray]],
    ) -> None:
        """Open a shot's tracks, with no edit yet.

        `load` and `greys` read a batch, with the first frame of the next. `size` is the working size.
        """
        self.batches, self.size, self._load = batches, size, load
        self._greys = lru_cache(maxsize=2)(greys)
        self._edits: list[TrackEdit] = []
        self._latest: tuple[range, int, People] | None = None

    def batch_of(self, frame: int) -> range:
        return next(batch for batch in self.batches if frame in batch)

    def edit(self, edit: TrackEdit) -> None:
        """Add an edit, to be applied after the earlier ones whenever a batch is read."""
        self._edits.append(edit)

    def people(self, batch: range) -> People:
        """Read the tracks of everyone who is seen in a batch, with all the edits applied."""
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
        """Find a person's mask on any frame, carrying it by flow from the nearest keyframe.

        With a `side`, a keyframe among those frames is preferred.
        """
        batch = self.batch_of(frame)
        keys = masks.nearest_keyframes(self.people(batch).get(person, {}), frame)
        preferred = {other: key for other, key in keys.items() if side and other in side}
        return masks.carried(preferred or keys, frame, partial(self._greys, batch))

    def everyone_at(self, frame: int) -> dict[int, Keyframe]:
        """Find the mask of everyone who is in view on a frame."""
        return {person: key for person in self.people(self.batch_of(frame)) if (key := self.at(person, frame))}

    def in_view(self, frame: int) -> list[int]:
        """List the tracks that are in view on a frame, without drawing them."""
        people = self.people(self.batch_of(frame))
        return [person for person, track in people.items() if masks.nearest_keyframes(track, frame)]

    def match(self, anchor: MaskAnchor) -> int | None:
        """Find the track that lies where an anchor does."""
        mask = anchor.mask(self.size)
        for person, track in self.people(self.batch_of(anchor.frame)).items():
            if (key := track.get(anchor.frame)) and key.mask.iou(mask) > _VERY_SAME:
                return person
        overlaps = {person: key.mask.iou(mask) for person, key in self.everyone_at(anchor.frame).items()}
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        return best if best is not None and overlaps[best] > _SAME else None
