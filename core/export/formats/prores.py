"""ProRes 4444 movies: a matte for each person, and one for all."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

import av
import cv2
import numpy as np

from stereoroto.core.export.format import Format, NukeSetup, shot_by_shot
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.film import Eye
from stereoroto.core.media.writing import movie

_LEVELS = np.arange(256) / 255
_LUMA, _ALPHA = np.rint(64 + 876 * _LEVELS).astype(np.uint16), np.rint(1023 * _LEVELS).astype(np.uint16)
_QUICK = "prores_aw", "yuva444p10le", {"profile": "4", "vendor": "apl0"}
_ANY_WIDTH = "prores_ks", "yuva444p10le", {"profile": "4", "alpha_bits": "16", "vendor": "apl0"}
"""Profile 4 is 4444. The first encoder is five times as fast on a matte, but takes no odd width."""
_OPEN_PIXELS = 40_000_000
"""Of the movies that are open at once. An encoder holds 17 bytes for each, so a crowd is written a few at a time."""


def write_prores(excerpt: Excerpt) -> None:
    """Write each matte in the alpha, which ProRes keeps exactly, and in the picture, where Resolve looks for one."""
    names = [*excerpt.names.values(), excerpt.combined_name]
    together = max(_OPEN_PIXELS // math.prod(excerpt.film.size), 1)
    for eye in excerpt.eyes:
        for first in range(0, len(names), together):
            _write_movies(excerpt, eye, names[first : first + together])


def _write_movies(excerpt: Excerpt, eye: Eye, names: Sequence[str]) -> None:
    film, start = excerpt.film, excerpt.shot.index(excerpt.frames[0])
    with ExitStack() as stack:
        movies = {
            name: stack.enter_context(
                movie(
                    excerpt.path(eye=eye, person=name),
                    _ANY_WIDTH if film.size[0] % 2 else _QUICK,
                    film.size,
                    film.rate,
                    pixel_aspect=film.pixel_aspect,
                    timecode=excerpt.timecode(excerpt.frames[0]),
                    times=film.times(range(start, start + len(excerpt.frames))),
                )
            )
            for name in names
        }
        for frame in excerpt.frames:
            for name, alpha in excerpt.alphas(frame, eye, movies):
                movies[name](_keyed(alpha))


def _keyed(alpha: np.ndarray) -> av.VideoFrame:
    """Make a video frame that has a matte as both its brightness and its alpha."""
    height, width = alpha.shape
    frame = av.VideoFrame(width, height, "yuva444p10le")
    for plane, values in zip(frame.planes, (cv2.LUT(alpha, _LUMA), 512, 512, cv2.LUT(alpha, _ALPHA)), strict=True):
        np.frombuffer(memoryview(plane), np.uint16).reshape(height, -1)[:, :width] = values
    return frame


FORMAT = Format(
    template="{shot}/prores/{shot}_{person}_{eye}.mov",
    write=shot_by_shot(write_prores),
    nuke=NukeSetup(),
    continuous=True,
)
