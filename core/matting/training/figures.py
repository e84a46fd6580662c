"""Drawn stand-ins for people: shapes with limbs and fingers, under hair or fur, whose alpha is exact."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from stereoroto.core.matting.fields import resized
from stereoroto.core.matting.training.textures import any_colour, body_colour, log_uniform, shaded, surface, waves

SIDE = 512
_FINE = 2
"""How much larger a figure is drawn than it is kept."""
_STEPS = 24
"""Segments in a strand."""


@dataclass(frozen=True)
class Figure:
    """Two layers of premultiplied uint8 RGBA."""

    solid: np.ndarray
    loose: np.ndarray
    """Hair that lies before the rest, and may move by itself."""


@dataclass(frozen=True)
class Hairstyle:
    locks: int
    strands: int
    """In a lock."""
    length: float
    lift: float
    """The angle between a lock and the scalp, in radians."""
    curl: float
    """How far a lock turns in one segment, in radians."""
    width: float
    """Of a lock."""
    stray: float
    """How far a strand wanders from its lock."""

    @classmethod
    def any(cls, rng: Generator) -> Hairstyle:
        def between(low: float, high: float) -> float:
            return log_uniform(rng, low, high)

        fur = 400, between(2, 10), between(6, 45), rng.uniform(0.4, 1.5), 0.05, between(1.5, 6), 0.15
        sleek = 60, between(10, 40), between(100, 300), between(0.01, 0.15), 0.02, between(3, 10), 0.015
        loose = (
            between(15, 70),
            between(6, 60),
            between(120, 380),
            between(0.1, 0.6),
            between(0.02, 0.12),
            between(1.5, 10),
            0.03,
        )
        curly = (
            between(40, 200),
            between(2, 20),
            between(50, 220),
            between(0.2, 1.2),
            between(0.12, 0.5),
            between(1, 5),
            0.06,
        )
        frizz = (
            between(60, 300),
            between(1, 6),
            between(40, 220),
            between(0.2, 1),
            between(0.03, 0.15),
            between(2, 12),
            0.1,
        )
        locks, strands, *rest = [fur, sleek, loose, curly, frizz][rng.choice(5, p=[0.17, 0.15, 0.35, 0.13, 0.2])]
        return cls(round(locks), round(strands), *rest)


def over(front: np.ndarray, back: np.ndarray) -> np.ndarray:
    """Lay premultiplied uint8 RGBA over a picture of three or four channels."""
    clear = cv2.merge([cv2.bitwise_not(cv2.extractChannel(front, 3))] * back.shape[2])
    colours = front if back.shape[2] == 4 else cv2.cvtColor(front, cv2.COLOR_RGBA2RGB)
    return cv2.add(colours, cv2.multiply(back, clear, scale=1 / 255))


def draw_figure(rng: Generator, style: Hairstyle | None) -> Figure:
    """Draw a figure with a hairstyle, or else one with limbs and fingers."""
    head = _lumps(rng, (0.15, 0.3) if style else (0.05, 0.36))
    if style is None:
        body = _painted(rng, head | _limbs(rng, head), surface(rng, SIDE))
        return Figure(over(_painted(rng, _limbs(rng, head), surface(rng, SIDE)), body), np.zeros_like(body))
    colour, sweep = body_colour(rng), int(rng.choice([-1, 1]))
    scalp = shaded(rng, np.full((SIDE, SIDE, 3), colour * rng.uniform(0.4, 1), np.uint8), 0.2)
    solid = _painted(rng, head, scalp if rng.random() < 0.65 else surface(rng, SIDE))
    behind, above, loose = (_hair(rng, head, style, colour * light, sweep) for light in (rng.uniform(0.5, 1.2), 1, 1))
    solid = over(above, over(solid, behind))
    if rng.random() < 0.7:
        flyaway = Hairstyle(
            int(log_uniform(rng, 5, 90)), 1, log_uniform(rng, 60, 260), 0.6, log_uniform(rng, 0.03, 0.2), 1, 0
        )
        loose = over(_hair(rng, head, flyaway, colour * rng.uniform(0.8, 1.6), sweep), loose)
    if rng.random() < 0.6:  # A face, an ear or a shoulder.
        solid = over(_painted(rng, _lumps(rng, (0.05, 0.2), wander=0.17), surface(rng, SIDE)), solid)
    return Figure(solid, loose)


def _lumps(rng: Generator, radii: tuple[float, float], wander: float = 0.05) -> np.ndarray:
    side = SIDE * _FINE
    mask = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(1, 4)):
        shape = tuple(side * rng.normal(0.5, wander, 2)), tuple(2 * side * rng.uniform(*radii, 2)), rng.uniform(0, 180)
        if rng.random() < 0.8:
            cv2.ellipse(mask, shape, 255, -1)
        else:
            cv2.fillConvexPoly(mask, cv2.boxPoints(shape).astype(np.int32), 255)
    length = log_uniform(rng, 15, 200)
    folds = resized(waves(rng, SIDE, length / _FINE, 2) * length * rng.uniform(0, 0.12), (side, side))
    return cv2.remap(mask, folds, None, cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP)


def _outline(mask: np.ndarray) -> np.ndarray:
    return max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0].astype(float)


def _heading(angle: np.ndarray | float) -> np.ndarray:
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def _limbs(rng: Generator, body: np.ndarray) -> np.ndarray:
    """Draw jointed limbs that end in fingers. The thinnest stand for straps, fringes and spectacles."""
    mask, outline = np.zeros_like(body), _outline(body)
    count, widest = (rng.integers(1, 6), 110) if rng.random() < 0.8 else (rng.integers(15, 70), 25)
    for _ in range(count):
        joint, angle, width = rng.choice(outline), rng.uniform(0, 2 * np.pi), log_uniform(rng, 4, widest)
        for _ in range(2):
            start, joint = joint, joint + _heading(angle) * rng.uniform(50, 200)
            cv2.line(mask, start.astype(int), joint.astype(int), 255, round(width))
            angle, width = angle + rng.normal(0, 0.8), width * rng.uniform(0.7, 1)
        for finger in np.linspace(-1, 1, 5) * rng.uniform(0.3, 1):
            tip = joint + _heading(angle + finger) * width * rng.uniform(1, 2)
            cv2.line(mask, joint.astype(int), tip.astype(int), 255, max(round(width / 4), 1))
    return mask


def _painted(rng: Generator, mask: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Fill a shape, which darkens towards its outline or catches a rim light there."""
    alpha = resized(mask, (SIDE, SIDE))
    rim = (2 - cv2.GaussianBlur(alpha, (0, 0), log_uniform(rng, 1, 10)) / np.float32(127.5)).clip(0, 1)
    rim *= (waves(rng, SIDE, 150) * rng.uniform(0, 0.6)).clip(0, 1)
    lit = cv2.blendLinear(np.full_like(colours, any_colour(rng) if rng.random() < 0.5 else 0), colours, rim, 1 - rim)
    return np.dstack([cv2.multiply(lit, cv2.merge([alpha] * 3), scale=1 / 255), alpha])


