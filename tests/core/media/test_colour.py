import numpy as np
import PyOpenColorIO as ocio
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.colour import STUDIO_CONFIG, choose_colour, to_display
from stereoroto.core.media.settings import MediaSettings
from tests.helpers.forms import write_still
from tests.helpers.scenes import film_of, pictures_of

SWAP_RED_AND_BLUE = [f"{blue} {green} {red}" for blue in (0, 1) for green in (0, 1) for red in (0, 1)]


@pytest.mark.parametrize(
    ("colourspace", "grey"),
    [
        ("linear", 0.18),
        ("acescg", 0.18),
        ("aces2065", 0.18),
        ("acescct", 0.4136),
        ("cineon", 468 / 1023),
        ("logc3", 400 / 1023),
        ("slog3", 420 / 1023),
        ("logc4", 0.2784),
        ("log3g10", 1 / 3),
        ("vlog", 433 / 1023),
        ("applelog", 0.4883),
        ("sRGB - Display", 0.4614),
        ("pq", 0.411),  # 36.5 nits, which is 18% of 203
        ("hlg", 0.436),
    ],
)
def test_a_grey_card_is_middle_grey(colourspace, grey):
    for picture in (np.full((1, 1, 3), grey, np.float32), np.full((1, 1, 3), 65_535 * grey, np.uint16)):
        np.testing.assert_allclose(to_display(picture, colourspace), 118, atol=1)


def test_a_wide_gamut_is_brought_to_rec_709():
    """By ITU-R BT.2087, this is half of Rec. 709's red."""
    red = np.array([[[0.6274, 0.0691, 0.0164]]], np.float32) / 2
    np.testing.assert_allclose(to_display(red, "Linear Rec.2020")[0, 0], [188, 0, 0], atol=1)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.float16, np.float32])
def test_every_space_of_the_studio_config_keeps_a_ramp_in_order(kind):
    ramp = np.linspace(0, 1 if np.dtype(kind).kind == "f" else np.iinfo(kind).max, 32).astype(kind)
    for name in ocio.Config.CreateFromFile(STUDIO_CONFIG).getColorSpaceNames():
        shown = to_display(ramp[None, :, None].repeat(3, axis=2), choose_colour(MediaSettings(colourspace=name))[0])
        assert (np.diff(shown[0, :, 1].astype(int)) >= 0).all() and np.ptp(shown) > 60, name


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" LogC4", "logc4"),
        ("V-Log", "vlog"),
        ("arri logc4", "logc4"),
        ("ACES - ACEScg", "acescg"),
        ("acescc", "ACEScc"),
    ],
)
def test_a_space_has_one_name_however_it_is_typed(typed, name):
    assert choose_colour(MediaSettings(colourspace=typed)) == (name, None)


def test_an_unknown_space_is_refused_with_the_near_ones():
    with pytest.raises(InputError, match="perhaps CanonLog2 CinemaGamut D55 or CanonLog3"):
        choose_colour(MediaSettings(colourspace="canon log"))


SHOW = """ocio_profile_version: 2
roles: {default: aces, ROLES}
displays: {monitor: [!<View> {name: plain, colorspace: aces}]}
search_path: .
colorspaces:
  - !<ColorSpace> {name: aces}
  - !<ColorSpace> {name: Plate, to_scene_reference: !<FileTransform> {src: gain.cube, interpolation: linear}}
  - !<ColorSpace> {name: linear, to_scene_reference: !<FileTransform> {src: gain.cube, interpolation: linear}}
"""


@pytest.fixture
def show(tmp_path):
    """A config in whose space `Plate` the code 0.2 is 0.18, and a picture of that."""
    write_still(tmp_path / "a.png", np.full((16, 16, 3), 51, np.uint8))
    (tmp_path / "gain.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n0.9 0.9 0.9\n")
    (config := tmp_path / "show.ocio").write_text(SHOW.replace("ROLES", "aces_interchange: aces"))
    return config


def shown(config, **settings):
    return pictures_of(film_of(config.with_name("a.png"), **settings))[0][0, 0, 1]


def test_a_shows_own_config_is_found_by_option_or_by_variable(show, monkeypatch):
    assert shown(show, colourspace="plate", ocio=str(show)) == shown(show, colourspace="linear", ocio=str(show)) == 118
    monkeypatch.setenv("OCIO", str(show))
    film = film_of(show.with_name("a.png"), colourspace="plate")
    assert shown(show, colourspace="linear") == 124, "a short name means the same whatever $OCIO is"
    monkeypatch.delenv("OCIO")
    assert pictures_of(film)[0][0, 0, 1] == 118, "a worker needs no $OCIO"


