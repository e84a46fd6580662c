"""What a frame is known by: a hash of its pixels, and a tiny picture that outlasts a new encoding or grade."""

import cv2
import numpy as np

from stereoroto.core.base.errors import DamagedFrameError, FootageChangedError
from stereoroto.core.media.film import Film
from stereoroto.core.media.plates import read_or_report
from stereoroto.core.media.stamps import frame_stamps, hash64

VERSION = 2
LOOK = 32, 18
"""The tiny picture's width and height."""
FRAME = np.dtype([("stamp", "<u8"), ("hash", "<u8"), ("look", "u1", LOOK[::-1])])


def scan_frames(film: Film, frames: range) -> np.ndarray:
    """Read some frames whole, in every eye, and give a `FRAME` for each.

    The hash is of the pictures that the stages see. So it minds how they are read, and not what their files are called
    or say in their headers. A damaged frame is like no other.
    """
    rows = np.zeros(len(frames), FRAME)
    rows["stamp"] = frame_stamps(film, frames)
    for row, plates in zip(rows, read_or_report(film, frames), strict=True):
        if isinstance(plates, DamagedFrameError):
            row["hash"] = row["stamp"]
        else:
            row["hash"] = hash64(repr([film.size, film.pixel_aspect, *(hash64(one.data) for one in plates)]).encode())
            row["look"] = cv2.resize(cv2.cvtColor(plates[0], cv2.COLOR_RGB2GRAY), LOOK, interpolation=cv2.INTER_AREA)
    check_unchanged(film, frames, rows["stamp"])
    return rows


def check_unchanged(film: Film, frames: range, stamps: np.ndarray) -> None:
    """Raise FootageChangedError unless the files of some frames still have these stamps."""
    if len(changed := np.flatnonzero(frame_stamps(film, frames) != stamps)):
        reel = film.reel_of(index := frames[changed[0]])
        files = " or ".join(source.file_of(index - reel.start) for source in reel.sources)
        raise FootageChangedError(f"{files} has changed or moved since a run last looked at it; run the film again.")
