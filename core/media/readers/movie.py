"""What is known of a movie file. FFmpeg is loaded only to read one."""

import base64
import zlib
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

import numpy as np

from stereoroto.core.media.readers.orientation import Orientation
from stereoroto.core.media.readers.source import Source, Views
from stereoroto.core.media.settings import Fields


class Movie(Source):
    kind: Literal["movie"] = "movie"
    timestamps: str
    """As `pack_timestamps` writes them."""
    orientation: Orientation
    fields: Fields
    variable_rate: bool
    tick: Fraction | None = None
    """The seconds in one step of the timestamps."""
    track: int = 0
    """Which of the streams of pictures is the film."""
    delay: int | None = None
    """If the timestamps only count packets, how many of those the decoder takes before it gives a frame."""
    lost: tuple[tuple[int, int], ...] = ()
    """As in `movie_index.Index`."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.location).stem

    def times(self, frames: range) -> list[Fraction] | None:
        """List when each of some frames is shown, in seconds after the first of them, or None if the rate is steady."""
        if not (self.variable_rate and self.tick):
            return None
        stamps = unpack_timestamps(self.timestamps)[frames.start : frames.stop]
        return [self.tick * since for since in (stamps - stamps[0]).tolist()]

    def read(self, frames: range, *, deep: bool) -> Iterator[Views | None]:
        from stereoroto.core.media.readers.movie_decoding import read_movie

        return read_movie(self, frames, deep=deep)


def pack_timestamps(stamps: np.ndarray) -> str:
    """Compress timestamps to text. Their intervals repeat, so those of a feature shrink to a few kilobytes."""
    return base64.b64encode(zlib.compress(np.diff(stamps, prepend=0).astype("<i8").tobytes())).decode()


@lru_cache(maxsize=8)
def unpack_timestamps(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum()
