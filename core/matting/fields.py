"""Smooth fields, which cover a picture at a lower resolution than its own."""

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch

Size = tuple[int, int]
"""Width and height."""

_FARTHEST = 99
_HANDOVER = 0.05
"""The weight at which a place's own value counts as much as that of its wider surroundings."""


def size_of(picture: np.ndarray) -> Size:
    return picture.shape[1], picture.shape[0]


def halved(size: Size) -> Size:
    return max(size[0] // 2, 1), max(size[1] // 2, 1)


def resized(picture: np.ndarray, size: Size) -> np.ndarray:
    """Average a picture down to a size, or interpolate it up."""
    if size == size_of(picture):
        return picture
    is_smaller = size[0] < picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if is_smaller else cv2.INTER_LINEAR)


def sampled(field: np.ndarray, size: Size, box: Box) -> np.ndarray:
    """Interpolate a field over one box of a picture of this size. Beyond the picture, its edge goes on."""
    step = np.divide(size_of(field), size)
    to_field = np.column_stack([np.diag(step), np.add(box[:2], 0.5) * step - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(field, to_field, (box.width, box.height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def spread(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fill the places of little weight from the nearest that have more. Values are (y, x, channel), weights 0 to 1."""
    return _pulled(np.dstack([values * weights[..., None], weights]).astype(np.float32))[..., :-1]


def _pulled(weighted: np.ndarray) -> np.ndarray:
    """Divide by the last channel, where the next coarser level makes up for what it lacks (Gortler et al. 1996)."""
    if max(size_of(weighted)) > 1:
        wider = cv2.resize(_pulled(cv2.pyrDown(weighted)), size_of(weighted))
        weighted = cv2.scaleAdd(wider, _HANDOVER, weighted)
    return weighted / np.maximum(weighted[..., -1:], 1e-12)


def signed_distance(mask: np.ndarray) -> np.ndarray:
    """Measure the distance from a mask's outline in pixels, positive inside, up to 99."""
    box = Box.around(mask).grown(_FARTHEST * 1.1) & Box.of(mask)
    near = mask[box.slices]
    inside, outside = (cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 3) for side in (near, ~near))
    distance = (inside - outside - (near - np.float32(0.5))).clip(-_FARTHEST, _FARTHEST)
    return Patch(box, distance).over(Box.of(mask), -_FARTHEST)
