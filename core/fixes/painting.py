"""A matte that an artist has painted: reading it, and setting it into a frame's mattes unchanged."""

import io

import cv2
import numpy as np
import OpenEXR

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.matte import Matte

LARGEST = 2**28
"""The most bytes that a painting's file may have."""
_EXR = b"v/1\x01"


def read_painting(name: str, content: bytes, size: tuple[int, int]) -> np.ndarray:
    """Decode a painted matte to coverage in 255ths.

    The matte is the picture's alpha, or its brightness if it has no alpha or is opaque all over.
    """
    try:
        alpha, colour = _exr_planes(content) if content.startswith(_EXR) else _planes(content)
    except (RuntimeError, ValueError, cv2.error) as error:
        raise InputError(f"{name} is cut off, or is not a PNG, TIFF or EXR picture.") from error
    if alpha is not None and colour is not None and (alpha.min() >= 1 or (alpha.max() <= 0 < colour.max())):
        alpha = None
    if (matte := colour if alpha is None else alpha) is None:
        raise InputError(f"{name} has no A, R, G, B or Y channel to take the matte from.")
    if matte.shape != size[::-1]:
        raise InputError(f"{name} is {matte.shape[1]}×{matte.shape[0]}, and the film is {size[0]}×{size[1]}.")
    return np.rint(255 * np.nan_to_num(matte).clip(0, 1)).astype(np.uint8)


def with_painting(matte: Matte, person: int, alpha: np.ndarray) -> Matte:
    """Replace one person's coverage in a matte with a painted one.

    What the person leaves of a pixel goes to whichever of its two holders had most nearly that much.
    """
    touched = (alpha > 0) | (matte.owner == person) | (matte.other == person)
    share = matte.share.astype(np.int16)
    owner_fits = np.abs(alpha - share) <= np.abs(255 - share - alpha)
    keeps_owner = (matte.owner != person) & (owner_fits | (matte.other == person) | (share == 0))
    rest = np.where(keeps_owner, matte.owner, matte.other)
    mostly, left = alpha > 127, np.minimum(alpha, 255 - alpha)
    painted = np.where(mostly, person, rest), np.where(mostly, rest, person) * (left > 0), left
    old = matte.owner, matte.other, matte.share
    return Matte(*(np.where(touched, new, was).astype(was.dtype) for new, was in zip(painted, old, strict=True)))


def _planes(content: bytes) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Decode a PNG or TIFF to its alpha, if it has one, and its brightness."""
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if picture is None:
        raise ValueError("it cannot be decoded")
    picture = np.atleast_3d(picture / np.float32(np.iinfo(picture.dtype).max if picture.dtype.kind in "iu" else 1))
    return picture[..., 3] if picture.shape[2] == 4 else None, picture[..., :3].max(axis=2)


def _exr_planes(content: bytes) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Decode an EXR to its alpha and its brightness, over the whole frame: Nuke writes only the box painted in."""
    with OpenEXR.File(io.BytesIO(content), separate_channels=True) as file:
        if not file.parts:
            raise ValueError("it is damaged")
        windows = (file.header()[name] for name in ("dataWindow", "displayWindow"))
        data, display = (Box(*low.tolist(), *(high + 1).tolist()) for low, high in windows)
        planes = {
            name: Patch(data, channel.pixels.astype(np.float32)).over(display, 0)
            for name, channel in file.channels().items()
            if name in ("A", "R", "G", "B", "Y")
        }
    alpha = planes.pop("A", None)
    return alpha, np.max(list(planes.values()), axis=0) if planes else None
