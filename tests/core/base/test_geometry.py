import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stereoroto.core.base.geometry import Box, Patch, regions

boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(0, 12)] * 4)


def pixels(box):
    return {(x, y) for x in range(box.left, box.right) for y in range(box.top, box.bottom)}


@settings(derandomize=True, deadline=None)
@given(boxes, boxes)
def test_boxes_meet_as_their_pixels_do(first, second):
    assert pixels(first & second) == pixels(first) & pixels(second)
    assert pixels(Box.hull([first, second])) >= pixels(first) | pixels(second)
    assert first.iou(second) == len(pixels(first) & pixels(second)) / max(len(pixels(first) | pixels(second)), 1)


@settings(derandomize=True, deadline=None)
@given(boxes, boxes)
def test_a_patch_keeps_its_place_on_any_box(own, other):
    moved = Patch(own, own.grid() @ np.float32([1, 100])).over(other, -1)
    for x, y in pixels(other):
        assert moved[y - other.top, x - other.left] == (x + 100 * y if (x, y) in pixels(own) else -1)


def test_regions_skip_labels_that_are_absent():
    assert regions(np.array([[0, 3, 3], [1, 0, 3]])) == {1: Box(0, 1, 1, 2), 3: Box(1, 0, 3, 2)}
