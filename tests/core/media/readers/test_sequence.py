import struct
import unicodedata
import zlib
from fractions import Fraction

import cv2
import numpy as np
import OpenEXR
import OpenImageIO as oiio
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.plates import read_or_report, read_plates
from tests.helpers.forms import cineon, exr_channels, linear, window, write_dpx, write_exr, write_sequence, write_still
from tests.helpers.scenes import distance, film_of, number_of, numbered, numbers_of, pictures_of, twins

WRITERS = {
    "png": write_still,
    "jpg": write_still,
    "tif": write_still,
    "dpx": lambda path, picture: write_dpx(path, picture / 255, transfer=6),
    "exr": lambda path, picture: write_exr(path, exr_channels(linear(picture))),
}


@pytest.mark.parametrize(
    ("name", "typed", "first"),
    [
        ("plate.{:04}.png", "", 1001),
        ("plate.{:04}.png", "plate.%04d.png", 1001),
        ("plate.{:04}.png", "plate.####.png", 0),
        ("plate.{:04}.png", "plate.1002.png", 1001),
        ("plate.{:04}.png", "plate.[1001-1003].png", 1001),
        ("plate.{:04}.png", "plate.$F4.png", 9999),
        ("Plate.{:04}.PNG", "plate.####.png", 1),
        ("plate.{}.png", "plate.%d.png", 9),
        ("plate.{}.png", "", 99),
        ("{:07}.png", "", 86_400),
        ("sh010_v002 [final] {:04}.png", "", 1001),
        ("sh010.{:04}.v002.png", "", 1001),
        ("sh010.{:04}_16bit.png", "", 1001),
        ("sh010.{:04}_4k.png", "", 1001),
        ("sh010.{:04}_4k.png", "sh010.1002_4k.png", 1001),
        ("sh010.{:04}.cam2.png", "", 1001),
        ("sh010.{:04}.cam2.png", "sh010.1001.cam2.png", 1001),
        ("sh010.{:04}.cam2.png", "sh010.####.cam2.png", 1001),
        ("a.{:04}.png", "", -6),
        ("a.{:04}.png", "", -1),
        ("a.{:04}.png", "a.-001.png", -1),
        ("a_{:04}.png", "a_%04d.png", -2),
        ("a{:04}.png", "a####.png", -1),
        ("a.{}.png", "a.[-10--8].png", -10),
        ("a.{:04}.png", "a.-1-1#.png", -1),
        ("a.{:04}.png", "a.1001-1003@@@@.png", 1001),
        ("a-{:04}.png", "", 1001),
        ("a-{:04}.png", "a-####.png", -1),
        ("take #2.{:04}.png", "take #2.####.png", 1001),
        ("素材 {:04}.png", "素材 ####.png", 1001),
        (unicodedata.normalize("NFD", "été.{:04}.png"), "été.####.png", 1001),
    ],
)
def test_a_sequence_is_found_however_it_is_spelt(tmp_path, name, typed, first):
    folder = tmp_path / "reel [1] 100%"
    write_sequence(folder, numbered(3), name, first=first)
    for stray in ("Thumbs.db", "notes.txt", "poster.jpg", "slate_01.png", "._" + name.format(first)):
        (folder / stray).write_text("not a frame")
    film = film_of(folder / typed)
    assert numbers_of(film) == [0, 1, 2]
    assert [film.number(index) for index in range(3)] == [first, first + 1, first + 2]


def test_frames_may_differ_in_case(tmp_path):
    write_sequence(tmp_path, numbered(3))
    (tmp_path / "plate.1002.png").rename(tmp_path / "PLATE.1002.PNG")
    assert numbers_of(film_of(tmp_path)) == [0, 1, 2]


def test_a_sequence_of_links_is_read(tmp_path):
    write_sequence(tmp_path / "scan", numbered(3), first=7)
    for place in range(3):
        (tmp_path / f"cut.{1001 + place}.png").symlink_to(tmp_path / "scan" / f"plate.{9 - place:04}.png")
    assert numbers_of(film_of(tmp_path)) == [2, 1, 0]


