"""Saving one OpenEXR file, for the formats that are made of them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR

from stereoroto.core.base.files import whole_file
from stereoroto.core.export.spec import Excerpt

_FASTEST_TIMECODE = 30
"""SMPTE 12M, and so OpenEXR's attribute, has no room for more frames in a second."""


def save_exr(
    path: Path, excerpt: Excerpt, frame: int, channels: dict[str, np.ndarray], extra: Mapping[str, Any]
) -> None:
    """Save channels losslessly, with the source's window, rate, timecode and pixel shape, and `extra` in the header."""
    film, timecode = excerpt.film, excerpt.timecode(frame)
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "pixelAspectRatio": float(film.pixel_aspect), **extra}
    corner = np.array(excerpt.reel.sources[0].corner, np.int32)
    header |= dict.fromkeys(("displayWindow", "dataWindow"), (corner, corner + np.array(film.size, np.int32) - 1))
    header |= {"framesPerSecond": film.rate, "stereoroto/timecode": timecode}
    if film.rate <= _FASTEST_TIMECODE:
        header["timeCode"] = time = OpenEXR.TimeCode()
        time.hours, time.minutes, time.seconds, time.frame = map(int, re.split("[:;]", timecode))
        time.dropFrame = ";" in timecode
    with whole_file(path) as partial:
        OpenEXR.File(header, channels).write(str(partial))
