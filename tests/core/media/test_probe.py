import re
import shutil
import wave
from fractions import Fraction
from pathlib import Path

import fsspec
import numpy as np
import pytest
from pydantic import ValidationError
from rich.console import Console

from stereoroto.core.base.errors import InputError
from stereoroto.core.media import limits
from stereoroto.core.media.plates import read_plates
from stereoroto.core.media.scanning import scan_frames
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline.probing import probe
from stereoroto.flows.probe import print_probe
from tests.helpers.forms import FORMS, PRORES, write_movie, write_sequence, write_still
from tests.helpers.scenes import distance, film_of, number_of, numbered, numbers_of, pictures_of, twins


def refusal(*paths, **settings):
    with pytest.raises(InputError) as caught:
        film_of(*paths, **settings)
    message = str(caught.value)
    assert message.endswith(".") and "\n" not in message and ". " not in message
    return message


@pytest.mark.parametrize("name", ["a.mov", "a.1001.exr", "nowhere/a.####.exr", "nowhere", "%V/a.mov"])
def test_what_is_not_there_is_refused(tmp_path, name):
    assert "does not exist" in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mov", "a.exr"])
def test_an_empty_file_is_refused(tmp_path, name):
    (tmp_path / name).touch()
    assert refusal(tmp_path / name) == f"{tmp_path / name} is empty."


def test_a_folder_without_frames_is_refused(tmp_path):
    assert "holds no EXR" in refusal(tmp_path)
    assert "No file matches" in refusal(tmp_path / "a.####.exr")


@pytest.mark.parametrize("name", ["a.mov", "a.txt", "a.mxf", "a.m3u8", "a.exr", "a.dpx", "a.jpg"])
@pytest.mark.parametrize(
    "content", [b"Call sheet\n" * 300, np.random.default_rng(0).bytes(9000)], ids=["text", "noise"]
)
def test_what_is_no_footage_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert re.search(f"{name}.*(not a movie|no picture)", refusal(tmp_path / name))


def test_sound_is_refused(tmp_path):
    with wave.open(str(tmp_path / "mix.wav"), "wb") as sound:
        sound.setparams((1, 2, 48_000, 0, "NONE", ""))
        sound.writeframes(bytes(9600))
    assert "not a movie" in refusal(tmp_path / "mix.wav")


@pytest.mark.parametrize(
    ("pictures", "form", "cause"),
    [
        (list(numbered(4)), {}, "length"),
        ([picture[:32] for picture in numbered(3)], {}, "size"),
        (list(numbered(3)), {"rate": 25}, "rate"),
        (list(numbered(3)), {"tags": {"timecode": "01:00:00:01"}}, "start timecode"),
        (list(numbered(3)), {"pixel_aspect": 2}, "pixel aspect"),
    ],
)
def test_eyes_that_differ_are_refused(tmp_path, pictures, form, cause):
    left = write_movie(tmp_path / "left.mov", numbered(3), tags={"timecode": "01:00:00:00"})
    assert f"eyes differ in {cause}" in refusal(left, write_movie(tmp_path / "right.mov", pictures, **form))


def test_sequences_that_are_out_of_step_are_refused(tmp_path):
    left, right = (write_sequence(tmp_path / str(first), numbered(3), first=first) for first in (1001, 1002))
    assert "first frame" in refusal(left, right)


def test_stereo_options_that_do_not_fit_are_refused(tmp_path):
    left, right = (write_movie(tmp_path / name, numbered(2)) for name in ("l.mp4", "r.mp4"))
    assert "--packing is for one picture" in refusal(left, right, packing="side-by-side")
    assert "is mono" in refusal(left, swap_eyes=True)


