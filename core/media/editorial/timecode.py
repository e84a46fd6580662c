"""Frame rates and SMPTE timecode.

OpenTimelineIO has the same arithmetic, but only for the SMPTE rates, and footage also comes at 15, 20 or 120.
"""

import re
from fractions import Fraction

USUAL_RATE = Fraction(24)
"""Of footage that states none."""
TIMECODE = re.compile(r"(\d{1,2})[:;](\d\d)[:;](\d\d)[:;.,](\d{2,3})")


def exact_rate(rate: Fraction | float) -> Fraction:
    """Find the rate that a rounded one stands for: 23.976 and 23.98 are both 24000/1001."""
    whole = round(rate)
    for exact in (Fraction(whole), Fraction(whole * 1000, 1001)):
        if abs(float(exact) - float(rate)) < whole / 4000:
            return exact
    return Fraction(rate).limit_denominator(1001)


def can_drop(rate: Fraction) -> bool:
    """Tell whether a rate has drop-frame timecode, as 29.97 and 59.94 have."""
    return rate.denominator == 1001 and round(rate) % 30 == 0


def is_drop_frame(timecode: str, rate: Fraction) -> bool:
    return can_drop(rate) and any(mark in timecode for mark in ";.,")


def to_frames(timecode: str, rate: Fraction, *, drop: bool) -> int:
    """Convert a timecode to frames since midnight. Raises ValueError if it does not exist at this rate."""
    match = TIMECODE.fullmatch(timecode)
    if not match:
        raise ValueError(f"{timecode} is not a timecode such as 01:00:00:00")
    hours, minutes, seconds, frames = map(int, match.groups())
    base, skipped = _counting(rate, drop)
    if minutes > 59 or seconds > 59 or frames >= base:
        raise ValueError(f"there is no timecode {timecode} at {float(rate):.5g} frames a second")
    if seconds == 0 and minutes % 10 and frames < skipped:
        raise ValueError(f"drop-frame timecode skips {timecode}")
    minutes += 60 * hours
    return (60 * minutes + seconds) * base + frames - skipped * (minutes - minutes // 10)


def to_timecode(frames: int, rate: Fraction, *, drop: bool) -> str:
    """Convert frames since midnight to a timecode."""
    base, skipped = _counting(rate, drop)
    tens, rest = divmod(frames, 600 * base - 9 * skipped)
    frames += skipped * (9 * tens + max(rest - skipped, 0) // (60 * base - skipped))
    seconds, frames = divmod(frames, base)
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if drop else ':'}{frames:02}"


def _counting(rate: Fraction, drop: bool) -> tuple[int, int]:
    """Count the labels in a second, and the labels that are skipped in nine minutes out of ten."""
    base = max(round(rate), 1)
    return base, base // 15 if drop else 0
