"""Multi-view OpenEXR: a matte channel for each person and one for all, with disparity as Nuke has it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenEXR

from stereoroto.core.base.disparity import Disparity
from stereoroto.core.base.files import whole_file
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.rig import Rig
from stereoroto.core.export.order import Clip
from stereoroto.core.export.spelling import in_identifier
from stereoroto.core.media.film import Rectangle
from stereoroto.core.stereo.disparity import fill_from_behind

_HALVES = (np.arange(256) / 255).astype(np.float16)
_FASTEST_TIMECODE = 30
"""SMPTE 12M, and so OpenEXR's attribute, has no room for more frames in a second."""


def layer_of(name: str) -> str:
    return f"matte_{in_identifier(name)}"


def write_exr(clip: Clip) -> None:
    eyes, stereo = clip.order.eyes, len(clip.film.eyes) == 2
    for frame in clip.frames:
        channels = {}
        for eye in eyes:
            view = f"{eye}." * stereo
            for name, alpha in clip.alphas(frame, eye):
                # A bare name belongs to the first view. One in a layer has a view only if it says so.
                bare = f"{view * (eye != eyes[0])}A"
                channels[bare if name == clip.together else f"{layer_of(name)}.{view}mask"] = _HALVES[alpha]
        if depth := clip.shot.stereo(frame):
            channels |= _vectors(*depth, clip.shot.result.active, clip.film.size)
        save_exr(clip.path(frame=frame), clip, frame, channels, {"multiView": list(eyes)} if stereo else {})


def save_exr(path: Path, clip: Clip, frame: int, channels: dict[str, np.ndarray], extra: Mapping[str, Any]) -> None:
    """Lossless, with the source's rate, timecode and pixel shape."""
    film, timecode = clip.film, clip.timecode(frame)
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "pixelAspectRatio": float(film.pixel_aspect), **extra}
    header |= {"framesPerSecond": film.rate, "stereoroto/timecode": timecode}
    if film.rate <= _FASTEST_TIMECODE:
        header["timeCode"] = time = OpenEXR.TimeCode()
        time.hours, time.minutes, time.seconds, time.frame = map(int, re.split("[:;]", timecode))
        time.dropFrame = ";" in timecode
    with whole_file(path) as partial:
        OpenEXR.File(header, channels).write(str(partial))


def _vectors(rig: Rig, disparity: Disparity, active: Rectangle, size: tuple[int, int]) -> dict[str, np.ndarray]:
    """disparityR leads from each left pixel to the right eye, and disparityL back. In Nuke, y runs up."""
    left, box = disparity.pixels, Box.of(disparity.steps)
    landing = box.grid()
    landing[..., 0] -= left
    drop = rig.drop(box.grid(), box)
    rows = box.grid()
    rows[..., 1] -= drop
    right = cv2.remap(_from_the_right(left), rows, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    across, down = active.width / box.width, active.height / box.height
    fields = {
        "disparityR.x": -left * np.float32(across),
        "disparityR.y": -rig.drop(landing, box) * down,
        "disparityL.x": right * np.float32(across),
        "disparityL.y": drop * down,
    }
    channels = {}
    for name, field in fields.items():
        channels[name] = np.zeros(size[::-1], np.float32 if name.endswith("x") else np.float16)
        enlarged = cv2.resize(field, (active.width, active.height), interpolation=cv2.INTER_NEAREST_EXACT)
        channels[name][active.slices] = enlarged
    return channels


def _from_the_right(left: np.ndarray) -> np.ndarray:
    """The same disparity at the right eye's columns. Of the pixels that land on one place, the nearest is seen."""
    x = np.rint(np.arange(left.shape[1]) - left).astype(int)
    inside = (x >= 0) & (x < left.shape[1])
    right = np.full(left.shape, np.nan, np.float32)
    np.fmax.at(right, (np.nonzero(inside)[0], x[inside]), left[inside])
    return fill_from_behind(right, float(left.min()))
