"""Finding where a closed curve crosses itself, and easing it until it does not."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stereoroto.core.base.compiled import compiled
from stereoroto.core.base.shapes import STEPS, Shape, along_curve, between_keys, key_weights

_LOCAL_ROUNDS, _MOST_ROUNDS = 12, 400


def uncrossed(
    points: np.ndarray, keys: np.ndarray, frames: np.ndarray, with_handles: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Smooth a spline's keyed points until it crosses itself on no frame: first near each crossing, then all round.

    That must end, since repeated smoothing leads any polygon to an ellipse.
    """
    before, after, _ = key_weights(keys, frames)
    for done in range(_MOST_ROUNDS):
        sides = crossing_sides(along_curve(with_handles(between_keys(keys, points, frames))))
        if not sides.any():
            break
        spans, eased = sides.reshape(len(frames), -1, STEPS).any(axis=2), np.zeros(points.shape, bool)
        for rows in (before, after):
            np.logical_or.at(eased, rows, spans | np.roll(spans, 1, axis=1))
        eased |= eased.any(axis=1, keepdims=True) & (done >= _LOCAL_ROUNDS)
        following, last = np.roll(points, -1, axis=1), np.roll(points, 1, axis=1)
        # The push outwards parts the two sides of a sliver, and makes up for what smoothing shrinks.
        outwards = 0.3 * np.exp(1j * np.angle(1j * (last - following)))
        points = points + eased * (0.3 * ((following + last) / 2 - points) + outwards)
    return points


def feathered(shape: Shape, widths: np.ndarray) -> Shape:
    """Give a shape feathers of some widths, or narrower ones on the keys where its core would cross itself."""
    for narrowing in (0.5, 0.5, 0.5, 0):
        if not (crossed := crossing_sides(along_curve(replace(shape, feathers=widths).cores)).any(axis=1)).any():
            break
        widths = widths * np.where(crossed, narrowing, 1)[:, None]
    return replace(shape, feathers=widths)


@compiled(cache=True)
def crossing_sides(polygons: np.ndarray) -> np.ndarray:
    """Mark each side of some closed polygons, of shape (polygon, corner), that crosses another side of its own."""
    crossed, count = np.zeros(polygons.shape, np.bool_), polygons.shape[1]
    for row, corners in enumerate(polygons):
        for i in range(count - 2):
            a, along = corners[i], np.conj(corners[i + 1] - corners[i])
            for j in range(i + 2, count - (i == 0)):
                c, d = corners[j], corners[(j + 1) % count]
                if ((c - a) * along).imag * ((d - a) * along).imag < 0:
                    across = np.conj(d - c)
                    if ((a - c) * across).imag * ((corners[i + 1] - c) * across).imag < 0:
                        crossed[row, i] = crossed[row, j] = True
    return crossed
