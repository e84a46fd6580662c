"""The most that is accepted. Each is well above what a facility brings, and is checked before the work it bounds."""

from stereoroto.core.base.errors import InputError

LARGEST_SIDE = 20_000
MOST_PIXELS = 160_000_000
"""Room for two eyes of 12K in one picture."""
SMALLEST_SIDE = 16
MOST_FRAMES = 2_000_000
"""Over four hours at 120 frames a second."""
LARGEST_LIST = 32 * 2**20
"""Bytes in a cut list."""
MOST_SHOTS = 20_000
LARGEST_LUT = 128 * 2**20


def check_size(name: str, width: int, height: int) -> None:
    """Raise InputError if a picture is too large or too small."""
    if max(width, height) > LARGEST_SIDE or width * height > MOST_PIXELS:
        raise InputError(
            f"{name} is {width}×{height}, past the limit of {LARGEST_SIDE:,} pixels a side"
            f" and {MOST_PIXELS // 10**6} megapixels."
        )
    if min(width, height) < SMALLEST_SIDE:
        raise InputError(f"{name} is {width}×{height}, under the limit of {SMALLEST_SIDE} pixels a side.")


def check_length(name: str, frame_count: int) -> None:
    """Raise InputError if there are too many frames."""
    if frame_count > MOST_FRAMES:
        raise InputError(f"{name} is longer than the limit of {MOST_FRAMES:,} frames.")
