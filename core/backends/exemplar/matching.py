"""How well a part's cards fit the picture where they are laid: by their colours, and by the chamfer of their sides."""

import numpy as np

from stereoroto.core.base.compiled import compiled

_UNSEEN = 0.4
"""The chance given to whatever lies outside the picture."""
_INSIDE, _BESIDE, _EDGE, _BORROWED = range(4)
"""The rows of a result."""


@compiled(cache=True, fastmath=True)
def fit_cards(
    sticks: np.ndarray,
    sizes: np.ndarray,
    shape: np.ndarray,
    densities: np.ndarray,
    cells: np.ndarray,
    background: np.ndarray,
    edges: np.ndarray,
    taken: np.ndarray,
) -> np.ndarray:
    """Score a part's cards on each stick, as four rows from 0 to 1.

    The rows are its colours within the cards, its colours beside them, its chamfer cost, and how much of the first it
    borrows from the torso's pixels.
    """
    result, (height, width), rows = np.zeros((4, len(sticks))), cells.shape, 4
    for k in range(len(sticks)):
        dx, dy = sticks[k, 1, 0] - sticks[k, 0, 0], sticks[k, 1, 1] - sticks[k, 0, 1]
        for card, (start, stop, wide) in enumerate(shape):
            reach = wide * sizes[k] / max(np.hypot(dx, dy), 1e-6)
            beside = 0.5 + 0.06 / wide
            for row in range(rows):
                along = start + (stop - start) * (row + 0.25) / (rows - 0.5)
                for column, across in enumerate((-0.38, 0.0, 0.38, -beside, beside, -0.5, 0.5)):
                    x = int(sticks[k, 0, 0] + along * dx + across * reach * dy + 0.5)
                    y = int(sticks[k, 0, 1] + along * dy - across * reach * dx + 0.5)
                    kind = _INSIDE if column < 3 else _BESIDE if column < 5 else _EDGE
                    if not (0 <= x < width and 0 <= y < height):
                        result[kind, k] += _UNSEEN
                    elif kind == _EDGE:
                        result[kind, k] += min(edges[y, x] / (0.08 * sizes[k]), 1)
                    else:
                        own = densities[card, cells[y, x]]
                        result[kind, k] += own / (own + background[y, x])
                        if kind == _INSIDE and taken[y, x]:
                            result[_BORROWED, k] += own / (own + background[y, x])
    return result / (rows * len(shape) * np.array([[3], [2], [2], [3]]))
