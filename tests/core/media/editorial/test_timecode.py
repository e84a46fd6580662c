from fractions import Fraction

import opentimelineio as otio
import pytest

from stereoroto.core.media.editorial.timecode import exact_rate, to_frames, to_timecode

NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize(("rate", "drop"), [(Fraction(24), False), (NTSC, False), (NTSC, True), (2 * NTSC, True)])
def test_timecode_agrees_with_opentimelineio(rate, drop):
    for frames in [*range(1790, 1810), *range(17_975, 17_990), *range(0, 2_000_000, 3571)]:
        timecode = otio.opentime.RationalTime(frames, float(rate)).to_timecode(float(rate), drop)
        assert to_timecode(frames, rate, drop=drop) == timecode
        assert to_frames(timecode, rate, drop=drop) == frames


@pytest.mark.parametrize("timecode", ["00:01:00;01", "00:00:00;30", "00:60:00;00", "noon"])
def test_a_timecode_that_does_not_exist_is_refused(timecode):
    with pytest.raises(ValueError, match=timecode):
        to_frames(timecode, NTSC, drop=True)


@pytest.mark.parametrize(("typed", "rate"), [(23.98, "24000/1001"), (59.94, "60000/1001"), (24, "24"), (12.5, "25/2")])
def test_a_rounded_rate_stands_for_the_exact_one(typed, rate):
    assert exact_rate(typed) == Fraction(rate)
