from functools import cache

import cv2
import numpy as np
import pytest
from skimage import data

from stereoroto.core.media.editorial.shots import find_shots, measure_changes
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline.probing import probe
from tests.helpers.forms import write_movie, write_sequence
from tests.helpers.scenes import film_of

BLACK = np.zeros((96, 160, 3), np.uint8)


@cache
def scenery(name):
    return cv2.resize(getattr(data, name)(), (400, 240), interpolation=cv2.INTER_AREA)


def pan(name, count, start=0):
    return [scenery(name)[70:166, 40 + x : 200 + x] for x in range(start, start + count)]


def mixed(outgoing, incoming):
    weights = np.linspace(0, 1, len(outgoing) + 2)[1:-1]
    return [cv2.addWeighted(a, 1 - t, b, t, 0) for a, b, t in zip(outgoing, incoming, weights, strict=True)]


@pytest.fixture
def cuts(tmp_path):
    def cuts(pictures):
        film = film_of(write_movie(tmp_path / "a.mp4", pictures), packing="mono")
        return [shot.start for shot in find_shots(film, measure_changes(film, range(film.frame_count)))][1:]

    return cuts


def test_cuts_are_found_at_their_frame(cuts):
    assert cuts(pan("astronaut", 12) + pan("coffee", 9) + pan("chelsea", 12)) == [12, 21]


@pytest.mark.parametrize("before", [0, 10])
def test_one_frame_is_a_shot(cuts, before):
    assert cuts(pan("astronaut", before) + pan("coffee", 1) + pan("chelsea", 10)) == [*[10] * bool(before), before + 1]


def test_a_film_of_one_frame_or_of_black_is_one_shot(cuts):
    assert cuts(pan("coffee", 1)) == cuts([BLACK] * 10) == []


def test_black_between_cuts_is_a_shot(cuts):
    assert cuts(pan("astronaut", 14) + [BLACK] * 8 + pan("coffee", 14)) == [14, 22]


@pytest.mark.parametrize("lift", [[255], [140], [200, 120, 50], [255] * 4])
def test_a_flash_is_no_cut(cuts, lift):
    pictures = pan("astronaut", 24)
    for place, level in enumerate(lift, 10):
        pictures[place] = cv2.add(pictures[place], (level,) * 3)
    assert cuts(pictures) == []


