import numpy as np
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.colour import REC709, REC2020, gamut_matrix, to_display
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
        ("pq", 0.411),  # 36.5 nits, which is 18% of 203
        ("hlg", 0.436),
    ],
)
def test_a_grey_card_is_middle_grey(colourspace, grey):
    for picture in (np.full((1, 1, 3), grey, np.float32), np.full((1, 1, 3), 65_535 * grey, np.uint16)):
        np.testing.assert_allclose(to_display(picture, colourspace), 118, atol=1)


def test_the_matrix_is_that_of_bt_2087():
    np.testing.assert_allclose(gamut_matrix(REC709, REC2020)[0], [0.6274, 0.3293, 0.0433], atol=1e-4)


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


def test_a_csp_lut_is_applied(tmp_path):
    csp = ["CSPLUTV100", "3D", "", *["2", "0 1", "0 1"] * 3, "", "2 2 2", *SWAP_RED_AND_BLUE]
    assert through(tmp_path, "a.csp", csp) == pytest.approx([204, 102, 51], abs=1)


def test_a_3dl_of_any_size_and_depth_is_applied(tmp_path):
    for size, top in ((33, 4095), (17, 1023), (17, 65_535), (2, 4095)):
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
