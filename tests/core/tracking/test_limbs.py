import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.limbs import islands


def test_only_what_stands_free_at_the_persons_depth_is_a_limb():
    inside, nearness = np.zeros((300, 240), bool), np.full((300, 240), -8, np.float32)
    for part in (Box(80, 30, 160, 150), Box(80, 150, 95, 280), Box(145, 150, 160, 280)):
        inside[part.slices], nearness[part.grown(3).slices] = True, 5
    hand, lamp, floor, smear = Box(30, 60, 55, 80), Box(190, 60, 215, 80), Box(0, 275, 240, 300), Box(95, 200, 145, 215)
    for thing, depth in ((hand, 6), (lamp, 0), (floor, 5), (smear, 5)):
        nearness[thing.slices] = depth
    assert [Box.around(island) for island in islands(inside, nearness)] == [hand]
