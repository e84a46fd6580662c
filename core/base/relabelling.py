"""Who is who after an artist's swaps, splits, merges and drops. These change no pixel, only whose it is said to be."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.matte import Matte


class Relabel(Frozen):
    """From a frame on, some people have other ids. A new id of 0 drops them."""

    key: str
    """Of the fix that asked for it."""
    start: int
    ids: dict[int, int]


class Relabelling(Frozen):
    """The way from the ids of the tracks, which the stored mattes have, to those of the people."""

    steps: tuple[Relabel, ...] = ()

    def id_at(self, track: int, frame: int) -> int:
        for step in self.steps:
            track = step.ids.get(track, track) if frame >= step.start else track
        return track

    def ids_at(self, tracks: np.ndarray, frames: np.ndarray) -> np.ndarray:
        return np.array(list(map(self.id_at, tracks.tolist(), frames.tolist(), strict=True)), tracks.dtype)

    def stretches(self, person: int, tracks: Iterable[int], frames: range) -> Iterator[tuple[int, range]]:
        """Find which of some tracks make up a person, each with the frames on which it does."""
        starts = sorted({frames.start, frames.stop, *(step.start for step in self.steps if step.start in frames)})
        for track in tracks:
            own = [start < frames.stop and self.id_at(track, start) == person for start in starts]
            edges = [start for start, pair in zip(starts, pairwise([False, *own]), strict=True) if pair[0] != pair[1]]
            yield from ((track, range(*ends)) for ends in zip(edges[::2], edges[1::2], strict=True))

    def labels(self, labels: np.ndarray, frame: int) -> np.ndarray:
        """Relabel one frame's picture of ids."""
        moved = {one: self.id_at(one, frame) for step in self.steps if frame >= step.start for one in step.ids}
        if not moved:
            return labels
        table = np.arange(2**16, dtype=np.uint16)
        table[list(moved)] = list(moved.values())
        return table.take(labels)

    def matte(self, matte: Matte, frame: int) -> Matte:
        """Relabel one frame's mattes. A pixel whose two holders have become one is wholly theirs."""
        if (owner := self.labels(matte.owner, frame)) is matte.owner:
            return matte
        is_shared = (other := self.labels(matte.other, frame)) != owner
        return Matte(owner, other * is_shared, matte.share * is_shared)