@pytest.mark.parametrize("typed", ["", "plate.####.png", "plate.1001.png"])
def test_missing_frames_are_named(tmp_path, typed):
    write_sequence(tmp_path, numbered(8))
    for number in (1003, 1005, 1006):
        (tmp_path / f"plate.{number}.png").unlink()
    with pytest.raises(InputError, match="missing frames 1003, 1005-1006"):
        film_of(tmp_path / typed)


def test_two_sequences_in_a_folder_are_not_guessed_between(tmp_path):
    write_sequence(tmp_path, numbered(2), "plate_v1.{:04}.png")
    write_sequence(tmp_path, numbered(2, first=9), "plate_v2.{:04}.png")
    with pytest.raises(InputError, match=r"2 sequences.*plate_v1.####.png, plate_v2.####.png"):
        film_of(tmp_path)
    assert numbers_of(film_of(tmp_path / "plate_v2.1001.png")) == [9, 10]


@pytest.mark.parametrize("name", ["sh00{}.{{}}.png", "sh010.{{:04}}.cam{}.png", "0{}_frame{{:04}}.png"])
def test_the_number_of_a_shot_or_camera_is_not_the_frames(tmp_path, name):
    for other in range(3):
        write_sequence(tmp_path, numbered(2, first=10 * other), name.format(other), first=1)
    assert numbers_of(film_of(tmp_path / name.format(1).format(2))) == [10, 11]


def test_a_frame_that_is_there_twice_is_refused(tmp_path):
    write_sequence(tmp_path, numbered(2))
    write_sequence(tmp_path, numbered(1), "plate.{:05}.png")
    with pytest.raises(InputError, match="frame 1001 twice"):
        film_of(tmp_path)


def test_one_picture_is_a_film_of_one_frame(tmp_path):
    write_still(tmp_path / "still.png", next(numbered(1, first=3)))
    assert numbers_of(film_of(tmp_path / "still.png")) == numbers_of(film_of(tmp_path)) == [3]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.6])
@pytest.mark.parametrize("frame", [0, 1])
def test_a_damaged_frame_is_named_and_the_rest_are_read(tmp_path, suffix, kept, frame):
    write_sequence(tmp_path, numbered(3), "plate.{:04}." + suffix, write=WRITERS[suffix])
    path = tmp_path / f"plate.{1001 + frame}.{suffix}"
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    read = list(read_or_report(film_of(tmp_path), range(3)))
    assert f"Frame {1001 + frame} of {path}" in str(read.pop(frame))
    assert [number_of(plates[0]) for plates in read] == [1 - frame, 2]


@pytest.mark.parametrize("frame", [0, 1])
def test_a_frame_of_another_size_is_damaged(tmp_path, frame):
    write_sequence(tmp_path, numbered(3))
    write_still(tmp_path / f"plate.{1001 + frame}.png", np.zeros((32, 32, 3), np.uint8))
    read = read_or_report(film_of(tmp_path), range(3))
    assert [isinstance(plates, tuple) for plates in read] == [place != frame for place in range(3)]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 4])
def test_grey_and_alpha_pictures_come_as_rgb(tmp_path, suffix, channels):
    write_still(tmp_path / f"a.{suffix}", np.full((32, 32, channels), 90 * 257, np.uint16))
    np.testing.assert_allclose(pictures_of(film_of(tmp_path))[0], np.full((32, 32, 3), 90), atol=1)


def test_a_png_with_a_colour_profile_is_read(tmp_path):
    path = tmp_path / "a.png"
    write_still(path, next(numbered(1, first=6)))
    chunk = b"iCCP" + b"Photoshop ICC profile\0\0" + zlib.compress(bytes(200))
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(path.read_bytes()[:33] + framed + path.read_bytes()[33:])
    assert numbers_of(film_of(path)) == [6]


