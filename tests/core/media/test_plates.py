"""The contract of a reader, over every form."""

import cv2
import numpy as np
import pytest

from stereoroto.core.media.film import Film
from stereoroto.core.media.plates import read_plates, to_working
from stereoroto.core.pipeline.probing import probe
from tests.helpers.forms import FORMS, write_movie
from tests.helpers.scenes import distance, film_of, numbered, twins

SIZE = 320, 180
# Occlusions are too narrow to see at this size; test_probe.py has these forms at full size.
NEEDS_SWAP = {"swapped", "side-by-side-right-first", "over-under-right-first"}


@pytest.fixture(scope="module", params=FORMS)
def footage(request, tmp_path_factory):
    written = FORMS[request.param](tmp_path_factory.mktemp("form"), *twins(SIZE))
    settings = written.settings.model_copy(update={"swap_eyes": request.param in NEEDS_SWAP})
    film = probe([(written.left, written.right)], settings)
    return written, film, list(read_plates(film, range(film.frame_count)))


def test_each_frame_of_each_eye_is_the_one_that_was_written(footage):
    written, film, frames = footage
    originals = [picture for pair in zip(*twins(SIZE), strict=True) for picture in pair]
    pictures = [picture for plates in frames for picture in plates]
    assert len(pictures) == len(originals)
    for place, picture in enumerate(pictures):
        assert (picture.dtype, picture.shape) == (np.uint8, (*film.size[::-1], 3))
        restored = cv2.resize(picture[written.inner], SIZE)
        distances = [distance(restored, original) for original in originals]
        assert np.argmin(distances) == place
        assert distance(*(cv2.blur(each, (7, 7)) for each in (restored, originals[place]))) < 3


def test_frames_keep_their_numbers(footage):
    written, film, _ = footage
    assert [film.number(index) - written.first_number for index in range(film.frame_count)] == [0, 1, 2, 3]


def test_the_working_picture_has_the_shape_that_was_shot(footage):
    _, film, frames = footage
    assert to_working(film, frames[0][0]).shape[1::-1] == film.working_size
    assert film.working_size == pytest.approx(SIZE, abs=2)


def test_a_worker_reads_any_part_from_the_manifest_alone(footage):
    _, film, frames = footage
    again = Film.model_validate_json(film.model_dump_json())
    assert again == film
    read = [right for (right,) in read_plates(again, range(1, 4, 2), eyes=["right"])]
    np.testing.assert_array_equal(read, [frames[1][1], frames[3][1]])


def test_frames_and_eyes_that_are_not_there_are_not_read(tmp_path):
    film = film_of(write_movie(tmp_path / "a.mp4", numbered(3)))
    assert list(read_plates(film, range(0))) == []
    with pytest.raises(IndexError):
        next(read_plates(film, range(2, 4)))
    with pytest.raises(ValueError, match="no right eye"):
        next(read_plates(film, range(1), eyes=["right"]))
