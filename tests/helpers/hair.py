"""A head of hair rendered in three dimensions, with exact alpha. It shares no code with what the network learnt from.

Each strand has its own depth and sways in its own way, and the head turns, so no one motion lines two views up.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage import data

from stereoroto.core.matting.views import View

_FINE = 3
"""How much larger it is drawn than it is kept."""


@dataclass(frozen=True)
class Hair:
    """Lengths are in heights of the picture, and paces in those a frame."""

    seed: int = 1
    size: tuple[int, int] = (480, 360)
    pace: float = 0.003
    pan: float = -0.003
    wind: float = 1
    place: float = 0
    backdrop: str = "coffee"

    def front(self, frame, eye=0):
        """Render the person as premultiplied float RGBA, with a half-open shutter."""
        return np.mean([self._drawn(frame + lag, eye) for lag in (-0.17, 0, 0.17)], axis=0) / np.float32(255)

    def behind(self, frame, eye=0):
        width, height = self.size
        picture = getattr(data, self.backdrop)()
        zoom = 1.3 * max(width / picture.shape[1], height / picture.shape[0])
        move = np.array([[zoom, 0, height * (self.pan * frame + 0.008 * eye) - 0.1 * width], [0, zoom, -0.1 * height]])
        return cv2.warpAffine(picture, move, self.size, flags=cv2.INTER_CUBIC) / np.float32(255)

    def filmed(self, front, behind, frame, eye=0):
        grain = np.random.default_rng([self.seed, frame, eye]).normal(0, 1.5, behind.shape)
        return (255 * over(front, behind) + grain).round().clip(0, 255).astype(np.uint8)

    def view(self, frame, eye=0):
        """Give a view with a label as a segmenter would draw it, and the true person."""
        front = self.front(frame, eye)
        return View.of(self.filmed(front, self.behind(frame, eye), frame, eye), helmet(front[..., 3]), frame), front

    def _drawn(self, moment, eye):
        rng, (width, height) = np.random.default_rng(self.seed), _FINE * np.array(self.size)
        canvas, turn = np.zeros((height, width, 4), np.uint8), 0.01 * self.wind * moment

        def projected(points):
            x, y, z = np.moveaxis(np.asarray(points, float), -1, 0)
            x, z = x * np.cos(turn) + z * np.sin(turn), z * np.cos(turn) - x * np.sin(turn)
            x = x + self.place + self.pace * moment - eye * (0.012 + 0.012 * z)
            return (16 * np.stack([width / 2 + height * x, height * (0.42 + y)], axis=-1)).astype(np.int32)

        def ellipse(centre, radii, colour):
            axes = (16 * height * np.array(radii)).astype(int).tolist()
            cv2.ellipse(canvas, projected(centre).tolist(), axes, 0, 0, 360, (*colour, 255), -1, shift=4)

        colour = rng.uniform(40, 220) * np.array([1, 0.72, 0.45])
        strands, tones = _strands(rng, self.wind * moment, self.wind), rng.lognormal(0, 0.25, (2400, 1))
        depths, lines, is_body_drawn = strands[..., 2].mean(axis=1), projected(strands), False
        for k in np.argsort(depths):
            if depths[k] > 0 and not is_body_drawn:
                is_body_drawn = True
                ellipse((0, 0.62, 0), (0.4, 0.33), rng.uniform(30, 200, 3))
                for x, y in rng.uniform((-0.28, 0.42), (0.28, 0.6), (60, 2)):
                    ellipse((x, y, 0), (0.012, 0.012), rng.uniform(30, 200, 3))
                ellipse((0, 0.2, 0), (0.08, 0.15), (190, 140, 115))
                ellipse((0, 0, 0), (0.19, 0.22), 0.6 * colour)
                ellipse((0, 0.06, 0.1), (0.15, 0.17), (215, 160, 135))
            cv2.polylines(
                canvas, [lines[k]], False, (*(colour * tones[k]).clip(0, 255), 255), height // 1100 + 1, shift=4
            )
        return cv2.resize(canvas, self.size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _strands(rng, moment, wind, locks=200, each=12, steps=20):
    """Grow strands from a scalp, under gravity and a wind, as (strand, step, xyz)."""
    roots = rng.normal(0, 1, (locks, 3))
    roots[:, 1] = -np.abs(roots[:, 1])
    roots[:, 2] -= 0.6 * (np.abs(roots[:, 0]) < 0.8)
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    along = np.linspace(0, 1, steps)[:, None]
    waves = rng.normal(0, 0.25, (locks, steps, 3)).cumsum(axis=1) * 0.5
    sway = 0.12 * np.sin(rng.uniform(0, 7, (locks, 1, 3)) + 0.25 * moment) * along * (wind > 0)
    headings = roots[:, None] * 0.75 * (1 - 0.8 * along) + [0, 1.7, 0] * along**0.6 + waves + sway
    guides = 0.19 * roots[:, None] * [1, 1.15, 1] + headings.cumsum(axis=1) * rng.uniform(0.004, 0.016, (locks, 1, 1))
    strays = rng.normal(0, 0.0012, (locks, each, steps, 3)).cumsum(axis=2) * rng.lognormal(0, 0.7, (locks, each, 1, 1))
    return (guides[:, None] + strays + rng.normal(0, 0.005, (locks, each, 1, 3))).reshape(-1, steps, 3)


def over(front, behind):
    return front[..., :3] + (1 - front[..., 3:]) * behind


def helmet(alpha):
    """Make the label of half the size that a segmenter would draw: smooth, with no strands and no gaps."""
    small = cv2.resize(alpha, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return (cv2.GaussianBlur(small, (0, 0), 2) > 0.5).astype(np.uint16)
