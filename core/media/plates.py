"""Reading a film's pictures."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from stereoroto.core.base.errors import DamagedFrameError
from stereoroto.core.media.colour import Lut, to_display
from stereoroto.core.media.film import Eye, Film, Reel
from stereoroto.core.media.readers.source import Layout

Plates = tuple[np.ndarray, ...]
"""One frame: a uint8 RGB display picture, (height, width, 3), for each eye that was asked for."""


def read_plates(film: Film, frames: range, *, eyes: Sequence[Eye] | None = None, raw: bool = False) -> Iterator[Plates]:
    """Yield the frames of these indices, at `film.size`. The range may have a step.

    If `raw`, they are not made for display, but keep the files' own values and precision.
    """
    for plates in read_or_report(film, frames, eyes=eyes, raw=raw):
        if isinstance(plates, DamagedFrameError):
            raise plates
        yield plates


def read_or_report(
    film: Film, frames: range, *, eyes: Sequence[Eye] | None = None, raw: bool = False
) -> Iterator[Plates | DamagedFrameError]:
    """Yield frames as `read_plates` does, but go on past a damaged one, and give the error in its place."""
    if frames and not (frames.step > 0 and frames[0] >= 0 and frames[-1] < film.frame_count):
        raise IndexError(f"{film.name} has {film.frame_count} frames, and cannot be read over {frames}")
    if not set(eyes or ()) <= set(film.eyes):
        raise ValueError(f"{film.name} has no right eye")
    for reel in film.reels:
        inside = frames[
            len(range(frames.start, reel.start, frames.step)) : len(range(frames.start, reel.stop, frames.step))
        ]
        if inside:
            within = range(inside.start - reel.start, inside.stop - reel.start, inside.step)
            yield from read_reel(reel, within, eyes or film.eyes, film.lut, raw=raw)


def read_reel(
    reel: Reel, frames: range, eyes: Sequence[Eye], lut: Lut | None, *, raw: bool = False
) -> Iterator[Plates | DamagedFrameError]:
    """Yield a reel's frames, counted from its start. A source is decoded once, and only if one of `eyes` needs it."""
    deep = raw or lut is not None or reel.colourspace != "display"
    places = [reel.place_of(eye) for eye in eyes]
    needed = sorted({place % len(reel.sources) for place in places})
    readers = [reel.sources[source].read(frames, deep=deep) for source in needed]
    for frame, *decoded in zip(frames, *readers, strict=True):
        views = dict(zip(needed, decoded, strict=True))
        damaged = [reel.sources[source].file_of(frame) for source in needed if views[source] is None]
        if damaged:
            yield DamagedFrameError(
                f"Frame {reel.first_number + frame} of {damaged[0]} is damaged, gone, or unlike the others in size."
            )
            continue
        pictures = []
        for place in places:
            found = views[place % len(reel.sources)]
            picture = np.ascontiguousarray(unpack(found[place % len(found)], reel.layout, place))
            pictures.append(picture if raw else to_display(picture, reel.colourspace, lut))
        yield tuple(pictures)


def unpack(picture: np.ndarray, layout: Layout, place: int) -> np.ndarray:
    """Cut the first or second half out of a packed picture."""
    height, width = picture.shape[:2]
    if layout == "side-by-side":
        return picture[:, width - width // 2 :] if place else picture[:, : width // 2]
    if layout == "over-under":
        return picture[height - height // 2 :] if place else picture[: height // 2]
    return picture


def to_working(film: Film, picture: np.ndarray) -> np.ndarray:
    """Crop a full-size picture to its active part, and scale that to the working size."""
    active = picture[film.active.slices]
    width, height = film.working_size
    if active.shape[:2] == (height, width):
        return np.ascontiguousarray(active)
    # Undoing a squeeze may shrink one axis and stretch the other, and area averaging is only good for shrinking.
    shrunk = min(width, active.shape[1]), min(height, active.shape[0])
    working = cv2.resize(active, shrunk, interpolation=cv2.INTER_AREA)
    return working if shrunk == (width, height) else cv2.resize(working, (width, height), interpolation=cv2.INTER_CUBIC)
