"""Finding scanned frames again in another scan: as the same bits, or as the same scene."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import scipy

from stereoroto.core.base.frames import spaced
from stereoroto.core.media.scanning import LOOK

_UNLIKE = 0.1
"""One less the correlation of two frames' detail, up to which they show one scene."""
_FAINTEST = 0.4
"""The deviation of detail, in levels, under which a frame is blank."""
_PROBES, _PIECES = 6, 4
"""How many of a shot's frames are looked for, and in how many pieces it may have been."""
_SLIGHT = 4.0
"""In levels: how much a new encoding may change a cell of the tiny picture."""


@dataclass(frozen=True)
class Overlap:
    """Where some of a shot's frames lie in another scan."""

    offset: int
    """The index there that the shot's first frame would have."""
    matched: np.ndarray
    """For each of the shot's frames, whether it is the same scene."""
    is_exact: bool
    """Whether all of them are the same bits."""
    distance: float
    """How unlike the matched frames are, on average."""


class Reference:
    """Frames to search among, as `scanning.FRAME`."""

    def __init__(self, frames: np.ndarray) -> None:
        self.frames = frames

    @cached_property
    def detail(self) -> np.ndarray:
        """Each look less its local mean, as a unit vector, which a grade hardly turns. A blank frame's is zero."""
        detail = self.frames["look"].astype(np.float32)
        detail -= scipy.ndimage.uniform_filter(detail, (1, 5, 5))
        detail = detail.reshape(len(detail), LOOK[0] * LOOK[1])
        lengths = np.sqrt(np.einsum("ij,ij->i", detail, detail))[:, None]
        detail *= (lengths > _FAINTEST * detail.shape[1] ** 0.5) / lengths.clip(1e-6)
        return detail

    def places_of(self, other: Reference, rows: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Yield some of another's rows, each with the few places here that may show it."""
        unfound = []
        for row in rows:
            same = np.flatnonzero(self.frames["hash"] == other.frames["hash"][row])[:3].tolist()
            yield from ((row, place) for place in same)
            unfound += [] if same else [row]
        for row, likeness in zip(unfound, other.detail[unfound] @ self.detail.T if unfound else (), strict=True):
            alike = np.flatnonzero(likeness > 1 - _UNLIKE)
            yield from ((row, place) for place in alike[np.argsort(-likeness[alike])[:3]].tolist())

    def overlaps(self, shot: Reference, hints: Sequence[int]) -> Iterator[Overlap]:
        """Find a shot's frames, piece by piece. Of offsets that fit as well as each other, the first hint is taken."""
        wanted = np.ones(len(shot.frames), bool)
        if same := [hint for hint in hints if self._is_same(shot, hint)]:
            yield Overlap(same[0], wanted, is_exact=True, distance=0)
            return
        for _ in range(_PIECES):
            rows = np.flatnonzero(wanted)
            probes = rows[spaced(range(len(rows)), -(-len(rows) // _PROBES))].tolist()
            offsets = dict.fromkeys([*hints, *(place - row for row, place in self.places_of(shot, probes))])
            found = [one for offset in offsets if (one := self._overlap(shot, offset, wanted))]
            if not found:
                return
            # In a quiet shot a wrong offset matches too, and perhaps on more frames, but less closely.
            most = max(one.matched.sum() for one in found)
            found = [one for one in found if one.matched.sum() >= most / 3]
            least = min(one.distance for one in found)
            yield (
                best := max(
                    (one for one in found if one.distance <= 1.1 * least),
                    key=lambda one: (one.is_exact, one.matched.sum()),
                )
            )
            if not (wanted := wanted & ~best.matched).any():
                return

    def _is_same(self, shot: Reference, offset: int) -> bool:
        return offset >= 0 and np.array_equal(
            self.frames["hash"][offset : offset + len(shot.frames)], shot.frames["hash"]
        )

    def _overlap(self, shot: Reference, offset: int, wanted: np.ndarray) -> Overlap | None:
        if self._is_same(shot, offset):
            return Overlap(offset, wanted, is_exact=True, distance=0)
        there = np.arange(len(wanted)) + offset
        rows = np.flatnonzero(wanted & (there >= 0) & (there < len(self.frames)))
        ours, theirs = self.detail[there[rows]], shot.detail[rows]
        distances = np.full(len(wanted), np.inf)
        distances[rows] = np.square(ours - theirs).sum(axis=1) / 2
        # Any two blank frames are alike, which says nothing.
        if not (telling := (distances[rows] < _UNLIKE) & theirs.any(axis=1)).any():
            return None
        return Overlap(offset, distances < _UNLIKE, is_exact=False, distance=float(np.median(distances[rows][telling])))


def is_unchanged_within(mask: np.ndarray, then: np.ndarray, now: np.ndarray) -> bool:
    """Tell whether two looks differ only by a grade, in and around a mask of the whole picture."""
    if not (cells := cv2.resize(mask.astype(np.float32), LOOK, interpolation=cv2.INTER_AREA) > 0).any():
        return True
    powers = np.vander(now.ravel() / 255, 4)
    misses = np.zeros(then.size)
    for _ in range(3):  # The tone curve is fitted where the picture is the same.
        weights = 1 / (1 + (misses / _SLIGHT) ** 2)
        misses = then.ravel() - powers @ np.linalg.lstsq(powers * weights[:, None], then.ravel() * weights)[0]
    usual = np.median(np.abs(misses))
    return bool(np.sqrt(np.square(misses[cells.ravel()]).mean()) < _SLIGHT + 3 * usual)
