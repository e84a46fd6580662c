"""Soft edges at the source's resolution, from labels at the working size."""

from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import Field

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.base.matte import Matte
from stereoroto.core.matting.closed_form import solve_alpha

_NARROWEST, _WIDEST = 3, 9
"""The half width of the band that may be soft, in pixels of the working size."""
_PULL = 0.4
"""Towards the label's own outline, against the picture's evidence. It grows sevenfold to the edge of the band."""
_NOISE = 2.0
_CONTRAST = 1.08
"""The solver leaves a faint halo on both sides of a crisp edge, which this clips off."""


class MatteSettings(Frozen):
    sweeps: int = Field(12, ge=0, le=200)
    """Of the matting solver. With 0, edges are only anti-aliased."""


def soften(
    labels: np.ndarray, neighbours: Sequence[np.ndarray], plate: np.ndarray, active: Box, settings: MatteSettings
) -> Matte:
    """Make the matte of a full-size plate, whose active picture `labels` covers.

    `neighbours` are the labels of the frames before and after. Where an outline moves it is blurred, so there the
    band that may be soft is wider.
    """
    owner, other = (np.zeros(plate.shape[:2], np.uint16) for _ in range(2))
    most, second, total = (np.zeros(plate.shape[:2], np.float32) for _ in range(3))
    boxes = []
    for person, extent in regions(labels).items():
        box = extent.grown(_WIDEST + 3) & Box.of(labels)
        alpha = _alpha(person, box, labels, neighbours, plate[active.slices], settings.sweeps)
        boxes.append(alpha.box.moved(active.left, active.top))
        region = boxes[-1].slices
        total[region] += alpha.values
        _rank(alpha.values, person, owner[region], other[region], most[region], second[region])
    share = np.zeros(plate.shape[:2], np.uint8)
    if boxes:
        region = Box.hull(boxes).slices
        _rank(1 - total[region], 0, owner[region], other[region], most[region], second[region])
        share[region] = np.rint(255 * second[region] / (most[region] + second[region])).clip(0, 127)
        other[region] *= share[region] > 0
    return Matte(owner, other, share)


def _rank(
    alpha: np.ndarray, person: int, owner: np.ndarray, other: np.ndarray, most: np.ndarray, second: np.ndarray
) -> None:
    """Enter one more coverage into each pixel's two largest."""
    np.copyto(other, person, where=alpha > second)
    np.copyto(other, owner, where=alpha > most)
    np.copyto(owner, person, where=alpha > most)
    np.maximum(second, np.minimum(alpha, most), out=second)
    np.maximum(most, alpha, out=most)


def _alpha(
    person: int, box: Box, labels: np.ndarray, neighbours: Sequence[np.ndarray], picture: np.ndarray, sweeps: int
) -> Patch:
    distance = _signed_distance(labels[box.slices] == person)
    moves = [np.abs(_signed_distance(other[box.slices] == person) - distance) for other in neighbours]
    speed = cv2.blur(np.min(moves, axis=0).clip(0, 30), (9, 9)) if moves else np.zeros_like(distance)
    # With a half-open shutter, the blur reaches a quarter of a frame's motion to each side.
    blur = np.minimum(speed / 4, _WIDEST - _NARROWEST)

    zoom = np.array(picture.shape[1::-1]) / labels.shape[::-1]
    full = Box(*np.rint(np.array(box) * np.tile(zoom, 2)).astype(int).tolist())
    if not full.area:
        return Patch(full, np.zeros((full.height, full.width), np.float32))
    back = np.column_stack([np.diag(1 / zoom), (np.array(full[:2]) + 0.5) / zoom - 0.5 - box[:2]])
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    distance, blur = (
        cv2.warpAffine(field, back, (full.width, full.height), None, flags, border)
        for field in (cv2.GaussianBlur(distance, (0, 0), 0.6), blur)
    )
    prior = np.clip(0.5 + distance / (1.5 + 1.8 * blur), 0, 1)
    if not sweeps:
        return Patch(full, prior)
    depth = np.square(distance / (_NARROWEST + blur))
    pull = (depth < 1) * (1 + 6 * depth) * np.float32(_PULL / zoom.prod())
    alpha = solve_alpha(picture[full.slices], prior, pull, _NOISE, sweeps)
    return Patch(full, (0.5 + (alpha - 0.5) * _CONTRAST).clip(0, 1))


def _signed_distance(mask: np.ndarray) -> np.ndarray:
    """Measure the distance from the outline in pixels, positive inside."""
    inside, outside = (cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3) for side in (mask, ~mask))
    return np.where(mask, inside - 0.5, 0.5 - outside).clip(-99, 99)