@pytest.mark.parametrize("fastest", [40, 100])
def test_a_whip_pan_is_no_cut(cuts, fastest):
    wall = np.hstack([scenery(name)[70:166] for name in ("astronaut", "coffee", "chelsea")])
    speeds = np.r_[[1] * 10, np.rint(fastest * np.hanning(12)[1:-1]), [1] * 10].astype(int)
    places = zip(np.cumsum(speeds), speeds, strict=True)
    assert cuts([cv2.blur(wall, (max(speed // 2, 1), 1))[:, x : x + 160] for x, speed in places]) == []


@pytest.mark.parametrize("length", [4, 12, 24, 48])
def test_a_dissolve_is_one_boundary(cuts, length):
    outgoing, incoming = ([each for each in pan(name, 40) for _ in range(2)] for name in ("astronaut", "coffee"))
    pictures = outgoing[:20] + mixed(outgoing[20 : 20 + length], incoming[:length]) + incoming[length : length + 20]
    assert cuts(pictures) == [pytest.approx(20 + length / 2, abs=length / 4 + 1)]


@pytest.mark.parametrize(("length", "hold"), [(4, 0), (12, 0), (12, 1), (12, 10), (40, 4)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_fade_is_one_boundary(cuts, length, hold, level):
    flat = [BLACK + level]
    down, up = mixed(pan("astronaut", length, 16), flat * length), mixed(flat * length, pan("coffee", length))
    pictures = pan("astronaut", 16) + down + flat * hold + up + pan("coffee", 16, length)
    assert cuts(pictures) == [pytest.approx(16 + length + hold / 2, abs=2)]


WIPES = {
    "across": lambda y, x: x / 160,
    "down": lambda y, x: y / 96,
    "iris": lambda y, x: np.hypot(x - 80, y - 48) / 94,
    "clock": lambda y, x: np.arctan2(y - 48, x - 80) / (2 * np.pi) + 0.5,
}


@pytest.mark.parametrize("length", [6, 12, 30])
@pytest.mark.parametrize("wipe", WIPES)
def test_a_wipe_is_one_boundary(cuts, wipe, length):
    when, count = 16 + length * WIPES[wipe](*np.mgrid[:96, :160])[..., None], 32 + length
    outgoing, incoming = ([each for each in pan(name, 31) for _ in range(2)] for name in ("astronaut", "coffee"))
    pictures = [np.where(frame > when, incoming[frame], outgoing[frame]) for frame in range(count)]
    assert cuts(pictures) == [pytest.approx(16 + length / 2, abs=length / 4 + 1)]


@pytest.mark.parametrize("hold", [2, 3, 4, 6])
def test_held_frames_are_no_cuts_and_hide_none(cuts, hold):
    wall = np.hstack([scenery(name)[70:166] for name in ("astronaut", "chelsea")])
    steps = [wall[:, x : x + 160] for x in range(0, 8 * 28, 28)]
    assert cuts([picture for picture in steps for _ in range(hold)]) == []
    calm = pan("astronaut", 5) + pan("coffee", 5)
    assert cuts([picture for picture in calm for _ in range(hold)]) == [5 * hold]


def test_stills_that_follow_each_other_are_shots(cuts):
    assert cuts([pan(name, 1)[0] for name in ("astronaut", "coffee", "chelsea") * 2 for _ in range(12)]) == [
        12,
        24,
        36,
        48,
        60,
    ]


@pytest.mark.parametrize(("length", "hold"), [(8, 0), (16, 6), (16, 32), (40, 4)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_fade_under_a_watermark_and_a_burn_in_is_one_boundary(cuts, length, hold, level):
    flat = [BLACK + level]
    down, up = mixed(pan("astronaut", length, 16), flat * length), mixed(flat * length, pan("coffee", length))
    pictures = pan("astronaut", 16) + down + flat * hold + up + pan("coffee", 16, length)
    marked = [
        cv2.putText(one.copy(), f"STUDIO COPY {n:04}", (8, 88), 0, 0.4, (150,) * 3) for n, one in enumerate(pictures)
    ]
    assert cuts(marked) == [pytest.approx(16 + length + hold / 2, abs=3)]


def test_a_cut_between_two_figures_in_the_dark_is_found(cuts):
    def lit(name, x):
        return [np.pad(one[30:70, 60:100], ((28, 28), (x, 120 - x), (0, 0))) for one in pan(name, 12)]

    assert cuts(pan("chelsea", 12) + lit("astronaut", 10) + lit("coffee", 100)) == [12, 24]


def test_a_film_that_fades_in_and_out_is_one_shot(cuts):
    flat = [BLACK] * 10
    pictures = flat + mixed(flat, pan("coffee", 10)) + pan("coffee", 15, 10) + mixed(pan("coffee", 10, 25), flat) + flat
    assert cuts(pictures) == []


def test_changes_do_not_depend_on_how_the_work_is_split(tmp_path):
    film = film_of(write_movie(tmp_path / "a.mp4", pan("astronaut", 115) + pan("coffee", 20)))
    parts = [measure_changes(film, frames) for frames in (range(110), range(110, 115), range(115, 135))]
    np.testing.assert_array_equal(np.concatenate(parts), measure_changes(film, range(135)))


def test_a_reel_starts_a_shot_and_a_damaged_frame_does_not(tmp_path):
    reels = [(write_sequence(tmp_path / str(start), pan("coffee", 8, start)), None) for start in (0, 8)]
    for name in ("0/plate.1001.png", "0/plate.1005.png"):
        (tmp_path / name).write_bytes(b"")
    film = probe(reels, MediaSettings())
    shots = find_shots(film, measure_changes(film, range(16)))
    assert [(shot.name, shot.start, shot.stop) for shot in shots] == [("sh0010", 0, 8), ("sh0020", 8, 16)]
