"""Files that other programs wrote, and real footage."""

from functools import cache

import cv2
import numpy as np
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.cuts import read_cuts
from stereoroto.core.media.editorial.shots import find_shots, measure_changes
from stereoroto.core.media.packing import find_layout
from stereoroto.core.media.plates import read_plates, to_working
from stereoroto.core.stereo.handedness import find_handedness
from tests.helpers.scenes import SHARED, distance, film_of, needs_shared, pictures_of

pytestmark = needs_shared
FORMATS = SHARED / "formats"
CLIPS = sorted(f"{left.parent.parent.name}/{left.parent.name}" for left in SHARED.glob("re*/*/left*"))

# Eyes, size and frames.
PICTURES = {
    "openexr/Beachball_multipart.0001.exr": (2, (2048, 1556), 1),
    "openexr/Beachball_singlepart.0001.exr": (2, (2048, 1556), 2),
    "openexr/Beachball_singlepart.0002.exr": (2, (2048, 1556), 2),
    "openexr/DisplayWindow_t01.exr": (1, (400, 300), 1),
    "openexr/DisplayWindow_t02.exr": (1, (400, 300), 1),
    "openexr/DisplayWindow_t05.exr": (1, (340, 260), 1),
    "openexr/DisplayWindow_t07.exr": (1, (481, 371), 1),
    "openexr/DisplayWindow_t08.exr": (1, (501, 401), 1),
    "openexr/DisplayWindow_t15.exr": (1, (481, 371), 1),
    "openexr/MultiView_Fog.exr": (2, (1000, 672), 1),
    "dpx/dpx_nuke_10bits_rgb.dpx": (1, (512, 512), 1),
    "dpx/dpx_nuke_16bits_rgba.dpx": (1, (512, 512), 1),
    "stereo/stereo_spatial.mp4": (2, (160, 120), 10),
    "stereo/stereograph.left-right.jpg": (2, (1821, 1574), 1),
}
# The number of shots, and the lengths of the first few.
LISTS = {
    "25fps.edl": (4, [161, 200, 86, 49]),
    "avid_example.edl": (2, [31, 50]),
    "cdl.edl": (2, [31, 31]),
    "dissolve_test.edl": (2, [9, 11]),
    "dissolve_test_2.edl": (2, [5, 15]),
    "dissolve_test_3.edl": (3, [61, 30, 46]),
    "dissolve_test_4.edl": (6, [30, 51, 81, 84, 96, 135]),
    "enabled.otio": (2, [3, 3]),
    "gap_test.edl": (3, [24, 24, 24]),
    "no_spaces_test.edl": (9, [31, 50, 28, 115]),
    "nucoda_example.edl": (2, [31, 50]),
    "premiere_example.edl": (2, [31, 50]),
    "screening_example.edl": (9, [31, 50, 28, 115]),
    "speed_effects.edl": (547, [126, 22, 204, 47]),
    "speed_effects_small.edl": (5, [126, 17, 1, 18, 36]),
    "timecode_mismatch.edl": (20, [161, 200, 86, 47]),
    "transition_duration.edl": (4, [106, 74, 73, 155]),
    "wipe_test.edl": (2, [9, 11]),
}
REFUSED = {
    "dissolve_test_fail.edl": "no outgoing clip",
    "multi_audio.edl": "no picture events",
}


@cache
def sample(name):
    return film_of(FORMATS / name)


@cache
def clip(name):
    return film_of(*(next((SHARED / name).glob(f"{eye}*"), None) for eye in ("left", "right")), swap_eyes=False)


def test_no_file_is_left_out():
    files = {path for folder in ("openexr", "dpx", "stereo", "edl") for path in (FORMATS / folder).glob("*.*")}
    tested = {FORMATS / name for name in PICTURES} | {FORMATS / "edl" / name for name in LISTS | REFUSED}
    assert {path for path in files if path.suffix != ".md"} == tested


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_are_understood(name):
    film = sample(name)
    assert (len(film.eyes), film.size, film.frame_count) == PICTURES[name]
    assert not film.swapped


@pytest.mark.parametrize("name", ["multipart", "singlepart"])
def test_the_left_view_is_the_left_eye_though_the_right_is_the_default(name):
    (plates,) = read_plates(sample(f"openexr/Beachball_{name}.0001.exr"), range(1))
    # The left view's data window starts at x = 688, and the right one's at 654.
    left, right = (np.flatnonzero(picture.any(axis=(0, 2)))[0] for picture in plates)
    assert left - right == pytest.approx(34, abs=3)


def test_display_windows_crop_and_pad_the_same_data():
    whole, cropped, padded = (pictures_of(sample(f"openexr/DisplayWindow_t0{n}.exr"))[0] for n in (1, 5, 7))
    np.testing.assert_array_equal(cropped, whole[20:280, 30:370])
    np.testing.assert_array_equal(padded[40:340, 40:440], whole)


def test_both_depths_of_dpx_give_one_picture():
    ten, sixteen = (pictures_of(sample(name))[0] for name in PICTURES if name.startswith("dpx"))
    assert distance(ten, sixteen) < 1


def test_each_frame_of_mv_hevc_has_two_views_wherever_the_reading_starts():
    film = sample("stereo/stereo_spatial.mp4")
    frames = list(read_plates(film, range(10)))
    assert all(distance(*plates) > 10 for plates in frames)
    np.testing.assert_array_equal(list(read_plates(film, range(7, 10))), frames[7:])


@pytest.mark.parametrize("name", LISTS | REFUSED)
def test_lists_are_read_or_refused(manifest, name):
    film = manifest(200_000, 25 if name in ("25fps.edl", "timecode_mismatch.edl") else 24, has_timecode=True)
    if name in REFUSED:
        with pytest.raises(InputError, match=REFUSED[name]):
            read_cuts(FORMATS / "edl" / name, film)
        return
    shots = read_cuts(FORMATS / "edl" / name, film)
    lengths = [len(shot.frames) for shot in shots if not shot.name.startswith("unlisted")]
    assert (len(lengths), lengths[: len(LISTS[name][1])]) == LISTS[name]


@pytest.mark.parametrize("name", CLIPS)
def test_real_cuts_are_found_and_no_others(name):
    film = clip(name)
    shots = find_shots(film, measure_changes(film, range(film.frame_count)))
    assert [shot.start for shot in shots[1:]] == ([30, 76, 137, 187, 242] if name == "real/bikes" else [])


@pytest.mark.parametrize("name", CLIPS)
def test_eyes_and_packing_are_told_from_the_pictures(name):
    film = clip(name)
    assert len(film.eyes) == len([*(SHARED / name).glob("left*"), *(SHARED / name).glob("right*")])
    if len(film.eyes) == 1:
        return
    frames = read_plates(film, range(0, film.frame_count, 2 if name.startswith("real") else 24))
    pairs = [tuple(to_working(film, picture) for picture in plates) for plates in frames]
    assert find_handedness(pairs) == "right way round"
    assert find_handedness([pair[::-1] for pair in pairs]) == "swapped"
    greys = [[cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pair] for pair in pairs]
    assert find_layout([left for left, _ in greys]) == "mono"
    for layout, stack in (("side-by-side", np.hstack), ("over-under", np.vstack)):
        assert find_layout([stack(pair) for pair in greys]) == layout