def test_limits_are_stated(tmp_path, monkeypatch):
    write_still(tmp_path / "wide.png", np.zeros((16, 20_001, 3), np.uint8))
    write_still(tmp_path / "tiny.png", np.zeros((8, 8, 3), np.uint8))
    assert "limit of 20,000 pixels" in refusal(tmp_path / "wide.png")
    assert "limit of 16 pixels" in refusal(tmp_path / "tiny.png")
    monkeypatch.setattr(limits, "MOST_FRAMES", 4)
    assert "limit of 4 frames" in refusal(write_movie(tmp_path / "a.mp4", numbered(5)))
    assert "limit of 4 frames" in refusal(write_sequence(tmp_path / "long", numbered(5)))


@pytest.mark.parametrize("form", ["swapped", "side-by-side-right-first", "over-under"])
def test_the_left_eye_is_told_from_the_pictures(tmp_path, form):
    left, right = twins((960, 540), count=2, step=12)
    written = FORMS[form](tmp_path, left, right)
    film = film_of(written.left, written.right)
    (picture,) = pictures_of(film, range(1))
    assert distance(picture, left[0]) < distance(picture, right[0])
    assert any("--no-swap-eyes" in note for note in film.notes) == (form != "over-under")


@pytest.mark.parametrize("swap", [False, True])
def test_the_user_has_the_last_word_on_the_eyes(tmp_path, swap):
    eyes = (write_movie(tmp_path / f"{first}.mp4", numbered(2, first=first)) for first in (0, 100))
    (plates,) = read_plates(film_of(*eyes, swap_eyes=swap), range(1))
    assert [number_of(picture) for picture in plates] == ([100, 0] if swap else [0, 100])


def test_a_mono_film_is_mono(tmp_path):
    assert film_of(write_movie(tmp_path / "a.mp4", twins()[0])).eyes == ("left",)


def test_a_packed_film_with_long_titles_does_not_pass_as_mono(tmp_path):
    black = np.zeros((180, 640, 3), np.uint8)
    pictures = [*[black] * 34, *map(np.hstack, zip(*twins(), strict=True)), *[black] * 46]
    assert film_of(write_movie(tmp_path / "a.mp4", pictures)).eyes == ("left", "right")


def test_a_picture_that_repeats_both_ways_is_mono_unless_it_is_said_to_be_packed(tmp_path):
    left, right = twins()
    quartered = write_movie(tmp_path / "a.mp4", [np.tile(np.hstack([left[0], right[0]]), (2, 1, 1))])
    assert film_of(quartered).eyes == ("left",)
    assert film_of(quartered, packing="over-under").size == (640, 180)
    assert film_of(quartered, packing="full-side-by-side").working_size == (320, 360)


def test_the_two_walls_of_a_corridor_are_not_two_eyes(tmp_path):
    lit = np.linspace(0.15, 1, 320)[:, None]
    wall = twins()[0][0]
    write_still(tmp_path / "a.png", np.hstack([wall * lit, wall * lit[::-1]]).astype(np.uint8))
    assert film_of(tmp_path).eyes == ("left",)


def test_bars_are_left_out_but_a_dark_scene_is_not(tmp_path):
    picture = twins()[0][0]
    barred = write_movie(tmp_path / "pillars.mp4", [np.pad(picture, ((0, 0), (40, 40), (0, 0)))])
    assert film_of(barred).active.slices == (slice(0, 180), slice(40, 360))
    assert film_of(barred, crop_bars=False).active.width == 400
    y, x = np.ogrid[-90:90, -160:160]
    write_still(tmp_path / "spot.png", picture * (x * x + y * y < 60**2)[..., None].astype(np.uint8))
    assert film_of(tmp_path / "spot.png").working_size == (320, 180)


def test_reels_are_one_film_with_their_own_timecodes(tmp_path):
    reels = [
        write_movie(tmp_path / f"r{hour}.mov", numbered(5, first=5 * hour), tags={"timecode": f"0{hour}:00:00:00"})
        for hour in (1, 2)
    ]
    film = probe([(reel, None) for reel in reels], MediaSettings())
    assert numbers_of(film, range(1, 10, 3)) == [6, 9, 12]
    assert [(film.number(index), film.timecode(index)) for index in (4, 5)] == [(4, "01:00:00:04"), (5, "02:00:00:00")]


