"""A second opinion on the soft parts of a matte, from a network that takes a trimap."""

import itertools

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.fields import sampled, size_of
from stereoroto.core.models.network import Network

_SIDE, _MARGIN = 512, 48
"""Of what the network is shown, and of the part of that which is only context."""
_UNKNOWN = np.ones((11, 11), np.uint8)
"""How far the trimap's unknown region reaches around what is soft or is an edge."""


def rematted(network: Network, picture: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Matte again whatever is near an edge of a uint8 alpha."""
    is_unknown = (cv2.dilate(alpha, _UNKNOWN) > 0) & (cv2.erode(alpha, _UNKNOWN) < 255)
    pixels, alpha = np.dstack([picture, np.where(is_unknown, np.uint8(128), alpha)]), alpha.copy()
    step = _SIDE - 2 * _MARGIN
    for left, top in itertools.product(*(range(0, side, step) for side in size_of(alpha))):
        core = Box(left, top, left + step, top + step)
        shown, kept = core.grown(_MARGIN), core & Box.of(alpha)
        if is_unknown[kept.slices].any():
            found = network(sampled(pixels, size_of(pixels), shown)[None])[0][0]
            levels = cv2.convertScaleAbs(found[kept.within(shown).slices], alpha=255)
            np.copyto(alpha[kept.slices], levels, where=is_unknown[kept.slices])
    return alpha
