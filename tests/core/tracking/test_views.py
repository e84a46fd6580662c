from hypothesis import given, settings
from hypothesis import strategies as st

from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.views import LONGEST_SIDE, plan

PICTURE, PIXELS = Box(0, 0, 960, 540), 150_000
boxes = st.builds(
    lambda x, y, width, height: Box(x, y, min(x + width, 960), min(y + height, 540)),
    st.integers(0, 940),
    st.integers(0, 520),
    st.integers(20, 960),
    st.integers(20, 540),
)


def test_two_who_overlap_share_one_encoding_and_two_far_apart_do_not():
    assert len(plan([Box(300, 50, 520, 500), Box(380, 80, 600, 480)], PICTURE, PIXELS)) == 1
    assert len(plan([Box(0, 50, 220, 500), Box(740, 80, 960, 480)], PICTURE, PIXELS)) == 2


def test_a_close_up_gets_more_pixels_than_a_whole_body():
    (close,), (whole,) = plan([Box(0, 0, 960, 540)], PICTURE, PIXELS), plan([Box(0, 0, 220, 450)], PICTURE, PIXELS)
    assert round(whole.pixels) == PIXELS and 1.5 * PIXELS < close.pixels < 960 * 540


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(boxes, min_size=1, max_size=20))
def test_every_window_is_covered_and_a_crowd_costs_no_more_than_four(windows):
    regions = plan(windows, PICTURE, PIXELS)
    assert all(any(region.window & window == window for region in regions) for window in windows)
    assert sum(region.pixels for region in regions) <= 4 * PIXELS + 1
    assert all(max(one.window.width, one.window.height) * one.zoom <= LONGEST_SIDE + 1 for one in regions)
