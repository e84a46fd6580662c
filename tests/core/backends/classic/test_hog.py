import numpy as np
import pytest
from scipy.signal import correlate

from stereoroto.core.backends.classic.hog import LARGEST, FramePlanes, Grid, hog, responses

STEP = np.repeat([[0, 200]], 24, axis=1).repeat(48, axis=0).astype(np.float32)
WHOLE = Grid(np.zeros(2), 4, 12, 12)


@pytest.mark.parametrize(("turns", "direction"), [(0, 0), (2, 9)])
def test_an_edge_fills_its_own_direction_and_orientation_to_the_clip(turns, direction):
    cell = hog(np.ascontiguousarray(np.rot90(STEP, turns)))[4, 4]
    assert np.flatnonzero(cell[:27]).tolist() == [direction, 18]
    assert cell[direction] == pytest.approx(4 * 0.2 / 2)


def test_brightness_has_no_say_and_grain_has_little():
    rng = np.random.default_rng(0)
    picture = rng.uniform(0, 200, (40, 40)).astype(np.float32)
    assert hog(picture + 50) == pytest.approx(hog(picture), abs=0.02)
    assert hog(picture).max() <= LARGEST
    assert hog(picture / 100).mean() < 0.4 * hog(picture).mean()


def test_hogcomb_is_the_other_two_joined_and_sees_an_edge_that_only_depth_has():
    planes = FramePlanes(np.full((48, 48), 90, np.uint8), STEP / 40)
    grey, depth, both = (planes.describe(features, WHOLE) for features in ("hog", "hogdisp", "hogcomb"))
    assert not grey.any() and depth[6, 5, 0] > 0.3
    assert np.array_equal(both, np.dstack([grey[..., :-1], depth]))


@pytest.mark.parametrize("zoom", [2, 3, 5])
def test_cells_are_the_same_at_any_size_of_picture(zoom):
    larger = FramePlanes(STEP.repeat(zoom, axis=0).repeat(zoom, axis=1)).describe(
        "hog", Grid(np.zeros(2), 4 * zoom, 12, 12)
    )
    assert larger == pytest.approx(FramePlanes(STEP).describe("hog", WHOLE), abs=0.03)


def test_cells_beyond_the_picture_say_only_that():
    cells = FramePlanes(STEP).describe("hog", Grid(np.array([0, 40]), 4, 4, 12))
    assert (cells[:2, :, -1] == 0).all() and (cells[2:, :, -1] == LARGEST).all() and not cells[2:, :, :-1].any()


def test_responses_are_correlations():
    rng = np.random.default_rng(0)
    cells, filters = rng.normal(size=(9, 11, 5)), rng.normal(size=(4, 3, 2, 5))
    assert responses(cells, filters) == pytest.approx(
        np.array([correlate(cells, one, "valid")[..., 0] for one in filters])
    )
