"""Following what an artist has marked, away from its frame and from batch to batch."""

from collections.abc import Callable, Iterator
from functools import cached_property

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.fixes.edited_tracks import EditedTracks
from stereoroto.core.tracking.linking import Follow

FollowedFrame = tuple[int, Keyframe | None]


class Propagation:
    """A mask on one frame, followed forwards and backwards through its shot."""

    def __init__(
        self, edited: EditedTracks, footage: Callable[[range], Footage], follow: Follow, frame: int, mask: Patch
    ) -> None:
        self._edited, self._footage, self._follow, self._frame, self._mask = edited, footage, follow, frame, mask

    def both_ways(self) -> tuple[Iterator[FollowedFrame], Iterator[FollowedFrame]]:
        """Iterate over the keyframes after the frame, and over those before it, each nearest first.

        A batch is followed only once it is reached, so stopping early is cheap.
        """
        return self._away(1), self._away(-1)

    @cached_property
    def _first_track(self) -> Track:
        """The track within the batch of the marked frame."""
        return self._follow(self._footage(self._edited.batch_of(self._frame)), self._frame, self._mask)

    def _away(self, step: int) -> Iterator[FollowedFrame]:
        batches, reached = self._edited.batches, self._frame
        place, track = batches.index(self._edited.batch_of(reached)), self._first_track
        while True:
            yield from ((frame, track[frame]) for frame in sorted(track)[::step] if (frame - reached) * step > 0)
            reached = batches[place].stop if step > 0 else batches[place].start
            place += step
            if not (0 <= place < len(batches) and (key := track.get(reached))):
                return
            track = self._follow(self._footage(batches[place]), reached, key.mask)