def test_a_floating_point_tiff_is_linear(tmp_path):
    write_still(tmp_path / "a.tif", np.full((32, 32, 3), (0.18, 0, 0), np.float32))
    assert pictures_of(film_of(tmp_path))[0][0, 0].tolist() == [118, 0, 0]


def test_a_small_data_window_lies_in_its_place_on_black(tmp_path):
    windows = {"displayWindow": window(-8, -4, 64, 48), "dataWindow": window(2, 6, 20, 10)}
    write_exr(tmp_path / "a.exr", exr_channels(np.full((10, 20, 3), 0.18)), **windows)
    expected = np.zeros((48, 64, 3))
    expected[10:20, 10:30] = 118
    np.testing.assert_array_equal(pictures_of(film_of(tmp_path))[0], expected)


def test_an_exr_header_gives_rate_timecode_and_pixel_aspect(tmp_path):
    time = OpenEXR.TimeCode()
    time.hours, time.minutes, time.frame, time.dropFrame = 10, 1, 2, True
    header = {"timeCode": time, "framesPerSecond": Fraction(30000, 1001), "pixelAspectRatio": 2.0}
    write_exr(tmp_path / "a.1001.exr", exr_channels(np.ones((32, 32, 3))), **header)
    film = film_of(tmp_path)
    assert (film.rate, film.timecode(0), film.working_size) == (Fraction(30000, 1001), "10:01:00;02", (64, 32))


def test_timecode_survives_a_damaged_first_frame(tmp_path):
    for frame in range(3):
        time = OpenEXR.TimeCode()
        time.hours, time.frame = 10, 5 + frame
        write_exr(tmp_path / f"a.{1001 + frame}.exr", exr_channels(np.ones((32, 32, 3))), timeCode=time)
    (tmp_path / "a.1001.exr").write_bytes(b"")
    assert film_of(tmp_path).timecode(0) == "10:00:00:05"


def test_an_exr_without_colour_is_refused(tmp_path):
    write_exr(tmp_path / "depth.exr", {"Z": np.ones((32, 32), np.float32)})
    with pytest.raises(InputError, match="no picture"):
        film_of(tmp_path)


def test_a_dpx_that_was_scanned_upwards_is_stood_upright(tmp_path):
    write_dpx(tmp_path / "a.dpx", next(numbered(1, first=77))[::-1] / 255, transfer=6, orientation=2)
    assert numbers_of(film_of(tmp_path)) == [77]


def test_a_dpx_with_a_vague_header_is_told_by_its_levels(tmp_path):
    ramp = np.tile(np.arange(256)[:, None], (32, 1, 3))
    write_dpx(tmp_path / "log.dpx", cineon(linear(ramp)), transfer=0)
    write_dpx(tmp_path / "video.dpx", ramp / 255, transfer=0)
    found = [film_of(tmp_path / name).reels[0].colourspace for name in ("log.dpx", "video.dpx")]
    assert found == ["cineon", "display"]


def write_with_oiio(path, pixels, kind, *, names=None, tile=0, **attributes):
    spec = oiio.ImageSpec(*pixels.shape[1::-1], pixels.shape[2], kind)
    spec.channelnames, spec.tile_width, spec.tile_height = names or spec.channelnames, tile, tile
    for name, value in attributes.items():
        spec.attribute(name, value)
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec) and output.write_image(np.ascontiguousarray(pixels)) and output.close()


