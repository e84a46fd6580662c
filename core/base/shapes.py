"""An animated, closed Bézier shape, as a roto artist would draw it. Places in it are complex, x + iy, with y down."""

from dataclasses import dataclass
from functools import cache

import numpy as np

STEPS = 8
"""The sides of a polygon for each span of a curve."""


@dataclass(frozen=True, eq=False)
class Shape:
    """Its points lie in a space of their own, with square pixels, which a transform takes to the picture."""

    part: str
    name: str
    """The part's, with a number if the part is in several pieces."""
    keys: list[int]
    """The frame numbers on which its points are keyed. Between them they move in straight lines."""
    points: np.ndarray
    """(key, point, 3): each point's incoming handle, the point, and its outgoing handle. They run clockwise."""
    feathers: np.ndarray
    """(key, point): the width of the soft edge, in the shape's own space. The curve runs along its middle."""
    frames: list[int]
    """Its lifetime. It may have gaps."""
    offsets: np.ndarray
    turns: np.ndarray
    """On each of those frames, a point p lies at offset + turn × p. So a turn is a rotation and a scale."""
    pixel_aspect: float = 1

    def outline(self, frame: int) -> np.ndarray | None:
        """Draw it as an (n, 2) polygon in the source's pixels, whole at their centres; None outside its lifetime."""
        if (points := self.placed(frame)) is None:
            return None
        curve = along_curve(points)
        return np.column_stack([curve.real / self.pixel_aspect, curve.imag])

    def placed(self, frame: int, points: np.ndarray | None = None) -> np.ndarray | None:
        """Put its points, or others with the same keys, in their places on a frame, with x times the pixel aspect."""
        row = int(np.searchsorted(self.frames, frame))
        if self.frames[row : row + 1] != [frame]:
            return None
        own = between_keys(self.keys, self.points if points is None else points, np.array([frame]))[0]
        return self.offsets[row] + self.turns[row] * own

    @property
    def normals(self) -> np.ndarray:
        """(key, point): unit vectors that point outwards."""
        return np.exp(1j * np.angle(-1j * (self.points[..., 2] - self.points[..., 0])))

    @property
    def cores(self) -> np.ndarray:
        """Its points, moved in to where the feather begins. Most programs feather outwards from there."""
        return self.points - (self.normals * self.feathers / 2)[..., None]


def key_weights(keys: list[int] | np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find for each frame the places of the keys before and after it, and the weight of the one after."""
    place = np.interp(frames, keys, np.arange(len(keys)))
    before = place.astype(int).clip(max=max(len(keys) - 2, 0))
    return before, (before + 1).clip(max=len(keys) - 1), place - before


def between_keys(keys: list[int] | np.ndarray, values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Interpolate values, of which the first axis is the key, on some frames."""
    before, after, share = key_weights(keys, frames)
    return values[before] + share.reshape(-1, *[1] * (values.ndim - 1)) * (values[after] - values[before])


def along_curve(points: np.ndarray) -> np.ndarray:
    """Sample a closed curve from its points, of shape (…, point, 3), at `STEPS` places in each span."""
    following = np.roll(points, -1, axis=-2)
    spans = np.stack([points[..., 1], points[..., 2], following[..., 0], following[..., 1]], axis=-1)
    return (spans @ _bernstein()).reshape(*points.shape[:-2], -1)


@cache
def _bernstein() -> np.ndarray:
    t = np.arange(STEPS) / STEPS
    return np.array([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
