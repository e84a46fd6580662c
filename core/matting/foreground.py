"""Taking the old background's colour out of a matte's soft pixels."""

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.fields import halved, resized, size_of, spread

_WIDTHS = 25, 7, 3
"""Of the boxes over which colours are averaged, pass by pass."""


def premultiplied(plate: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Estimate α × F in a float32 plate that is αF + (1 − α)B. Where α is 1, that is the plate.

    Each pass averages F and B around a pixel, and shares what they fail to explain of it between them, as α says
    (Forte and Pitié 2021).
    """
    result, is_soft = plate * alpha[..., None], (alpha > 0) & (alpha < 1)
    if not is_soft.any():
        return result
    box = (Box.around(is_soft).grown(max(_WIDTHS)) & Box.of(alpha)).slices
    picture, shares = plate[box], (alpha[box], 1 - alpha[box])
    small = halved(halved(size_of(picture)))
    front, back = (
        resized(spread(resized(picture, small), resized(one, small) ** 8), size_of(picture)) for one in shares
    )
    soft = np.nonzero(is_soft[box])
    seen, own = picture[soft], shares[0][soft][:, None]
    means = [front[soft], back[soft]]
    front, back = picture.copy(), picture.copy()
    for width in (*_WIDTHS, None):
        unexplained = (seen - own * means[0] - (1 - own) * means[1]) / (own**2 + (1 - own) ** 2 + 0.01)
        # Light is never negative, unless the plate's own is.
        front[soft] = np.maximum(means[0] + own * unexplained, seen.clip(max=0))
        back[soft] = means[1] + (1 - own) * unexplained
        if width:
            means = [
                _mean(colours, share**2, width, soft) for colours, share in zip((front, back), shares, strict=True)
            ]
    result[box][soft] = own * front[soft]
    return result


def _mean(colours: np.ndarray, weights: np.ndarray, width: int, at: tuple[np.ndarray, ...]) -> np.ndarray:
    sums = cv2.blur(cv2.multiply(colours, cv2.merge([weights] * 3)), (width, width))
    return sums[at] / cv2.blur(weights, (width, width))[at][:, None].clip(1e-9)
