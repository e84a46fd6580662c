"""Running the edge network from coarse to fine, each time only where the pass before it may have an edge."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.alignment import align
from stereoroto.core.matting.features import Prior, describe
from stereoroto.core.matting.fields import Size, halved, resized, size_of
from stereoroto.core.matting.views import Cutout
from stereoroto.core.models.network import Network

_REACH = 64
"""How far from a label's outline its edge is looked for, in pixels of the working size."""
_LARGEST_STEP = 4
"""From one pass's size to the next."""
_CELL = 16
"""The network's sides are multiples of this. It is shown one cell more on each side than it is asked about."""
_STRIP, _LONGEST = 8, 24
"""A window's height and its greatest width, in cells. The features of one then stay in the processor's cache."""
_BATCH = 4
_MAY_BE_EDGE = -1.5
"""The logit from which a place is looked at more closely."""


def refine(network: Network, own: Cutout, others: Sequence[Cutout], wanted: np.ndarray | None = None) -> np.ndarray:
    """Find a mask's uint8 alpha at the source's size. `wanted` is where, at the working size, if not everywhere."""
    near, sizes = np.abs(own.distance) < _REACH, pass_sizes(size_of(own.mask), size_of(own.picture.source))
    wanted = near if wanted is None else wanted & near
    alpha = resized(own.mask * np.uint8(255), sizes[0])
    if not wanted.any():
        return _hardened(alpha, sizes[-1])
    alignments = [align(own, other, wanted) for other in others]
    for size in sizes:
        prior, pixels = Prior.of(alpha / np.float32(255), own.at(size_of(alpha))), own.at(size)
        views = [(other.at(size), alignment) for other, alignment in zip(others, alignments, strict=True)]
        alpha, edges = _hardened(alpha, size), np.zeros(size[::-1], bool)
        for cores in _batches(list(_windows(wanted, size))):
            answers = network.batch([(describe(pixels, views, prior, core.grown(_CELL))[None],) for core in cores])
            for core, (found, edge) in zip(cores, answers, strict=True):
                kept = core & Box.of(pixels)
                inner = 0, *kept.within(core.grown(_CELL)).slices
                alpha[kept.slices] = cv2.convertScaleAbs(found[inner].clip(0, 1), alpha=255)
                edges[kept.slices] = edge[inner] > _MAY_BE_EDGE
        wanted = edges
    return alpha


def _hardened(alpha: np.ndarray, size: Size) -> np.ndarray:
    return cv2.threshold(resized(alpha, size), 127, 255, cv2.THRESH_BINARY)[1]


def _batches(windows: Sequence[Box]) -> Iterator[Sequence[Box]]:
    return (windows[start : start + _BATCH] for start in range(0, len(windows), _BATCH))


def pass_sizes(working: Size, source: Size) -> list[Size]:
    """List the sizes at which the network looks: half the working size, and on to the source's in equal steps."""
    first = np.array(halved(working))
    steps = max(math.ceil(math.log(math.prod(source / first), _LARGEST_STEP**2) - 0.1), 1)
    return [(round(width), round(height)) for width, height in np.geomspace(first, source, steps + 1)]


def _windows(wanted: np.ndarray, size: Size) -> Iterator[Box]:
    """Cover what is wanted of a picture with boxes of whole cells, strip by strip."""
    columns, rows = (math.ceil(side / _CELL) for side in size)
    cells = np.zeros((rows, columns + 2), np.uint8)
    y, x = np.nonzero(wanted)
    for corner in (0.01, 0.99):
        cells[
            ((y + corner) * (size[1] / len(wanted) / _CELL)).astype(int),
            1 + ((x + corner) * (size[0] / wanted.shape[1] / _CELL)).astype(int),
        ] = 1
    for top in range(0, rows, _STRIP):
        strip = cells[top : top + _STRIP]
        # A gap that is no wider than two margins costs nothing to fill.
        used = cv2.morphologyEx(strip.max(axis=0, keepdims=True), cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8))[0, 1:-1]
        for start, stop in np.flatnonzero(np.diff(used, prepend=0, append=0)).reshape(-1, 2).tolist():
            for left in range(start, stop, _LONGEST):
                if (box := Box.around(strip[:, 1 + left : 1 + min(left + _LONGEST, stop)]).moved(left, top)).area:
                    yield Box(*(_CELL * side for side in box))
