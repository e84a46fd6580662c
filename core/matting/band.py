"""Soft edges with no network: closed-form matting on a narrow band around each label's outline."""

from collections.abc import Sequence

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.base.matte import Matte
from stereoroto.core.matting.closed_form import solve_alpha
from stereoroto.core.matting.fields import signed_distance, size_of
from stereoroto.core.matting.sharing import Shares

_NARROWEST, _WIDEST = 3, 9
"""The half width of the band that may be soft, in pixels of the working size."""
_PULL = 0.4
"""Towards the label's own outline, against the picture's evidence. It grows sevenfold to the edge of the band."""
_NOISE = 2.0
_CONTRAST = 1.08
"""The solver leaves a faint halo on both sides of a crisp edge, which this clips off."""


def soften(labels: np.ndarray, neighbours: Sequence[np.ndarray], picture: np.ndarray, sweeps: int) -> Matte:
    """Make the matte of a full-size picture, which `labels` covers at the working size.

    `neighbours` are the labels of the frames before and after. Where an outline moves it is blurred, so there the
    band that may be soft is wider.
    """
    shares = Shares(size_of(picture))
    for person, extent in regions(labels).items():
        alpha = _alpha(person, extent.grown(_WIDEST + 3) & Box.of(labels), labels, neighbours, picture, sweeps)
        shares.add(person, np.rint(255 * alpha.values).astype(np.uint8), alpha.box)
    return shares.matte()


def _alpha(
    person: int, box: Box, labels: np.ndarray, neighbours: Sequence[np.ndarray], picture: np.ndarray, sweeps: int
) -> Patch:
    distance = signed_distance(labels[box.slices] == person)
    moves = [np.abs(signed_distance(other[box.slices] == person) - distance) for other in neighbours]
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
