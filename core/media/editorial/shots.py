"""Finding the shots of a film that has no cut list."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
import scipy

from stereoroto.core.base.errors import DamagedFrameError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.film import Film, Reel
from stereoroto.core.media.plates import read_or_report

FIND, KEPT = "find", "kept"
"""In place of a cut list: the shots are found in the pictures, or are those that the store has."""

# The columns of `measure_changes`.
CONTRAST, BACKDROP, JUMP, FLASH, BLEND, BLEND_SPAN = range(CHANGES := 6)
CHANGES_VERSION = 2
"""Raise it with any change to `measure_changes`."""

_BLEND_SPANS = (4, 8, 16, 32, 64, 96)
_LONGEST_FLASH = 8
_BLANK = 2.0
"""The contrast, in grey levels, below which a frame shows nothing."""
_UNLIKE = 0.3
"""The `_difference` above which two frames show different things."""
_REPEAT, _LONGEST_HOLD = 0.002, 5
"""The `_difference` below which a frame repeats the one before, and the most repeats of one that is held."""


class Shot(Frozen):
    name: str
    start: int
    stop: int
    """Indices; `stop` is the first frame that is not in the shot."""

    @property
    def frames(self) -> range:
        return range(self.start, self.stop)


@dataclass(frozen=True)
class _Thumbnail:
    colours: np.ndarray
    detail: np.ndarray
    """Grey, less its local mean: what is left does not change with the lighting."""
    brightness: float
    contrast: float
    backdrop: float
    """The contrast without the fifth of the picture that stands out most, as a watermark or a burn-in does."""

    @classmethod
    def of(cls, picture: np.ndarray) -> _Thumbnail:
        skip = max(min(picture.shape[:2]) // 256, 1)
        small = cv2.resize(picture[::skip, ::skip], (96, 64), interpolation=cv2.INTER_AREA).astype(np.float32)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        detail = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 5)
        colours = cv2.resize(small, (24, 16), interpolation=cv2.INTER_AREA).ravel()
        nearest = np.argpartition(np.abs(grey - np.median(grey)), kept := grey.size * 4 // 5, axis=None)[:kept]
        return cls(colours, detail, float(grey.mean()), float(grey.std()), float(grey.take(nearest).std()))


def measure_changes(film: Film, frames: range) -> np.ndarray:
    """Measure how each frame differs from those before it: float32, a row a frame.

    Enough earlier frames are read that a row does not depend on where the range begins. A damaged frame counts as a
    repeat of the one before, and is left for its own shot to report.
    """
    rows = np.zeros((len(frames), CHANGES), np.float32)
    if not frames:
        return rows
    recent: deque[_Thumbnail] = deque(maxlen=max(_BLEND_SPANS) + 1)
    read = range(max(frames.start - max(_BLEND_SPANS) - _LONGEST_FLASH, film.reel_of(frames.start).start), frames.stop)
    for index, plates in zip(read, read_or_report(film, read, eyes=["left"]), strict=True):
        if index == film.reel_of(index).start:
            recent.clear()
        if not isinstance(plates, DamagedFrameError):
            recent.append(_Thumbnail.of(plates[0][film.active.slices]))
        elif recent:
            recent.append(recent[-1])
        if recent and index >= frames.start:
            jump = _difference(recent[-2], recent[-1]) if len(recent) > 1 else 0
            rows[index - frames.start] = (
                recent[-1].contrast,
                recent[-1].backdrop,
                jump,
                _flash_length(recent),
                *_blend(recent),
            )
    return rows


def find_shots(film: Film, changes: np.ndarray) -> list[Shot]:
    """Divide a film into shots, given its `measure_changes`.

    They are named in tens, as an editor would: sh0010, sh0020.
    """
    if len(changes) != film.frame_count:
        raise ValueError(f"{len(changes)} rows of changes were given for {film.frame_count} frames")
    starts = [
        reel.start + start
        for reel in film.reels
        for start in sorted({0, *_boundaries(changes[reel.start : reel.stop], _waits(film, reel))})
    ]
    digits = max(len(str(10 * len(starts))), 4)
    return [
        Shot(name=f"sh{10 * place:0{digits}}", start=start, stop=stop)
        for place, (start, stop) in enumerate(pairwise([*starts, film.frame_count]), 1)
    ]


def _waits(film: Film, reel: Reel) -> np.ndarray:
    """Measure how long after the one before each frame of a reel is shown, in frames at the usual rate."""
    times = film.times(range(reel.start, reel.stop))
    return np.diff(np.array(times, float), prepend=0) * float(film.rate) if times else np.ones(reel.frame_count)


def _difference(one: _Thumbnail, other: _Thumbnail) -> float:
    """Rate two pictures from 0, if each block of one is found somewhere near in the other, to 1."""
    blank = one.contrast < _BLANK, other.contrast < _BLANK
    if any(blank):
        return float(not all(blank))
    in_place = 1 - float(cv2.matchTemplate(one.detail, other.detail, cv2.TM_CCOEFF_NORMED)[0, 0])
    if in_place < 0.1:
        return max(in_place, 0)
    return min(in_place, (_unmatched(one.detail, other.detail) + _unmatched(other.detail, one.detail)) / 2)


def _unmatched(one: np.ndarray, other: np.ndarray, *, side: int = 32, reach: int = 12) -> float:
    padded = cv2.copyMakeBorder(other, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    misses, weights = [], []
    for y in range(0, one.shape[0], side):
        for x in range(0, one.shape[1], side):
            block, around = one[y : y + side, x : x + side], padded[y : y + side + 2 * reach, x : x + side + 2 * reach]
            misses.append(1 - cv2.matchTemplate(around, block, cv2.TM_CCOEFF_NORMED).max())
            # An empty sky matches nothing, and means nothing.
            weights.append(min(block.std(), 5) + 1e-3)
    return float(np.average(misses, weights=weights))


def _flash_length(recent: deque[_Thumbnail], *, rise: float = 15) -> int:
    """Count the frames before the last that were a flash: brighter than a scene that is the same before and after."""
    now, dimmest = recent[-1], np.inf
    for length in range(1, min(_LONGEST_FLASH, len(recent) - 2) + 1):
        before, dimmest = recent[-2 - length], min(dimmest, recent[-1 - length].brightness)
        if dimmest < now.brightness + rise:
            break
        if dimmest > before.brightness + rise and (_same_palette(before, now) or _difference(before, now) < _UNLIKE):
            return length
    return 0


def _same_palette(one: _Thumbnail, other: _Thumbnail) -> bool:
    """Tell whether two pictures have the same colours, wherever those have moved to."""
    first, second = (np.sort(each.colours.reshape(-1, 3), axis=0) for each in (one, other))
    return bool(np.abs(first - second).mean() < 6)


def _blend(recent: deque[_Thumbnail]) -> tuple[float, int]:
    """Rate from 0 to 1 how well an earlier frame is half way from another to the last, and give their distance.

    In a dissolve it is an even mix of them, and in a wipe it is the one in some places and the other in the rest.
    """
    best, now = (0.0, 0), recent[-1]
    for span in _BLEND_SPANS:
        if span >= len(recent):
            break
        before, middle = recent[-1 - span], recent[-1 - span // 2]
        change = float(np.linalg.norm(now.colours - before.colours))
        if min(before.contrast, now.contrast) < _BLANK or change < 10 * now.colours.size**0.5:
            continue
        mixed = float(np.linalg.norm(middle.colours - (before.colours + now.colours) / 2))
        wiped = _wipe_fit([recent[place] for place in range(-1 - span, 0, span // 8)]) if span >= 8 else 0
        fit = max(1 - 2 * mixed / change, wiped)
        if fit > max(best[0], 0.3) and _difference(before, now) > _UNLIKE + 0.1:
            best = fit, span
    return best


def _wipe_fit(pictures: Sequence[_Thumbnail]) -> float:
    """Measure the share of places in some pictures that change just once, if most do, and one after another."""
    steps = (np.diff([one.colours for one in pictures], axis=0) ** 2).reshape(len(pictures) - 1, -1, 3).sum(axis=2)
    is_once = (steps[1:] + steps[:-1]).max(axis=0) > 0.85 * (steps.sum(axis=0) + 100)
    turns = np.bincount(steps.argmax(axis=0)[is_once], minlength=len(steps)) / max(is_once.sum(), 1)
    # A cut changes every place at once, and something that passes the lens changes each of them many times.
    is_gradual = turns.max() < 0.45 and 0.25 < turns[: len(turns) // 2].sum() < 0.75
    return float(is_once.mean()) if is_gradual and is_once.mean() > 0.5 else 0


def _boundaries(changes: np.ndarray, waits: np.ndarray) -> list[int]:
    """Find the frames of one reel at which a cut, a fade or a dissolve starts a shot."""
    jump = changes[:, JUMP].copy()
    contrast = _without_overlays(changes[:, CONTRAST], changes[:, BACKDROP])
    blank = (contrast < _BLANK) | _dips(contrast)
    for end in np.flatnonzero(changes[:, FLASH]).tolist():
        start = end - int(changes[end, FLASH])
        jump[start : end + 1], blank[start:end] = 0, False

    # A cut stands out from its neighbours, and a whip pan does not. One of them may be high: a shot of one frame.
    # Where each frame is held, as in animation or step printing, the neighbours are the next that differ.
    holds, around = scipy.ndimage.label(jump < _REPEAT)[0], np.zeros_like(jump)
    moving = (holds == 0) | (np.bincount(holds)[holds] > _LONGEST_HOLD)
    around[moving] = scipy.ndimage.rank_filter(jump[moving], -2, footprint=np.arange(7) != 3, mode="constant")
    # Across frames that were dropped, there is more motion to expect.
    around = np.maximum(around, np.minimum(around * waits, _UNLIKE))
    starts = (jump > _UNLIKE) & (jump > 1.5 * around + 0.05)
    taken = starts.copy()
    for start, stop, middle in _fades(contrast, blank):
        starts[start : stop + 1] = False
        taken[start - _ramp(contrast[:start][::-1]) : stop + _ramp(contrast[stop:]) + 1] = True
        if start > 0 and stop < len(changes):
            starts[middle] = True
    return [*np.flatnonzero(starts).tolist(), *_dissolves(changes, taken)]


def _without_overlays(contrast: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    """Take out of each fade the contrast of whatever stays on screen through it."""
    bare = contrast.copy()
    for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(backdrop < _BLANK / 2)[0]):
        sides = backdrop[: run.start][::-1], backdrop[run.stop :]
        before, after = ramps = [_ramp(side) for side in sides]
        # A dark scene is flat too, but nothing climbs steadily out of it to a full picture.
        if any(ramp > 1 and side[ramp] > max(4 * _BLANK, 2 * side[0]) for ramp, side in zip(ramps, sides, strict=True)):
            fade = slice(max(run.start - before - 1, 0), run.stop + after + 1)
            bare[fade] = contrast[fade] if contrast[run].min() < _BLANK else backdrop[fade]
    return bare


def _dissolves(changes: np.ndarray, taken: np.ndarray) -> Iterator[int]:
    """Yield the middle of each dissolve. Any stretch of one is a blend too, so the blends that overlap count as one."""
    blending, weights = np.zeros(len(changes), bool), np.zeros(len(changes))
    for end in np.flatnonzero(changes[:, BLEND]):
        quarter = int(changes[end, BLEND_SPAN]) // 4
        inner = slice(end - 3 * quarter, end - quarter + 1)
        if not taken[inner].any():
            blending[inner] = True
            weights[end - 2 * quarter] += changes[end, BLEND] ** 2
    for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(blending)[0]):
        yield round(np.average(np.arange(run.start, run.stop), weights=weights[run]))


def _dips(contrast: np.ndarray, *, reach: int = 12) -> np.ndarray:
    """Mark the dimmest frame of each fade out and in that turns round before it is quite blank."""
    behind, ahead = (
        scipy.ndimage.maximum_filter1d(contrast, reach + 1, origin=side * reach // 2, mode="nearest")
        for side in (1, -1)
    )
    lowest = contrast == scipy.ndimage.minimum_filter1d(contrast, 2 * reach + 1, mode="nearest")
    return lowest & (contrast < np.minimum(behind, ahead) / 4)


def _ramp(contrast: np.ndarray) -> int:
    """Count the frames for which the contrast keeps rising, from the dim end of a fade outwards."""
    rising = np.diff(contrast[: max(_BLEND_SPANS)]) > 0
    return int(np.argmin(np.append(rising, False)))


def _fades(contrast: np.ndarray, blank: np.ndarray, *, reach: int = 12) -> Iterator[tuple[int, int, int]]:
    """Yield the start, stop and boundary of each blank stretch that is faded into or out of.

    Between cuts, it is a shot.
    """
    for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(blank)[0]):
        sides = contrast[max(run.start - reach, 0) : run.start][::-1], contrast[run.stop : run.stop + reach]
        # On each side, the frames next to the blank that have less than half the contrast of those further off.
        before, after = (int(np.argmax(side >= side.max() / 2)) if len(side) else 0 for side in sides)
        gentle = [
            bool(dim) or (len(side) > 0 and side[0] < 2 * _BLANK)
            for dim, side in zip((before, after), sides, strict=True)
        ]
        if any(gentle):
            boundary = (run.start + run.stop) // 2 if all(gentle) else run.stop if gentle[0] else run.start
            yield run.start - before, run.stop + after, boundary
