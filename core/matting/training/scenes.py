"""Small scenes to learn from: a figure before scenery, in several views, with the faults of real labels and flow."""

from collections import deque
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.features import Alignment, coded, with_code
from stereoroto.core.matting.fields import resized, signed_distance
from stereoroto.core.matting.training.figures import SIDE, Figure, Hairstyle, draw_figure, over
from stereoroto.core.matting.training.textures import log_uniform, scenery, waves

SCENE = 256
"""The side of a scene, in pixels."""
_GRID = Box(0, 0, SCENE, SCENE).grid()
_NODES = 8
"""Across a field of motion."""
_STOCK, _USES = 400, 60
"""How many figures and backgrounds are at hand, and after how many scenes one of each is replaced."""


@dataclass(frozen=True)
class Scene:
    picture: np.ndarray
    """RGB with the label's code."""
    others: list[tuple[np.ndarray, Alignment]]
    label: np.ndarray
    alpha: np.ndarray


class Scenes:
    """An endless, seeded supply."""

    def __init__(self, rng: Generator) -> None:
        self._rng, self._count = rng, 0
        self._figures, self._backgrounds = deque[Figure](maxlen=_STOCK), deque[np.ndarray](maxlen=_STOCK)

    def draw(self, zoom: float) -> Scene:
        """Make a scene whose labels were drawn on a picture `zoom` times smaller."""
        rng = self._rng
        if self._count % (_USES if len(self._figures) == _STOCK else 4) == 0:
            self._restock()
        self._count += 1
        figure = _framed(rng, self._any_figure(), zoom)
        background = _recoloured(rng, self._backgrounds[rng.integers(len(self._backgrounds))])
        if rng.random() < 0.25:
            figure = _camouflaged(rng, figure, background)
        second = _framed(rng, self._any_figure(), zoom) if rng.random() < 0.22 else None
        return _staged(rng, figure, second, self._follower(figure, zoom), background, zoom)

    def _any_figure(self) -> Figure:
        return self._figures[self._rng.integers(len(self._figures))]

    def _follower(self, figure: Figure, zoom: float) -> np.ndarray:
        """Make what moves with a figure but is no part of it: its shadow, a thing at its depth, or mostly nothing."""
        rng, follower = self._rng, np.zeros_like(figure.solid)
        if (chance := rng.random()) < 0.12:
            cast = _moved(figure.solid[..., 3].copy(), _motion(rng, 5) + np.float32(rng.normal(0, 30, 2)))
            follower[..., 3] = cv2.blur(cast, (rng.integers(3, 40),) * 2) * rng.uniform(0.1, 0.6)
        elif chance < 0.25 and not (thing := self._any_figure()).loose.any():
            follower = _framed(rng, thing, zoom).solid
        return follower

    def _restock(self) -> None:
        rng = self._rng
        background = scenery(rng, SIDE)
        if self._figures and rng.random() < 0.12:  # Someone else.
            background = over(self._figures[-1].loose, over(self._figures[-1].solid, background))
        self._backgrounds.append(background)
        self._figures.append(draw_figure(rng, Hairstyle.any(rng) if rng.random() < 0.7 else None))


def _framed(rng: Generator, figure: Figure, zoom: float) -> Figure:
    """Frame a piece of a figure's outline, which may be out of focus or blurred by motion."""
    outline = np.argwhere(cv2.morphologyEx(figure.solid[::8, ::8, 3] // 128, cv2.MORPH_GRADIENT, None))
    centre = 8.0 * np.flip(rng.choice(outline)) if len(outline) else np.full(2, SIDE / 2)
    turn = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), log_uniform(rng, 0.45, 1.2) * zoom**0.4)
    turn[:, 2] += SCENE / 2 - centre + rng.normal(0, 15, 2)
    tint = np.diag([*np.minimum(np.exp(rng.normal(-0.05, 0.08, 3)), 1), 1])
    layers = [cv2.warpAffine(one, turn, (SCENE, SCENE)) for one in (figure.solid, figure.loose)]
    if (chance := rng.random()) < 0.15:
        length = round(log_uniform(rng, 2, 16))
        streak = np.zeros((2 * length + 1,) * 2, np.uint8)
        reach = np.rint(length * np.cos(rng.uniform(0, np.pi) + np.array([0, np.pi / 2]))).astype(int)
        cv2.line(streak, length - reach, length + reach, 1)
        layers = [cv2.filter2D(one, -1, streak / np.float32(streak.sum())) for one in layers]
    elif chance < 0.45:
        sigma = 0.5 + rng.exponential(1.2)
        layers = [cv2.GaussianBlur(one, (0, 0), sigma) for one in layers]
    return Figure(*(cv2.transform(one, tint) for one in layers))


