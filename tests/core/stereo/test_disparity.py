import cv2
import numpy as np
import pytest

from stereoroto.core.base.disparity import Match
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.stereo.disparity import estimate_disparity, fill_from_behind, occluded
from stereoroto.core.stereo.flow import carry, sources, travel
from stereoroto.core.stereo.rig import estimate_rig

CARD = Box(140, 50, 220, 130)


def texture(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, (180, 320, 3)), (0, 0), 1.3)
    return (128 + 45 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def card_before_a_wall(card_shift=0, wall_shift=0):
    picture = np.roll(texture(0), wall_shift, axis=1)
    picture[CARD.moved(card_shift, 0).slices] = texture(1)[CARD.slices]
    return picture


@pytest.mark.parametrize(("card", "wall", "drop", "gain"), [(9, -6, 0, 1), (-4, -20, 5, 0.8), (45, 30, -3, 1.1)])
def test_disparity_is_signed_and_survives_a_misaligned_rig(card, wall, drop, gain):
    left = card_before_a_wall()
    right = (np.roll(card_before_a_wall(-card, -wall), drop, axis=0) * gain).clip(0, 255).astype(np.uint8)
    rig = estimate_rig([(left, right)])
    assert rig.vertical[0] == pytest.approx(drop, abs=0.2)
    assert rig.gain == pytest.approx([1 / gain] * 3, rel=0.08)
    assert rig.disparities[0] < wall and card < rig.disparities[1] < card + 20

    found = estimate_disparity(left, right, rig)
    assert np.abs(found.within(CARD.grown(-5)).pixels - card).max() < 1
    assert np.abs(found.pixels[10:40, 50:270] - wall).max() < 1
    hidden = found.within(Box(CARD.left - (card - wall) + 3, CARD.top + 5, CARD.left - 3, CARD.bottom - 5))
    assert np.mean(hidden.match == Match.OCCLUDED) > 0.85
    assert np.median(hidden.pixels) == pytest.approx(wall, abs=1)


def test_pictures_with_no_parallax_or_nothing_in_common_have_no_rig():
    black = np.zeros_like(texture(0))
    for pair in ((texture(0), np.roll(texture(0), 7, axis=1)), (black, black), (texture(0), texture(1))):
        assert estimate_rig([pair]) is None


def test_a_nearer_thing_hides_as_many_pixels_as_it_is_nearer():
    assert np.flatnonzero(occluded(np.float32([[0, 0, 0, 0, 2, 2, 0, 0]]))).tolist() == [3]
    assert np.flatnonzero(occluded(np.float32([[1, 1, 1, 1]]))).tolist() == [0]


def test_a_hole_is_filled_from_its_farther_side():
    nan = np.nan
    rows = np.float32([[nan, 5, nan, nan, 2, nan], [nan] * 6])
    assert fill_from_behind(rows, -9).tolist() == [[5, 5, 2, 2, 2, 2], [-9] * 6]


def test_a_mask_is_carried_with_what_it_covers():
    before, after = (cv2.cvtColor(card_before_a_wall(shift), cv2.COLOR_RGB2GRAY) for shift in (0, 11))
    box = CARD.grown(20)
    mask = Patch(box, Patch(CARD, np.ones((80, 80), np.float32)).over(box, -1))
    shift = travel(mask, before, after, np.array([8.0, 1.0]))
    assert shift == pytest.approx([11, 0], abs=0.5)
    carried = carry(mask, sources(after, before, box.moved(*shift), -shift))
    assert carried.iou(Patch(box.moved(11, 0), mask.values)) > 0.9


def test_a_row_of_like_things_does_not_widen_the_search():
    def row(shift, seed):
        picture = np.roll(np.tile(texture(0)[:, :80], (1, 4, 1)), shift, axis=1)
        picture[CARD.moved(3 * shift, 0).slices] = texture(1)[CARD.slices]
        return (picture + np.random.default_rng(seed).normal(0, 4, picture.shape)).clip(0, 255).astype(np.uint8)

    farthest, nearest = estimate_rig([(row(0, 0), row(-3, 1))]).disparities
    assert -10 < farthest < 3 and 9 < nearest < 25