@pytest.mark.parametrize(("second", "number"), [(2001, 2001), (1001, 1003)])
def test_reels_keep_their_numbers_unless_they_clash(tmp_path, second, number):
    firsts = {"a": 1001, "b": second}
    reels = [(write_sequence(tmp_path / name, numbered(2), first=first), None) for name, first in firsts.items()]
    film = probe(reels, MediaSettings())
    assert (film.number(2), film.index_of(number), film.index_of(1500)) == (number, 2, None)


def test_reels_that_differ_are_refused(tmp_path):
    mono = write_movie(tmp_path / "a.mp4", numbered(2))
    for other in [(mono, mono), (write_movie(tmp_path / "b.mp4", numbered(2), rate=25), None)]:
        with pytest.raises(InputError, match="reels differ"):
            probe([(mono, None), other], MediaSettings())


def hashes(film):
    return scan_frames(film, range(film.frame_count))["hash"].tolist()


def test_sources_may_be_urls(tmp_path):
    write_movie(tmp_path / "a.mov", numbered(3), **PRORES)
    write_sequence(tmp_path / "frames", numbered(3))
    fsspec.filesystem("memory").put(str(tmp_path), f"/{tmp_path.name}", recursive=True)
    for name in ("a.mov", "frames", "frames/plate.####.png"):
        film = film_of(f"memory://{tmp_path.name}/{name}")
        assert numbers_of(film, range(1, 3)) == [1, 2]
        assert hashes(film) == hashes(film_of(f"file://{tmp_path}/{name}"))


def test_a_url_that_cannot_be_used_is_refused():
    assert "cannot be opened" in refusal("nonesuch://bucket/a.mov")
    assert "hunter2" not in refusal("memory://me:hunter2@bucket/a.mov")


def test_a_frames_hash_follows_the_pictures_and_not_the_place(tmp_path):
    folder = Path(write_sequence(tmp_path / "a", numbered(3)))
    identity = hashes(film_of(folder))
    assert hashes(film_of(shutil.copytree(folder, tmp_path / "b"), first_frame=7)) == identity
    assert hashes(film_of(folder, colourspace="cineon")) != identity
    write_still(folder / "plate.1002.png", next(numbered(1, first=9)))
    assert hashes(film_of(folder)) != identity


def test_settings_say_what_metadata_does_not(tmp_path):
    path = write_movie(tmp_path / "a.mp4", numbered(2))
    film = film_of(path, rate=29.97, timecode="00:00:59;29", first_frame=1001, pixel_aspect=2, colourspace=" Cineon")
    assert (film.rate, film.timecode(1), film.number(1)) == (Fraction(30000, 1001), "00:01:00;02", 1002)
    assert (film.working_size, film.reels[0].colourspace) == ((128, 48), "cineon")
    assert "no timecode 01:00:00:24" in refusal(path, timecode="01:00:00:24")


@pytest.mark.parametrize("setting", [{"colorspace": "pq"}, {"packing": "sbs"}, {"rate": "fast"}, {"timecode": "1h"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValidationError, match=next(iter(setting))):
        MediaSettings(**setting)


def test_the_report_says_what_was_understood(tmp_path):
    written = FORMS["side-by-side-squeezed-tagged"](tmp_path, *twins())
    film = film_of(written.left, first_frame=1001, timecode="01:00:00:00", rate="23.976")
    console = Console(width=300)
    with console.capture() as report:
        (tmp_path / "cuts.csv").write_text("shot,first,artist\n[b]10,1002,Ann\n")
        print_probe(console, film, str(tmp_path / "cuts.csv"))
    for fact in (
        "stereo",
        "1001-1004",
        "(24000/1001)",
        "160×180, pixel aspect 2",
        "[b]10",
        "01:00:00:01 to",
        "column artist",
    ):
        assert fact in report.get()
    assert re.search(r"left eye +the right half of", report.get())