@pytest.mark.parametrize(
    ("suffix", "kind", "channels", "form"),
    [
        ("tif", "uint16", 3, {"planarconfig": "separate"}),
        ("tif", "uint8", 4, {"planarconfig": "separate", "tile": 64}),
        ("tif", "half", 3, {"tiff:half": 1}),
        ("tif", "float", 4, {"planarconfig": "separate"}),
        ("tif", "double", 3, {}),
        ("tif", "uint16", 7, {}),
        ("tif", "uint16", 3, {"oiio:BitsPerSample": 12}),
        ("tif", "uint16", 2, {}),
        ("dpx", "uint16", 1, {"oiio:BitsPerSample": 10, "dpx:Packing": "Packed"}),
        ("dpx", "uint16", 3, {"oiio:BitsPerSample": 12, "oiio:Endian": "little"}),
        ("dpx", "uint16", 4, {"oiio:BitsPerSample": 10}),
        ("dpx", "uint8", 3, {}),
        ("dpx", "float", 3, {}),
        ("exr", "float", 9, {"tile": 32}),
        ("exr", "half", 1, {}),
        ("exr", "half", 3, {"compression": "dwaa"}),
        ("jp2", "uint16", 3, {}),
    ],
)
def test_every_layout_of_a_still_gives_the_same_picture(tmp_path, suffix, kind, channels, form):
    picture = twins()[0][0][:, :317] // 5 * 4  # An odd width, and below the roll-off of highlights.
    picture = picture if channels > 2 else picture[..., [1, 1, 1]]
    values = picture / np.float32(255) if kind.startswith("uint") else linear(picture)
    pixels = np.dstack([values[..., : 3 if channels > 2 else 1], np.ones((*values.shape[:2], 6))])[..., :channels]
    write_with_oiio(tmp_path / f"a.{suffix}", pixels.astype(np.float32), kind, **form)
    assert distance(pictures_of(film_of(tmp_path))[0], picture) < 1


@pytest.mark.parametrize("code", range(1, 9))
def test_a_turned_still_is_stood_upright(tmp_path, code):
    write_with_oiio(path := tmp_path / "a.tif", next(numbered(1, first=77)), "uint8", Orientation=code)
    expected = oiio.ImageBufAlgo.reorient(oiio.ImageBuf(str(path))).get_pixels("uint8")
    np.testing.assert_array_equal(pictures_of(film_of(path))[0], expected)


def test_colour_under_a_clear_alpha_is_kept(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.full((32, 32, 4), (90, 90, 90, 0), np.uint8))
    assert (pictures_of(film_of(tmp_path))[0] == 90).all()


def flat(level, prefix=""):
    return exr_channels(np.full((32, 32, 3), level), prefix)


@pytest.mark.parametrize("names", [("Beauty.R", "Beauty.G", "Beauty.B"), ("plate.red", "plate.green", "plate.blue")])
def test_the_only_colour_layer_is_the_picture(tmp_path, names):
    others = {f"N.{axis}": np.ones((32, 32), np.float32) for axis in "XYZ"}
    write_exr(tmp_path / "a.exr", dict(zip(names, flat(0.18).values(), strict=True)) | others)
    assert (pictures_of(film_of(tmp_path))[0] == 118).all()


@pytest.mark.parametrize("in_parts", [False, True])
def test_one_of_several_layers_must_be_named(tmp_path, in_parts):
    if in_parts:
        parts = [OpenEXR.Part({}, flat(level), name) for name, level in (("denoised", 0.18), ("grain", 0))]
        OpenEXR.File(parts).write(str(tmp_path / "a.exr"))
    else:
        write_exr(tmp_path / "a.exr", flat(0.18, "denoised.") | flat(0, "grain."))
    for layer in (None, "beauty"):
        with pytest.raises(InputError, match="--layer and one of denoised, grain"):
            film_of(tmp_path, layer=layer)
    films = [film_of(tmp_path, layer=layer) for layer in ("Denoised", "grain")]
    assert [pictures_of(film)[0].max() for film in films] == [118, 0] and films[0].reading != films[1].reading


def test_a_layer_has_its_own_two_views(tmp_path):
    channels = flat(1) | flat(1, "right.") | flat(0.18, "clean.left.") | flat(0, "clean.right.")
    write_exr(tmp_path / "a.exr", channels, multiView=["left", "right"])
    (plates,) = read_plates(film_of(tmp_path, layer="clean", swap_eyes=False), range(1))
    assert [picture.max() for picture in plates] == [118, 0]


def test_a_range_with_a_step_is_refused(tmp_path):
    write_sequence(tmp_path, numbered(3))
    with pytest.raises(InputError, match="leaves frames out"):
        film_of(tmp_path / "plate.1001-1003x2#.png")