def test_a_config_that_is_tied_to_no_other_shows_its_own_view(show):
    show.write_text(SHOW.replace(", ROLES", ""))
    assert shown(show, colourspace="Plate", ocio=str(show)) == round(0.18 * 255)


def test_a_change_to_a_configs_lut_changes_the_footage(show):
    before = film_of(show.with_name("a.png"), colourspace="Plate", ocio=str(show))
    show.with_name("gain.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n0.5 0.5 0.5\n")
    assert film_of(show.with_name("a.png"), colourspace="Plate", ocio=str(show)).reading != before.reading


@pytest.mark.parametrize(("gone", "cause"), [("gain.cube", "Plate of .* cannot be used"), ("show.ocio", "not an Open")])
def test_a_broken_config_is_refused(show, gone, cause):
    show.with_name(gone).unlink()
    with pytest.raises(InputError, match=cause):
        shown(show, colourspace="Plate", ocio=str(show))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("colourspace", ["display", "linear", "acescg", "cineon"])
@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_nan_is_black_and_infinity_white(colourspace, kind):
    picture = np.array([[np.nan, -np.inf, -1, np.inf]], kind)[..., None].repeat(3, axis=2)
    assert to_display(picture, colourspace)[0, :, 0].tolist() == [0, 0, 0, 255]


def test_highlights_keep_their_order():
    shown = to_display(np.array([[[0.8, 1.2, 3]]], np.float32), "linear")[0, 0]
    assert shown[0] < shown[1] < shown[2] < 255


def through(tmp_path, name, lines):
    write_still(tmp_path / "a.png", np.full((16, 16, 3), (51, 102, 204), np.uint8))
    (tmp_path / name).write_text("\r\n".join(lines), "utf-8-sig")
    return pictures_of(film_of(tmp_path / "a.png", lut=str(tmp_path / name)))[0][0, 0].tolist()


def test_luts_are_applied(tmp_path):
    cube = ['TITLE "Show"', "# made on set", "LUT_3D_SIZE 2", "", *SWAP_RED_AND_BLUE]
    assert through(tmp_path, "Show LUT.CUBE", cube) == pytest.approx([204, 102, 51], abs=1)
    assert through(tmp_path, "curve.cube", ["LUT_1D_SIZE 2", "1 1 1", "0 0 0"]) == pytest.approx([204, 153, 51], abs=1)


def test_a_shaper_comes_before_its_cube(tmp_path):
    lines = ["LUT_1D_SIZE 2", "LUT_3D_SIZE 2", "1 1 1", "0 0 0", *SWAP_RED_AND_BLUE]
    assert through(tmp_path, "a.cube", lines) == pytest.approx([51, 153, 204], abs=1)


def test_a_csp_lut_is_applied(tmp_path):
    csp = ["CSPLUTV100", "3D", "", *["2", "0 1", "0 1"] * 3, "", "2 2 2", *SWAP_RED_AND_BLUE]
    assert through(tmp_path, "a.csp", csp) == pytest.approx([204, 102, 51], abs=1)


def test_a_3dl_of_any_size_and_depth_is_applied(tmp_path):
    for size, top in ((33, 4095), (17, 1023), (17, 65_535), (5, 4095)):
        steps = np.rint(np.linspace(0, top, size)).astype(int)
        mesh = " ".join(map(str, np.rint(np.linspace(0, 1023, size)).astype(int)))
        rows = [f"{blue} {green} {red}" for red in steps for green in steps for blue in steps]
        assert through(tmp_path, "a.3dl", [mesh, *rows]) == pytest.approx([204, 102, 51], abs=1)


def test_a_luts_input_range_is_kept(tmp_path):
    for domain in (["DOMAIN_MIN -1 -1 -1", "DOMAIN_MAX 1 1 1"], ["LUT_3D_INPUT_RANGE -1.0 1.0"]):
        shown = through(tmp_path, "a.cube", ["LUT_3D_SIZE 2", *domain, *SWAP_RED_AND_BLUE])
        assert shown == pytest.approx([229.5, 178.5, 153], abs=1)


@pytest.mark.parametrize("lines", [[], ["a grade"], ["LUT_3D_SIZE 2", *SWAP_RED_AND_BLUE[:5]]])
def test_a_broken_lut_is_refused(tmp_path, lines):
    with pytest.raises(InputError, match=r"a\.cube is not a"):
        through(tmp_path, "a.cube", lines)
