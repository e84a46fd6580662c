"""Plain mattes, one for each person and one for all: PNG sequences, and ProRes 4444 movies."""

from contextlib import ExitStack

import av
import cv2
import numpy as np

from stereoroto.core.base.files import whole_file
from stereoroto.core.export.order import Clip
from stereoroto.core.media.writing import movie

_LEVELS = np.arange(256) / 255
_LUMA, _ALPHA = np.rint(64 + 876 * _LEVELS).astype(np.uint16), np.rint(1023 * _LEVELS).astype(np.uint16)
_PRORES = {"profile": "4444", "alpha_bits": "16", "qscale": "2", "vendor": "apl0"}


def write_png(clip: Clip) -> None:
    for frame in clip.frames:
        for eye in clip.order.eyes:
            for name, alpha in clip.alphas(frame, eye):
                with whole_file(clip.path(eye=eye, person=name, frame=frame)) as partial:
                    partial.write_bytes(cv2.imencode(".png", alpha)[1])


def write_prores(clip: Clip) -> None:
    """The matte is in the alpha, which ProRes keeps exactly, and in the picture, where Resolve looks for one."""
    film = clip.film
    for eye in clip.order.eyes:
        with ExitStack() as stack:
            movies = {
                name: stack.enter_context(
                    movie(
                        clip.path(eye=eye, person=name),
                        ("prores_ks", "yuva444p10le", _PRORES),
                        film.size,
                        film.rate,
                        pixel_aspect=film.pixel_aspect,
                        timecode=clip.timecode(clip.frames[0]),
                    )
                )
                for name in (*clip.names.values(), clip.together)
            }
            for frame in clip.frames:
                for name, alpha in clip.alphas(frame, eye):
                    movies[name](_keyed(alpha))


def _keyed(alpha: np.ndarray) -> av.VideoFrame:
    height, width = alpha.shape
    frame = av.VideoFrame(width, height, "yuva444p10le")
    for plane, values in zip(frame.planes, (_LUMA[alpha], 512, 512, _ALPHA[alpha]), strict=True):
        np.frombuffer(memoryview(plane), np.uint16).reshape(height, -1)[:, :width] = values
    return frame
