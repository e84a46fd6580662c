"""Histograms of oriented gradients, of the grey picture and of its disparity, and linear filters over them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stereoroto.core.base.compiled import compiled
from stereoroto.core.base.footage import Frame
from stereoroto.core.base.geometry import Box

Features = Literal["hog", "hogdisp", "hogcomb"]
"""Histograms of the grey picture, of the disparity, or of both."""
FEATURES: tuple[Features, ...] = get_args(Features)

CELL = 4
"""A cell's side in pixels. The picture is resampled to suit."""
LARGEST = 0.5
"""No feature is larger."""
_BINS = 18
_PER_PLANE = _BINS + _BINS // 2 + 4
_QUIET = 60.0
"""Added to the norm of each block of cells, so that grain on a flat wall is not amplified into an edge."""
_LEVELS_PER_PIXEL = 8.0
"""A step of one pixel in disparity counts as this many levels of grey."""


def depth_of(features: Features) -> int:
    """Count the numbers that describe a cell. The last of them says that it lies outside the picture."""
    return _PER_PLANE * (2 if features == "hogcomb" else 1) + 1


@dataclass(frozen=True)
class Grid:
    """Square cells laid over a picture. They may reach beyond it."""

    corner: np.ndarray
    """(x, y) of the top left, in the picture's pixels."""
    cell: float
    rows: int
    columns: int


@dataclass(frozen=True)
class FramePlanes:
    """A frame as the classic models see it: its grey picture, and its disparity if it has any."""

    grey: np.ndarray
    disparity: np.ndarray | None = None
    """In pixels."""

    @staticmethod
    @lru_cache(maxsize=1)
    def of(frame: Frame) -> FramePlanes:
        """Take a frame's planes. The latest are kept, so that everyone in a frame shares their octaves."""
        disparity = frame.disparity.pixels if frame.disparity else None
        return FramePlanes(cv2.cvtColor(frame.picture, cv2.COLOR_RGB2GRAY), disparity)

    def within(self, box: Box) -> FramePlanes:
        """Crop the planes to a box."""
        return FramePlanes(self.grey[box.slices], None if self.disparity is None else self.disparity[box.slices])

    @cached_property
    def mirrored(self) -> FramePlanes:
        return FramePlanes(cv2.flip(self.grey, 1), None if self.disparity is None else cv2.flip(self.disparity, 1))

    def describe(self, features: Features, grid: Grid) -> np.ndarray:
        """Compute the features of a grid's cells, as float32 of shape (rows, columns, depth)."""
        # The octave that is at most about twice too fine, so that interpolation is enough to resample it.
        octave = int(np.clip(np.log2(grid.cell / CELL) + 0.2, 0, len(self._octaves) - 1))
        step = grid.cell / CELL / 2**octave
        shift = (grid.corner - grid.cell) / 2**octave + step / 2 - 0.5
        to_octave, size = np.column_stack([step * np.eye(2), shift]), CELL * np.array([grid.columns + 2, grid.rows + 2])
        cells = np.zeros((grid.rows, grid.columns, depth_of(features)), np.float32)
        for k, plane in enumerate({"hog": (0,), "hogdisp": (1,), "hogcomb": (0, 1)}[features]):
            flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            resampled = cv2.warpAffine(self._octaves[octave][plane], to_octave, size, flags=flags, borderMode=border)
            cells[..., k * _PER_PLANE : (k + 1) * _PER_PLANE] = hog(resampled)
        x, y = (at + grid.cell * (np.arange(n) + 0.5) for at, n in zip(grid.corner, cells.shape[1::-1], strict=True))
        outside = ((y < 0) | (y > self.grey.shape[0]))[:, None] | (x < 0) | (x > self.grey.shape[1])
        cells[outside] = LARGEST * np.eye(cells.shape[2])[-1]
        return cells

    @cached_property
    def _octaves(self) -> list[list[np.ndarray]]:
        planes = [self.grey, *([] if self.disparity is None else [self.disparity * _LEVELS_PER_PIXEL])]
        octaves = [[plane.astype(np.float32) for plane in planes]]
        while min(octaves[-1][0].shape) >= 16:
            octaves.append([cv2.resize(one, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for one in octaves[-1]])
        return octaves


def hog(picture: np.ndarray) -> np.ndarray:
    """Compute Felzenszwalb et al.'s (2010) 31 numbers for each cell but the outermost, which only normalise the others.

    They are 18 directions, 9 orientations that ignore which side is brighter, and the energy in four blocks.
    """
    gradients = (cv2.Sobel(picture, cv2.CV_32F, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
    return _normalised(_histograms(*cv2.cartToPolar(*gradients)))


@compiled(cache=True, fastmath=True)
def _histograms(strength: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Sum the gradients in each cell. A pixel votes for its nearest direction, in the four nearest cells."""
    rows, columns = strength.shape[0] // CELL, strength.shape[1] // CELL
    votes = np.zeros((rows + 2, columns + 2, _BINS), np.float32)
    for y in range(rows * CELL):
        row, down = (y + CELL // 2) // CELL, ((y + CELL // 2) % CELL + 0.5) / CELL
        for x in range(columns * CELL):
            column, across = (x + CELL // 2) // CELL, ((x + CELL // 2) % CELL + 0.5) / CELL
            direction = int(angle[y, x] * (_BINS / (2 * np.pi)) + 0.5) % _BINS
            upper, lower = strength[y, x] * (1 - down), strength[y, x] * down
            votes[row, column, direction] += upper * (1 - across)
            votes[row, column + 1, direction] += upper * across
            votes[row + 1, column, direction] += lower * (1 - across)
            votes[row + 1, column + 1, direction] += lower * across
    return votes[1:-1, 1:-1].copy()


@compiled(cache=True, fastmath=True)
def _normalised(votes: np.ndarray) -> np.ndarray:
    half, clip = _BINS // 2, np.float32(0.2)
    energy = ((votes[..., :half] + votes[..., half:]) ** 2).sum(axis=2)
    scales = 1 / np.sqrt(energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:] + np.float32(_QUIET**2))
    cells = np.zeros((votes.shape[0] - 2, votes.shape[1] - 2, _PER_PLANE), np.float32)
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            for block in range(4):
                scale, total = np.float32(scales[y + block // 2, x + block % 2]), np.float32(0)
                for k in range(half):
                    one, other = votes[y + 1, x + 1, k] * scale, votes[y + 1, x + 1, k + half] * scale
                    cells[y, x, k] += min(one, clip) / 2
                    cells[y, x, k + half] += min(other, clip) / 2
                    cells[y, x, _BINS + k] += min(one + other, clip) / 2
                    total += min(one + other, clip)
                cells[y, x, _BINS + half + block] = total * (LARGEST / 1.8)
    return cells


def responses(cells: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Score (n, height, width, depth) filters at each place where they fit, by their top left cell: (n, y, x)."""
    count, height, width, _ = filters.shape
    # One matrix product scores every row of every filter on every row of the picture.
    runs = np.ascontiguousarray(sliding_window_view(cells, width, axis=1).swapaxes(2, 3))
    rows, columns = runs.shape[:2]
    by_row = filters.reshape(count * height, -1) @ runs.reshape(rows * columns, -1).T
    by_row = by_row.reshape(count, height, rows, columns)
    total = by_row[:, 0, : rows - height + 1].copy()
    for k in range(1, height):
        total += by_row[:, k, k : rows - height + 1 + k]
    return total
