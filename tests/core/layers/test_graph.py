import numpy as np
import pytest

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.graph import Smoothness, cut
from stereoroto.core.layers.likelihood import Layer

FRAME, PERSON = Box(0, 0, 60, 40), Box(10, 10, 30, 30)


def inside(box):
    return Patch(box, np.ones((box.height, box.width), bool)).over(FRAME, False)


def picture(box):
    return np.where(inside(box)[..., None], (200, 40, 40), (40, 40, 200)).astype(np.uint8)


def layers(odds):
    return [Layer(7, Patch(FRAME, odds.astype(np.float32)), 0)]


def test_the_outline_snaps_to_the_edge_in_the_picture():
    odds = np.where(inside(PERSON.moved(2, -1)), 0.5, -0.5)
    labels = cut({0: layers(odds)}, Footage({0: picture(PERSON)}), {}, Smoothness())
    assert np.array_equal(labels[0], 7 * inside(PERSON))


@pytest.mark.parametrize(("temporal", "kept"), [(1.5, True), (0, False)])
def test_temporal_edges_along_the_flow_mend_a_frame_that_lost_its_person(temporal, kept):
    boxes = [PERSON.moved(12 * frame, 0) for frame in range(3)]
    odds = [np.where(inside(box), sure, -3) for box, sure in zip(boxes, (3, -0.5, 3), strict=True)]
    flows = {frame: Patch(FRAME, inside(boxes[frame])[..., None] * np.float32([12, 0])) for frame in (0, 1)}
    footage = Footage(dict(enumerate(map(picture, boxes))))
    labels = cut(dict(enumerate(map(layers, odds))), footage, flows, Smoothness(temporal=temporal))
    assert np.array_equal(labels[1] == 7, inside(boxes[1]) & kept)


@pytest.mark.parametrize("lost", [14, 15])
def test_a_frame_at_the_end_of_one_graph_is_mended_from_both_sides(lost):
    odds = {frame: layers(np.where(inside(PERSON), -1.2 if frame == lost else 3, -3)) for frame in range(30)}
    labels = cut(odds, Footage(dict.fromkeys(odds, picture(PERSON))), {}, Smoothness(temporal=1))
    assert list(labels) == list(odds) and all(np.array_equal(one == 7, inside(PERSON)) for one in labels.values())
