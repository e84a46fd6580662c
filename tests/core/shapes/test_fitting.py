"""Splines on outlines whose motion is known, and the sharing out of a matte."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.parts import PARTS, PartMap
from stereoroto.core.shapes.crossings import crossing_sides
from stereoroto.core.shapes.splines import Pieces
from stereoroto.core.shapes.tracing import trace_parts
from tests.helpers.shapes import drawn, filled
from tests.helpers.stores import iou

SIZE, FRAMES = (240, 200), 16
ANGLES = np.linspace(0, 2 * np.pi, 200, endpoint=False)
BEAN = (50 + 12 * np.cos(2 * ANGLES) + 6 * np.sin(3 * ANGLES)) * np.exp(1j * ANGLES)


def fitted(outlines, tolerance=1.0, directions=None):
    """Give the shapes of a thing with these outlines, and its masks."""
    pieces, masks = Pieces(), [filled([np.column_stack([one.real, one.imag])], SIZE) for one in outlines]
    for frame, mask in enumerate(masks):
        box, nobody = Box.around(mask), np.zeros(mask.shape, np.uint8)
        whole = PartMap(box, np.zeros((1, 1), np.uint8))
        pieces.add(frame, 0, trace_parts(Patch(box, np.uint8(255) * mask[box.slices]), nobody, whole, 1))
    return [left for left, _ in pieces.shapes(directions or {}, np.full(len(PARTS), np.nan), tolerance, 1)], masks


def test_rigid_motion_is_all_in_the_transform_and_points_keep_their_places():
    turns, offsets = np.exp((0.08j + 0.01) * np.arange(FRAMES)), 100 + 100j + 2.5 * np.arange(FRAMES)
    directions = {frame: np.full(len(PARTS), turn / abs(turn)) for frame, turn in enumerate(turns)}
    (shape,), masks = fitted(offsets[:, None] + turns[:, None] * BEAN, directions=directions)
    assert len(shape.keys) <= 2 and shape.outline(FRAMES) is None
    assert min(iou(drawn([shape], frame, SIZE), mask) for frame, mask in enumerate(masks)) > 0.97
    on_body = np.array([(shape.placed(at)[:, 1] - offsets[at]) / turns[at] for at in range(FRAMES)])
    assert np.abs(on_body - on_body[0]).max() < 1.5


def test_a_change_of_shape_is_keyed_where_it_turns_unless_the_tolerance_allows_it():
    swell = 1 - np.abs(np.arange(FRAMES) - 6) / 9
    outlines = 120 + 100j + BEAN + 12 * swell[:, None] * np.cos(4 * ANGLES) * np.exp(1j * ANGLES)
    assert [fitted(outlines, tolerance)[0][0].keys for tolerance in (1, 20)] == [[0, 6, 15], [0, 15]]


@pytest.mark.parametrize("seed", range(6))
def test_no_shape_crosses_itself_however_ragged_the_outline(seed):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(FRAMES, len(ANGLES))), (1, 3), mode="wrap")
    radii = (45 + 28 * noise / noise.std()).clip(2, 95)
    shapes, _ = fitted(120 + 100j + radii * np.exp(1j * ANGLES))
    assert shapes and all(shape.points.shape[1] <= 24 for shape in shapes)
    assert not any(crossing_sides((one.outline(at) @ [1, 1j])[None]).any() for one in shapes for at in one.frames)


def test_a_bow_tie_crosses_and_a_square_does_not():
    assert crossing_sides(np.array([[0, 1 + 1j, 1, 1j], [0, 1, 1 + 1j, 1j]])).tolist() == [[1, 0, 1, 0], [0] * 4]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 30), st.integers(1, 30), st.floats(1, 5), st.integers(0, 2**16))
def test_parts_sum_exactly_to_the_person(width, height, zoom, seed):
    rng, box = np.random.default_rng(seed), Box(7, 3, 7 + round(zoom * width), 3 + round(zoom * height))
    alpha = rng.integers(256, size=(box.height, box.width), dtype=np.uint8)
    parts = PartMap(box, rng.integers(len(PARTS), size=(height, width), dtype=np.uint8)).divide(alpha)
    assert np.array_equal(sum(part.over(box, 0).astype(int) for _, part in parts), alpha)
