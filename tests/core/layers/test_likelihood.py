import numpy as np
import pytest
from scipy.special import logit

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth, contest
from stereoroto.core.layers.likelihood import Layer, layered_unary, rivalled, with_seams_closed

BOX = Box(0, 0, 40, 40)


def layer(person, odds, nearness=0.0):
    return Layer(person, Patch(BOX, np.full((40, 40), odds, np.float32)), nearness)


def test_equation_4_on_paper():
    costs = layered_unary(logit(np.array([0.6, 0.5])))
    assert np.exp(-costs) == pytest.approx([0.6, 0.5 * 0.4, 0.9 * 0.4 * 0.5])


def test_equation_5_is_a_gaussian_about_tau():
    depth = Depth(np.array([3.0, 5.0, 7.0]), middle=3, spread=2, others=np.ones(3))
    assert depth.fit(3) == pytest.approx(np.exp([0, -0.5, -2]))


@pytest.mark.parametrize(("front", "back", "winner"), [(5, 5, 0), (1, 8, 1), (-3, -3, 2)])
def test_the_surer_person_takes_a_pixel_and_the_nearer_takes_a_tie(front, back, winner):
    odds = np.array([one.odds.values[0, 0] for one in rivalled([layer(1, front), layer(2, back)])])
    assert layered_unary(odds).argmin() == winner


def test_a_limb_goes_to_the_person_whose_depth_it_has():
    near, far = layer(1, 6, nearness=10), layer(2, -6, nearness=2)
    measured = np.where(BOX.grid()[..., 0] < 20, 10, 2).astype(np.float32)
    contest(near, far, Depth(measured, 10, 1, np.ones_like(measured)))
    assert (near.odds.extent, far.odds.extent) == (Box(0, 0, 21, 40), Box(21, 0, 40, 40))


@pytest.mark.parametrize(("gap", "odds", "is_closed"), [(4, -3, True), (4, -9, False), (30, -3, False)])
def test_a_narrow_gap_between_two_people_is_closed_unless_it_is_surely_background(gap, odds, is_closed):
    picture, layers = Box(0, 0, 200, 100), []
    for person, box in enumerate((Box(20, 10, 80, 90), Box(80 + gap, 10, 160, 90)), 1):
        logits = Patch(box, np.full((box.height, box.width), 6, np.float32)).over(picture, odds)
        layers.append(Layer(person, Patch(picture, logits), np.nan))
    someone = np.any([layer.odds.values > 0 for layer in with_seams_closed(layers)], axis=0)
    assert someone[20:80, 80 : 80 + gap].all() == is_closed and not someone[:10].any()
