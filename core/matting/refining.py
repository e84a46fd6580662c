"""Running the edge network from coarse to fine, each time only where the pass before it may have an edge."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.matting.alignment import align
from stereoroto.core.matting.features import Alignment, Prior, describe
from stereoroto.core.matting.fields import Size, halved, resized, size_of
from stereoroto.core.matting.views import Cutout
from stereoroto.core.models.network import Network

_REACH, _NEAR = 64, 5
"""How far from a label's outline its edge is looked for, in working pixels: in a close-up, and elsewhere."""
_THICK = 56
"""Half the width from which a part of someone is in close-up."""
_FINER = 1.5
"""How much larger than the working size a source must be to need a pass of its own."""
_LARGEST_STEP = 4
"""From one pass's size to the next."""
_CELL, _MARGIN = 16, 8
"""The network's sides are multiples of a cell. It is shown a margin around what it is asked about."""
_STRIP, _LONGEST = 8, 16
"""A window's height and its greatest width, in cells. The features of one then stay in the processor's cache."""
_BATCH = 4
_MAY_BE_EDGE = -0.5
"""The logit from which a place is looked at more closely."""


def refine(network: Network, own: Cutout, others: Sequence[Cutout], wanted: np.ndarray | None = None) -> np.ndarray:
    """Find a mask's uint8 alpha at the source's size. `wanted` is where, at the working size, if not everywhere.

    A segmenter errs in proportion to what it draws. So a close-up's outline is first repaired at half the working size,
    where the network sees far. A whole body's is near the truth already, and its limbs would be lost at that size.
    """
    working, source = size_of(own.mask), size_of(own.picture.source)
    wanted, depth = np.ones_like(own.mask) if wanted is None else wanted, np.abs(own.distance)
    alpha, is_thick = own.mask * np.uint8(255), _thick(own.distance)
    wide, narrow = wanted & is_thick & (depth < _REACH), wanted & ~is_thick & (depth < _NEAR)
    if not (wide.any() or narrow.any()):
        return _hardened(alpha, source)
    around = wanted & (depth < np.where(is_thick, _REACH, _REACH // 2))
    aligned = [(other, alignment) for other in others if (alignment := align(own, other, around))]
    look, (first, *later) = partial(_pass, network, own, aligned), pass_sizes(working, source)

    edges = np.zeros_like(own.mask)
    if wide.any():
        coarse, found = (resized(one, working) for one in look(first, resized(alpha, first), wide))
        alpha, edges = np.where(is_thick, coarse, alpha), (found > 0) & wide
    if narrow.any() and source[0] > _FINER * working[0]:
        fine, found = look(working, alpha, narrow)
        alpha, narrow = np.where(is_thick, alpha, fine), found > 0
    edges |= narrow
    for size in later:
        alpha, edges = look(size, alpha, edges)
    return alpha


def _pass(
    network: Network,
    own: Cutout,
    others: Sequence[tuple[Cutout, Alignment]],
    size: Size,
    rough: np.ndarray,
    wanted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Refine a uint8 alpha at one size, and mark where an edge may be. Where it is not wanted, it is made hard."""
    small = halved(size_of(own.mask))
    prior = replace(Prior.of(resized(rough, small) / np.float32(255), own.at(small)), alpha=rough / np.float32(255))
    pixels, views = own.at(size), [(other.at(size), alignment) for other, alignment in others]
    alpha, edges = _hardened(rough, size), np.zeros(size[::-1], np.uint8)
    for cores in _batches(list(_windows(wanted, size))):
        described = [describe(pixels, views, prior, core.grown(_MARGIN)) for core in cores]
        answers = network.batch([(features[None],) for features in described])
        for core, features, (planes,) in zip(cores, described, answers, strict=True):
            kept = core & Box.of(pixels)
            (correction, edge), inner = planes[0], kept.within(core.grown(_MARGIN)).slices
            found = features[*inner, 0] + correction[inner]
            alpha[kept.slices] = cv2.convertScaleAbs(found.clip(0, 1), alpha=255)
            edges[kept.slices] = edge[inner] > _MAY_BE_EDGE
    return alpha, edges


def _thick(distance: np.ndarray) -> np.ndarray:
    """Mark what lies within reach of a part of a mask that is as thick as a head in a close-up."""
    step = 8
    cores = (distance[::step, ::step] > _THICK).view(np.uint8)
    if not cores.any():
        return np.zeros(distance.shape, bool)
    near = cv2.distanceTransform(1 - cores, cv2.DIST_L2, 3) < (_THICK + 2 * _REACH) / step
    return cv2.resize(near.view(np.uint8), size_of(distance), interpolation=cv2.INTER_NEAREST) > 0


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
    x, y = cv2.findNonZero(wanted.view(np.uint8)).reshape(-1, 2).T if wanted.any() else np.empty((2, 0))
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
