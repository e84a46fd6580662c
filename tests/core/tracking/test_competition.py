import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.competition import compete
from tests.core.tracking.people import PICTURE, footage, observation

NEAR, FAR = Box(100, 20, 160, 170), Box(160, 30, 210, 160)
boxes = st.builds(
    lambda x, y, side: Box(x, y, x + side, y + side), st.integers(0, 200), st.integers(0, 80), st.integers(20, 100)
)


def test_depth_takes_from_someone_what_they_claim_of_a_neighbour():
    people = [observation(NEAR, FAR, nearness=8), observation(Box(190, 30, 210, 160), nearness=2)]
    near, far = compete(people, footage({FAR: 2, NEAR: 8}), 0)
    assert near.iou(observation(NEAR).mask) > 0.9 and far.iou(observation(FAR).mask) > 0.9


def test_of_two_claims_on_one_person_the_expected_has_it_all():
    hidden, expected = compete([observation(NEAR), observation(NEAR, prior=NEAR)], footage(), 0)
    assert (hidden.area, expected.area) == (0, NEAR.area)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(boxes, st.none() | boxes), min_size=2, max_size=4))
def test_every_claimed_pixel_goes_to_exactly_one_person(claims):
    people = [observation(box, prior=prior) for box, prior in claims]
    owners = sum((mask.over(PICTURE) > 0).astype(int) for mask in compete(people, footage(), 0))
    assert np.array_equal(owners, np.any([one.claim.values > 0 for one in people], axis=0))
