"""Following what an artist has marked, away from its frame and from batch to batch."""

from collections.abc import Callable, Iterator
from functools import cached_property

from stereoroto.core.fixes.cast import Cast
from stereoroto.core.geometry import Patch
from stereoroto.core.people.following import Follower
from stereoroto.core.people.tracks import Keyframe, Track

Step = tuple[int, Keyframe | None]


class Trail:
    def __init__(self, cast: Cast, follower: Callable[[range], Follower], frame: int, mask: Patch) -> None:
        self._cast, self._follower, self._frame, self._mask = cast, follower, frame, mask

    def both_ways(self) -> tuple[Iterator[Step], Iterator[Step]]:
        """The keyframes after and before. A batch is followed only once it is reached, so stopping early is cheap."""
        return self._away(1), self._away(-1)

    @cached_property
    def _home(self) -> Track:
        return self._follow(self._cast.batch_of(self._frame), self._frame, self._mask)

    def _away(self, step: int) -> Iterator[Step]:
        batches, reached = self._cast.batches, self._frame
        place, track = batches.index(self._cast.batch_of(reached)), self._home
        while True:
            yield from ((frame, track[frame]) for frame in sorted(track)[::step] if (frame - reached) * step > 0)
            reached = batches[place].stop if step > 0 else batches[place].start
            place += step
            if not (0 <= place < len(batches) and (key := track.get(reached))):
                return
            track = self._follow(batches[place], reached, key.mask)

    def _follow(self, batch: range, frame: int, mask: Patch) -> Track:
        follower = self._follower(batch)
        pursuit = follower.follow(frame, follower.adopt(frame, mask))
        pursuit.refine()
        return pursuit.track