def _recoloured(rng: Generator, background: np.ndarray) -> np.ndarray:
    left, top = rng.integers(0, SIDE - SCENE - 128, 2)
    crop = np.rot90(background[top : top + SCENE + 128, left : left + SCENE + 128], int(rng.integers(4)))
    order = rng.permutation(3) if rng.random() < 0.3 else np.arange(3)
    return cv2.transform(np.ascontiguousarray(crop), np.diag(np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, 3)))[order])


def _camouflaged(rng: Generator, figure: Figure, background: np.ndarray) -> Figure:
    """Print patches of the scenery on a figure, so that a colour alone never proves a hole."""
    alpha = figure.solid[..., 3]
    pattern = cv2.multiply(np.rot90(background[:SCENE, :SCENE]).copy(), cv2.merge([alpha] * 3), scale=1 / 255)
    cover = (4 * waves(rng, SCENE, log_uniform(rng, 6, 120)) + rng.normal(0, 2)).clip(0, 1).astype(np.float32)
    return Figure(
        np.dstack([cv2.blendLinear(pattern, figure.solid[..., :3].copy(), cover, 1 - cover), alpha]), figure.loose
    )


def _labelled(rng: Generator, alpha: np.ndarray, side: int) -> np.ndarray:
    """Make the signed distance of a label as a segmenter draws it: smooth, and a helmet on loose hair."""
    small = resized(alpha, (side, side))
    if rng.random() < 0.3:
        return signed_distance(cv2.GaussianBlur(small, (0, 0), rng.uniform(0.5, 2.5)) > 0.5)
    soft = cv2.GaussianBlur(small, (0, 0), log_uniform(rng, 0.7, 4))
    mask = soft > (rng.uniform(0.25, 0.7) + 0.15 * waves(rng, side, 40)).clip(0.05, 0.95)
    if rng.random() < 0.55:
        reach = 2 * round(log_uniform(rng, 1, 22)) + 1
        closed = signed_distance(signed_distance(mask) > -reach / 2) > reach / 2
        mask = np.where(waves(rng, side, 60) > -0.7, closed, mask)
    if rng.random() < 0.3:
        mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((rng.integers(2, 8),) * 2)) > 0
    distance = signed_distance(mask) + rng.normal(0, 0.4) + waves(rng, side, 12) * log_uniform(rng, 0.1, 1.2)
    if rng.random() < 0.3:  # A bite, or a piece of the scenery.
        lumps = waves(rng, side, log_uniform(rng, 10, 40))
        distance += (lumps - lumps.clip(-1, 1)) * log_uniform(rng, 3, 25)
    return distance.astype(np.float32)


def _motion(rng: Generator, deviation: float) -> np.ndarray:
    """Make a smooth field of motion in pixels, on the nodes."""
    return waves(rng, _NODES, int(rng.choice([1, 2, 4])), 2) * np.float32(deviation)


def _moved(picture: np.ndarray, motion: np.ndarray, offset: float = 0) -> np.ndarray:
    places = cv2.add(resized(np.float32(offset) - motion, (SCENE, SCENE)), _GRID)
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _measured(rng: Generator, motion: np.ndarray, chance_of_failure: float) -> np.ndarray:
    """Give a motion the errors of its measurement: slight as a rule, and now and then gross."""
    error = log_uniform(rng, 1, 15) if rng.random() < chance_of_failure else log_uniform(rng, 0.02, 0.6)
    return (motion + _motion(rng, error)) / SCENE


@cache
def _grain() -> np.ndarray:
    return np.random.default_rng(0).normal(0, 16, (2 * SCENE, 2 * SCENE, 3)).round().astype(np.int8)


