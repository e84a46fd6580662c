"""The errors of a soft matte against true alpha, summed over the picture in thousands, as the matting papers do."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_gradient_magnitude

from stereoroto.core.evaluate.masks import paired
from stereoroto.core.media.clip_folder import Clip

_SIGMA, _NORM = 1.4, 9.8
"""Rhemann et al. (2009) take the gradient with a kernel whose norm is 1, which makes it so many times SciPy's."""


def frame_errors(true: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Compare two alphas from 0 to 1."""
    slopes = (_NORM * gaussian_gradient_magnitude(one, _SIGMA) for one in (true, found))
    return {"sad": _thousands(np.abs(found - true)), "gradient": _thousands(np.square(np.subtract(*slopes)))}


def alpha_errors(truth: Clip, result: Clip, part: str) -> Iterator[tuple[str, float]]:
    """Yield the errors of each frame of a part, under their figures' names."""
    before: dict[int, np.ndarray] = {}
    for frame in truth.frames(part) if result.frames(part) else ():
        true, found = (picture / np.float32(255) for picture in paired(truth, result, part, frame))
        yield from frame_errors(true, found).items()
        if frame - 1 in before:
            yield "chatter", _thousands(np.abs(found - true - before[frame - 1]))
        before = {frame: found - true}


def _thousands(errors: np.ndarray) -> float:
    return float(errors.sum()) / 1000
