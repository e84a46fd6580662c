"""Small pictures to make footage of, and the way back from a file to its frames."""

from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from stereoroto.core.media.plates import read_plates
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline.probing import probe

TESTS = Path(__file__).parents[1]
SHARED = TESTS.parent.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the sample footage is not in ../shared")


@cache
def twins(size=(320, 180), count=4, step=4):
    """The left pictures and the right."""
    eyes = []
    for eye in ("left", "right"):
        with av.open(str(TESTS / "clips" / "twins" / f"{eye}.mp4")) as container:
            frames = zip(range(count * step), container.decode(video=0), strict=False)
            pictures = [frame.to_ndarray(format="rgb24") for index, frame in frames if index % step == 0]
        eyes.append([cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures])
    return tuple(eyes)


def numbered(count, first=0):
    """64×48 pictures that show their number in binary, over noise that moves so that a codec predicts it."""
    noise = np.random.default_rng(0).integers(60, 200, (40, 64, 3), np.uint8)
    for number in range(first, first + count):
        bits = (number >> np.arange(8) & 1).repeat(8).astype(np.uint8) * 200 + 30
        yield np.vstack([np.broadcast_to(bits[:, None], (8, 64, 3)), np.roll(noise, number, axis=1)])


def number_of(picture):
    return int((picture[3, 4::8, 1] > 128) @ 2 ** np.arange(8))


def film_of(left, right=None, **settings):
    return probe([(str(left), right and str(right))], MediaSettings(**settings))


def pictures_of(film, frames=None):
    """The left eye's."""
    return [plates[0] for plates in read_plates(film, frames or range(film.frame_count))]


def numbers_of(film, frames=None):
    return [number_of(picture) for picture in pictures_of(film, frames)]


def distance(one, other):
    return float(np.abs(one.astype(np.float32) - other).mean())
