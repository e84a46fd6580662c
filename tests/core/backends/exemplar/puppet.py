"""A figure of coloured sticks before a mottled wall, in a pose that is known exactly."""

import cv2
import numpy as np

from stereoroto.core.models.cardboard import HALF_LIMBS

SIZE = 480, 320
RED, TEAL = (200, 40, 60), (30, 170, 160)
_SKIN, _TROUSERS = (225, 170, 130), (40, 50, 140)


def joints(x=240, size=70, arms=(0.9, 0.5), roll=0.0):
    """`arms` are how far each is raised from hanging, in radians."""
    points = np.zeros((17, 2))
    points[:5] = [(0, -0.38), (0.06, -0.45), (-0.06, -0.45), (0.14, -0.42), (-0.14, -0.42)]
    for k, (side, raised) in enumerate(zip((1, -1), arms, strict=True)):
        upper, lower = (np.array([side * np.sin(angle), np.cos(angle)]) for angle in (raised, raised + 0.4))
        points[5 + k : 11 : 2] = np.cumsum([(0.3 * side, 0), 0.54 * upper, 0.46 * lower], axis=0)
        points[11 + k :: 2] = [(0.17 * side, 1), (0.35 * side, 1.78), (0.42 * side, 2.55)]
    turned = (points - (0, 1)) @ [[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]]
    return np.column_stack([turned * size + (x, 0.48 * SIZE[1]), np.full(17, 2)])


def wall():
    blotches = np.random.default_rng(0).uniform(70, 190, (16, 24, 1)) * (0.9, 1, 0.85)
    return cv2.resize(blotches.astype(np.uint8), SIZE, interpolation=cv2.INTER_NEAREST)


def drawn(pose, shirt=RED, picture=None):
    """The picture, and the figure's mask."""
    picture, mask = wall() if picture is None else picture.copy(), np.zeros(SIZE[::-1], np.uint8)
    at = pose[:, :2]
    neck, hips = at[5:7].mean(axis=0), at[11:13].mean(axis=0)
    size, down = np.linalg.norm(hips - neck), hips - neck
    strokes = [(neck - 0.5 * down, neck - 0.3 * down, 0.3, _SKIN), (neck + 0.2 * down, neck + 0.7 * down, 0.56, shirt)]
    strokes.append((at[11], at[12], 0.3, _TROUSERS))
    for name, (start, end) in HALF_LIMBS.items():
        tip = (0.15 if "leg" in name else 0.4) * (at[end] - at[start]) * ("lower" in name)
        colour = _TROUSERS if "leg" in name else shirt if "upper" in name else _SKIN
        strokes.append((at[start], at[end] + tip, 0.24 if "leg" in name else 0.16, colour))
    for start, end, width, colour in strokes:
        for canvas, value in ((picture, colour), (mask, 1)):
            cv2.line(canvas, *np.rint([start, end]).astype(int).tolist(), value, round(width * size))
    return picture, mask > 0