@dataclass(frozen=True)
class _Camera:
    exposure: float
    haze: float
    grain: float
    quality: int
    """Of its JPEG compression, or 0 for none."""

    @classmethod
    def any(cls, rng: Generator) -> _Camera:
        quality = int(rng.integers(60, 96)) if rng.random() < 0.25 else 0
        return cls(min(log_uniform(rng, 0.2, 20), 1), rng.exponential(4), log_uniform(rng, 0.2, 6), quality)

    def filmed(self, rng: Generator, picture: np.ndarray, label: np.ndarray, gain: float = 1) -> np.ndarray:
        left, top = rng.integers(0, SCENE, 2)
        noise = _grain()[top : top + SCENE, left : left + SCENE]
        picture = cv2.addWeighted(picture, self.exposure * gain, noise, self.grain / 16, self.haze, dtype=cv2.CV_8U)
        if self.quality:
            picture = cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1], 1)
        return with_code(picture, coded(signed_distance(label)))


def _staged(
    rng: Generator, figure: Figure, second: Figure | None, follower: np.ndarray, background: np.ndarray, zoom: float
) -> Scene:
    """Film a figure in up to four views. `second` is a limb or person behind it in the same mask, who moves apart."""
    size, still, camera = (round(SCENE / zoom),) * 2, np.zeros((_NODES, _NODES, 2), np.float32), _Camera.any(rng)
    first, solid = over(figure.loose, figure.solid), over(figure.solid, follower)
    rear = over(second.loose, second.solid) if second else np.zeros_like(first)
    alpha, front = over(first, rear)[..., 3] / np.float32(255), over(figure.loose, solid)
    # Now and then the figure stands for scenery that hides a person, whom the background then stands for.
    order = -1 if not (second or figure.loose.any()) and rng.random() < 0.2 else 1
    alpha = alpha if order == 1 else 1 - alpha
    distance, unsteady = _labelled(rng, alpha, size[0]), log_uniform(rng, 0.1, 2)

    # Real people and scenery are not rigid, and what is measured of their motion fails more often.
    is_rigid, others = rng.random() < 0.55, []
    pace = rng.normal(0, 1, 2) * (log_uniform(rng, 3, 30) if rng.random() < 0.88 else rng.exponential(0.5))
    lag = rng.uniform(-1.3, 1)
    for view in range(rng.choice(4, p=[0.3, 0.07, 0.1, 0.53])):
        parallax = pace * (-1) ** view * rng.uniform(0.5, 1.2) + rng.normal(0, 0.15 * np.abs(pace).max(), 2)
        person = still + np.float32(parallax.clip(-60, 60) / 2)
        behind = -person
        if is_rigid:
            moved = _moved(front, person)
        else:
            person = person + _motion(rng, 0.15 * np.abs(parallax).max())
            sway = _motion(rng, log_uniform(rng, 0.2, 5))
            moved = over(_moved(figure.loose, person + sway), _moved(solid, person))
        if second:
            moved = over(moved, _moved(rear, person * np.float32(lag)))
            own, theirs = (resized(one[..., 3].copy(), (_NODES, _NODES)) + np.float32(1) for one in (first, rear))
            person = person * (1 + (lag - 1) * theirs * (256 - own) / (theirs * (256 - own) + 255 * own))[..., None]
        label = resized(_moved(resized(distance, (SCENE, SCENE)), person), size) + unsteady * waves(rng, size[0], 14)
        failures = (0.03, 0.03) if is_rigid else (0.35, 0.2)
        near, far = [_measured(rng, *one) for one in zip((person, behind), failures, strict=True)][::order]
        gain = 1 + rng.laplace(0, 0.003 if is_rigid else 0.025)
        pixels = camera.filmed(rng, over(moved, _moved(background, behind, 64)), label > 0, gain)
        others.append((pixels, Alignment(near, far, np.array([[1, 1, 1], [0, 0, 0]]))))
    picture = over(over(front, rear) if second else front, _moved(background, still, 64))
    return Scene(camera.filmed(rng, picture, distance > 0), others, distance > 0, alpha)
