"""Letterbox and pillarbox bars."""

from collections.abc import Iterable

import numpy as np

from stereoroto.core.media.film import Rectangle

_BLACK = 12
"""Compression leaves noise up to about this level in a bar."""


def find_active(pictures: Iterable[np.ndarray], size: tuple[int, int]) -> Rectangle:
    """Find the part of these grey pictures that is not bars.

    Nobody is matted in a bar, so a dark scene must not pass for one: bars are black in every picture, come in
    equal pairs, and end along a straight line.
    """
    width, height = size
    brightest = np.zeros((height, width), np.uint8)
    for picture in pictures:
        np.maximum(brightest, picture, out=brightest)
    lit = brightest > _BLACK
    y, x = _bar(lit), _bar(lit.T)
    return Rectangle(x=x, y=y, width=width - 2 * x, height=height - 2 * y)


def _bar(lit: np.ndarray) -> int:
    """Count the rows at the top, and as many at the bottom, that are bars."""
    share = lit.mean(axis=1)
    rows = np.flatnonzero(share > 0.01)
    if not len(rows):
        return 0
    top, bottom = int(rows[0]), int(len(share) - 1 - rows[-1])
    bar = min(top, bottom)
    # An edge rings for as many rows as a compression block has.
    straight = min(share[top : top + 8].max(), share[::-1][bottom : bottom + 8].max()) > 0.7 * lit.any(axis=0).mean()
    equal = abs(top - bottom) <= max(8, len(share) // 50)
    return bar if straight and equal and 4 <= bar <= 0.36 * len(share) else 0
