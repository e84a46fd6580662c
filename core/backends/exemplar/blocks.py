"""The blocks on which the parts' cover and the foreground are compared.

Even blocks would be as wide as a wrist, and most would lie on the set. So those that touch the performer are split.
"""

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box

_BLOCKS, _FINER, _TOUCHED = 2500, 3, 0.05


def lay_blocks(likely: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide a window into blocks, and return their middles (x, y) and areas as shares of it.

    `likely` is true where the window has the performer's colours.
    """
    count = float(_BLOCKS)
    for _ in range(4):  # How many are split depends on their size.
        grid = np.rint(np.sqrt(count / likely.size) * np.array(likely.shape[::-1])).clip(min=1).astype(int)
        split = cv2.resize(likely.astype(np.float32), grid.tolist(), interpolation=cv2.INTER_AREA) > _TOUCHED
        count = _BLOCKS / (1 + (_FINER**2 - 1) * split.mean())
    corners, within = Box.of(split).grid(), (Box(0, 0, _FINER, _FINER).grid().reshape(-1, 1, 2) + 0.5) / _FINER
    coarse, fine = corners[~split] + 0.5, (corners[split] + within).reshape(-1, 2)
    return np.vstack([coarse, fine]) / grid, np.repeat([1, _FINER**-2], [len(coarse), len(fine)]) / split.size
