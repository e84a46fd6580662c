"""Reading a matte that an artist has painted."""

import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.colour import to_unit
from stereoroto.core.media.locations import local_file
from stereoroto.core.media.readers.stills import Channels, Still, open_still

LARGEST = 2**28
"""The most bytes that a painting's file may have."""


def read_painting(name: str, content: bytes, size: tuple[int, int]) -> np.ndarray:
    """Decode a painted matte to coverage in 255ths.

    The matte is the picture's alpha, or its brightness if it has no alpha or is opaque all over.
    """
    try:
        with local_file(name, content) as path, open_still(path, name) as still:
            alpha, colour = _planes(still)
    except ValueError as error:
        raise InputError(f"{name} is cut off, or is not a PNG, TIFF or EXR picture.") from error
    if alpha is not None and colour is not None and (alpha.min() >= 1 or (alpha.max() <= 0 < colour.max())):
        alpha = None
    if (matte := colour if alpha is None else alpha) is None:
        raise InputError(f"{name} has no A, R, G, B or Y channel to take the matte from.")
    if matte.shape != size[::-1]:
        raise InputError(f"{name} is {matte.shape[1]}×{matte.shape[0]}, and the film is {size[0]}×{size[1]}.")
    return np.rint(255 * matte.clip(0, 1)).astype(np.uint8)


def _planes(still: Still) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Decode a picture to its alpha and its brightness, or None for the one that it lacks."""
    names = {name: place for place, name in enumerate(still.parts[0].channelnames) if name in ("A", "R", "G", "B", "Y")}
    if not names:
        return None, None
    (picture,) = still.decode([Channels(0, list(names.values()))])
    planes = dict(zip(names, np.moveaxis(to_unit(picture), 2, 0), strict=True))
    alpha = planes.pop("A", None)
    return alpha, np.max(list(planes.values()), axis=0) if planes else None
