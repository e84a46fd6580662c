"""Surfaces for drawn figures and for what lies behind them. All are uint8 RGB squares."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

PHOTOGRAPHS = "astronaut", "brick", "camera", "chelsea", "coins", "grass", "gravel", "immunohistochemistry", "text"
"""Those of scikit-image's that are CC0 or free of copyright, and that no benchmark lays its people over."""


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def waves(rng: Generator, side: int, length: float, channels: int = 1) -> np.ndarray:
    """Make smooth noise of about unit deviation, whose features are so many pixels long."""
    cells = int(np.clip(side / length, 1, side)) + 1
    return cv2.resize(
        rng.standard_normal((cells, cells, channels), np.float32), (side, side), None, 0, 0, cv2.INTER_CUBIC
    )


def any_colour(rng: Generator) -> np.ndarray:
    """Draw a colour. Most are muted, as in photographs."""
    return (rng.uniform(5, 245) * np.exp(rng.normal(0, log_uniform(rng, 0.05, 0.9), 3))).clip(0, 255)


def body_colour(rng: Generator) -> np.ndarray:
    """Draw a colour of hair or skin, from black to blond, or now and then of dye."""
    if rng.random() < 0.2:
        return any_colour(rng)
    return rng.uniform(15, 240) * np.exp(-(rng.uniform(0, 1) ** 1.5) * np.array([0, rng.uniform(0.5, 1), 1.4]))


def scenery(rng: Generator, side: int) -> np.ndarray:
    """Make anything that may lie behind a person."""
    picture = [_leaves, _photograph, _plain][rng.choice(3, p=[0.55, 0.27, 0.18])](rng, side)
    return cv2.GaussianBlur(picture, (0, 0), log_uniform(rng, 0.4, 5))


def surface(rng: Generator, side: int) -> np.ndarray:
    """Make skin or cloth."""
    kind = rng.choice(4, p=[0.22, 0.23, 0.3, 0.25])
    return _plain(rng, side, body_colour(rng)) if kind == 0 else [_plain, _leaves, _photograph][kind - 1](rng, side)


def shaded(rng: Generator, picture: np.ndarray, strength: float) -> np.ndarray:
    """Light a picture unevenly, at every scale."""
    side, slope = len(picture), rng.uniform(0.2, 1)
    light = sum(waves(rng, side, length) * (length / 128) ** slope for length in (128, 40, 12, 4))
    return cv2.multiply(picture, cv2.merge([np.exp(np.float32(strength) * light)] * 3), dtype=cv2.CV_8U)


def _plain(rng: Generator, side: int, colour: np.ndarray | None = None) -> np.ndarray:
    colour = any_colour(rng) if colour is None else colour
    return shaded(rng, np.full((side, side, 3), colour, np.uint8), log_uniform(rng, 0.01, 0.35))


def _leaves(rng: Generator, side: int) -> np.ndarray:
    """Heap up shapes of all sizes, which gives the edges and the spectrum of a natural scene (Lee et al. 2001)."""
    palette = [any_colour(rng) for _ in range(rng.integers(2, 12))]
    picture, lean = np.full((side, side, 3), palette[0], np.uint8), rng.uniform(0, 180)
    radii = side / 2 * np.arange(1, log_uniform(rng, 8, 900)) ** -rng.uniform(0.4, 0.7)
    for radius in radii[np.argsort(np.log(radii) + rng.normal(0, 0.5, len(radii)))[::-1]]:
        colour = (palette[rng.integers(len(palette))] * np.exp(rng.normal(0, 0.3))).tolist()
        angle = lean + 90 * rng.integers(2) if rng.random() < 0.6 else rng.uniform(0, 180)
        stretch = log_uniform(rng, 1, 8)
        shape = tuple(rng.uniform(0, side, 2)), (radius * stretch, radius / stretch), angle
        if rng.random() < 0.55:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
        else:
            cv2.ellipse(picture, shape, colour, -1 if rng.random() < 0.7 else int(rng.integers(1, 6)), cv2.LINE_AA)
    return shaded(rng, picture, log_uniform(rng, 0.03, 0.4))


def _photograph(rng: Generator, side: int) -> np.ndarray:
    photograph = _read(PHOTOGRAPHS[0] if rng.random() < 0.25 else str(rng.choice(PHOTOGRAPHS)))
    turn = cv2.getRotationMatrix2D(tuple(rng.uniform(0, 400, 2)), rng.uniform(0, 360), log_uniform(rng, 0.8, 3))
    picture = cv2.warpAffine(photograph, turn, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    dark, light = (any_colour(rng) * gain for gain in (0.3, 1.3))
    grade = np.column_stack([np.diag((light - dark) / 255)[:, rng.permutation(3)], dark])
    return picture if rng.random() < 0.3 else cv2.transform(picture, grade)


@cache
def _read(name: str) -> np.ndarray:
    picture = getattr(data, name)()
    return picture if picture.ndim == 3 else cv2.merge([picture] * 3)