def _hair(rng: Generator, head: np.ndarray, style: Hairstyle, colour: np.ndarray, sweep: int) -> np.ndarray:
    """Draw one layer of locks that leave a head at its outline, under their own light and focus."""
    canvas, outline = np.zeros((*head.shape, 4), np.uint8), _outline(head)
    centre, sheen, thickness = outline.mean(axis=0), log_uniform(rng, 0.08, 0.5), int(rng.choice([1, 1, 1, 2, 3]))
    along = np.linspace(0, 1, _STEPS)[:, None]
    for root in rng.choice(outline, style.locks) - centre:
        length, radius = _FINE * style.length * rng.uniform(0.4, 1.2), np.linalg.norm(root) + 1
        lift, hug = style.lift * rng.uniform(0, 2), max(1 - style.lift * rng.uniform(0, 3), 0)
        bends = np.cumsum(rng.normal(0, style.curl / 2, _STEPS)) + style.curl * rng.normal(0, 0.6)
        turns = bends * 0.5 + sweep * hug * length / _STEPS / radius
        angles = np.arctan2(root[1], root[0]) + sweep * (np.pi / 2 - lift) + np.cumsum(turns)
        start = centre + root * (1 - min(rng.exponential(0.3) * length / 400, 0.9))
        guide = start + np.cumsum(_heading(angles), axis=0) * length / _STEPS
        offsets = rng.normal(0, _FINE * style.width, (style.strands, 1, 2)) * (1 + along * rng.uniform(-0.9, 1))
        wanders = rng.normal(0, style.stray * length / _STEPS / 3, (style.strands, _STEPS, 2)).cumsum(1).cumsum(1)
        light = colour * np.exp(rng.normal(0, sheen))
        for strand in (16 * (guide + offsets + wanders)).astype(np.int32):
            tone = [*(light * np.exp(rng.normal(0, sheen))).clip(0, 255), 255]
            cv2.polylines(canvas, [strand[: rng.integers(_STEPS // 2, _STEPS + 1)]], False, tone, thickness, shift=4)
    layer = cv2.GaussianBlur(resized(canvas, (SIDE, SIDE)), (0, 0), log_uniform(rng, 0.3, 2.2))
    lit = np.minimum(shaded(rng, np.ascontiguousarray(layer[..., :3]), rng.uniform(0.05, 0.4)), layer[..., 3:])
    return cv2.convertScaleAbs(np.dstack([lit, layer[..., 3]]), alpha=min(rng.uniform(0.3, 1.4), 1))
