"""Small pictures to make footage of, and the way back from a file to its frames."""

import json
import shutil
from functools import cache
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from stereoroto.core.backends.exemplar.making import make_exemplar
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.media.plates import read_plates
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline.probing import probe
from tests.helpers.forms import write_movie

TESTS = Path(__file__).parents[1]
TWINS = TESTS / "clips" / "twins"
EYES = ("left", "right")
SHARED = TESTS.parent.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the sample files are not in ../shared")


def pictures(movie, count=None):
    """Decode a movie's pictures, or its first `count`, as uint8 RGB and without the product's readers."""
    with av.open(str(movie)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in islice(container.decode(video=0), count)]


@cache
def twins(size=(320, 180), count=4, step=4):
    """Read small copies of the twins' left pictures, and of their right."""
    eyes = (pictures(TWINS / f"{eye}.mp4", count * step)[::step] for eye in EYES)
    return tuple([cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in eye] for eye in eyes)


def twins_truth(frame, size=(320, 180)):
    """Read the left eye's true labels of one frame at a small size, and each person's keypoints in them."""
    clip = Clip(TWINS)
    labels = clip.picture("labels_left", frame)
    zoom = np.array([size[0] / labels.shape[1], size[1] / labels.shape[0], 1])
    poses = {person: row["keypoints"] * zoom for (at, person), row in clip.people.items() if at == frame}
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT), poses


def twins_excerpt(folder, frames):
    """Write a clip folder of some of the twins' frames, numbered from 0, with their truth."""
    for path in (path for path in TWINS.glob("*/*.png") if int(path.stem) in frames):
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.parent.name / f"{frames.index(int(path.stem)):06}.png")
    rows = (row for row in Clip(TWINS).people.values() if row["frame"] in frames)
    (folder / "people.json").write_text(json.dumps([row | {"frame": frames.index(row["frame"])} for row in rows]))
    for eye in EYES:
        write_movie(folder / f"{eye}.mp4", pictures(TWINS / f"{eye}.mp4", frames.stop)[frames.start :])
    return Clip(folder)


def twins_exemplar(folder, size=(320, 180)):
    """Write an exemplar of the nearer twin on the first frame, and give its path."""
    exemplar = make_exemplar(twins(size, 1)[0][0], twins_truth(0, size)[1][1])
    (path := folder / "exemplar.json").write_text(exemplar.model_dump_json())
    return path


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
