"""Drawing shapes, for the tests and the benchmarks."""

import cv2
import numpy as np

_FINER = 4


def filled(polygons, size):
    """Mark the pixels whose centres lie in any of some polygons. OpenCV fills the edge too, hence the finer grid."""
    mask = np.zeros(size[::-1], bool)
    for polygon in polygons:
        low, high = (
            np.floor(polygon.min(axis=0)).clip(0, size).astype(int),
            (np.ceil(polygon.max(axis=0)) + 1).clip(0, size).astype(int),
        )
        if (high > low).all():
            fine = np.zeros(((high - low) * _FINER)[::-1], np.uint8)
            cv2.fillPoly(fine, [np.rint((polygon - low) * _FINER * 16).astype(np.int32)], 1, shift=4)
            mask[low[1] : high[1], low[0] : high[0]] |= fine[::_FINER, ::_FINER] > 0
    return mask


def drawn(shapes, frame, size):
    return filled([outline for shape in shapes if (outline := shape.outline(frame)) is not None], size)
