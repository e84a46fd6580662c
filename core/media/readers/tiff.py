"""TIFF pictures, through libtiff: FFmpeg either paints over a damaged strip or rejects every tag it does not know."""

from typing import Any

import cv2
import numpy as np

from stereoroto.core.media.limits import check_size
from stereoroto.core.media.readers.source import Views


def read_tiff(name: str, content: bytes, *, deep: bool) -> Views:
    """Decode a TIFF picture. Raises ValueError if the file is damaged."""
    try:
        picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        raise ValueError(str(error)) from error
    if picture is None or picture.dtype not in (np.uint8, np.uint16, np.float32):
        raise ValueError("it holds no whole picture")
    check_size(name, picture.shape[1], picture.shape[0])
    if picture.dtype == np.uint16 and not deep:
        picture = cv2.convertScaleAbs(picture, alpha=1 / 257)
    return (cv2.cvtColor(picture, cv2.COLOR_BGR2RGB),)


def describe_tiff(name: str, content: bytes) -> dict[str, Any]:
    """Read the fields of a `Source` from a TIFF picture. Raises ValueError if the file is damaged."""
    (picture,) = read_tiff(name, content, deep=True)
    return {"codec": "tiff", "colourspace": "linear" if picture.dtype == np.float32 else None}
