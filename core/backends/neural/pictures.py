"""Preparing a picture for a network that learnt from photographs."""

import cv2
import numpy as np

_WHITE = 200
"""The level that the brightest parts of a photograph seldom stay under."""
_MOST_GAIN = 4


def lifted(picture: np.ndarray) -> np.ndarray:
    """Raise a dark picture to a photograph's exposure. A film's night scenes are far darker than any of those."""
    gain = _WHITE / max(np.quantile(picture[::4, ::4], 0.995), _WHITE / _MOST_GAIN)
    return cv2.convertScaleAbs(picture, alpha=gain) if gain > 1 else picture
