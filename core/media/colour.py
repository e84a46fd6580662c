"""From a file's code values to the display picture that the networks were trained on, through OpenColorIO.

This is no grade: it only has to look like a photograph. Mattes never carry these colours.
"""

import hashlib
import os
import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, Literal

import cv2
import numpy as np
import PyOpenColorIO as ocio

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.limits import LARGEST_LUT
from stereoroto.core.media.locations import local_file, locate, read_file, refusing_unreadable
from stereoroto.core.media.settings import MediaSettings

STUDIO_CONFIG = "ocio://studio-config-latest"
_LINEAR = "Linear Rec.709 (sRGB)"
SHORT_NAMES = {
    "display": "Raw",
    "linear": _LINEAR,
    "cineon": _LINEAR,  # The studio config has no such space, so its curve is put before this one.
    "acescg": "ACEScg",
    "aces2065": "ACES2065-1",
    "acescct": "ACEScct",
    "logc3": "ARRI LogC3 (EI800)",
    "logc4": "ARRI LogC4",
    "slog3": "S-Log3 S-Gamut3.Cine",
    "log3g10": "Log3G10 REDWideGamutRGB",
    "vlog": "V-Log V-Gamut",
    "applelog": "Apple Log",
    "pq": "Rec.2100-PQ - Display",
    "hlg": "Rec.2100-HLG - Display",
}
_HDR_WHITE = 2.03
"""Diffuse white in ITU-R BT.2408, in hundreds of nits."""
_KNEE = 0.8
"""Linear light above this is rolled off, so that highlights keep some detail."""
_FAULTS = ocio.Exception, ocio.ExceptionMissingFile
_DEPTHS = {"B": ocio.BIT_DEPTH_UINT8, "H": ocio.BIT_DEPTH_UINT16, "e": ocio.BIT_DEPTH_F16, "f": ocio.BIT_DEPTH_F32}
_LARGEST = 1000
"""Floats are clamped to this, far above white, so that no infinity meets another in a matrix."""
_Tone = Literal["light", "bounded light", "display"]
_Way = tuple[list[Any], _Tone]
"""Some transforms, and what they give: linear Rec. 709, which may be bounded by white, or display values."""


class Lut(Frozen):
    """A show's own way to the display: a LUT file, or a colourspace of its OpenColorIO config."""

    location: str
    digest: str
    colourspace: str | None = None
    """Its name in the config at `location`."""


def choose_colour(settings: MediaSettings) -> tuple[str | None, Lut | None]:
    """Look up the colourspace that the settings name, and the show's own transform. Raises InputError."""
    if settings.lut:
        return None, _load(locate(settings.lut), None)[0]
    if (typed := settings.colourspace) is None:
        if settings.ocio:
            raise InputError(f"Give --colourspace too, to say which space of {settings.ocio} the footage is in.")
        return None, None
    # $OCIO is set for all of a facility's programs, so it does not change what a short name means.
    known = []
    if config := settings.ocio or (_plain(typed) not in SHORT_NAMES and os.environ.get("OCIO")):
        location = config if config.startswith("ocio://") else locate(config)
        if space := _config(location).getColorSpace(typed):
            return space.getName(), _load(location, space.getName())[0]
        known = list(_config(location).getColorSpaceNames())
    if _plain(typed) in SHORT_NAMES:
        return _plain(typed), None
    if space := _studio().getColorSpace(typed):
        return next((short for short, name in SHORT_NAMES.items() if name == space.getName()), space.getName()), None
    known += [*SHORT_NAMES, *_studio().getColorSpaceNames()]
    close = [name for name in known if _plain(typed) in _plain(name)] or get_close_matches(typed, known)
    hint = f"perhaps {' or '.join(close[:4])}" if close else "--ocio gives the show's own config"
    raise InputError(f"There is no colourspace called {typed}; {hint}.")


def to_display(picture: np.ndarray, colourspace: str, lut: Lut | None = None) -> np.ndarray:
    """Convert a picture to uint8 sRGB. NaN becomes black, and infinity white."""
    if colourspace == "display" and lut is None and picture.dtype.kind == "u":
        return picture if picture.dtype == np.uint8 else cv2.convertScaleAbs(picture, alpha=1 / 257)
    return _converter(colourspace, lut, picture.dtype.char)(np.ascontiguousarray(picture))


def to_unit(picture: np.ndarray) -> np.ndarray:
    """Convert a picture to finite float32, with an integer type's largest value at 1."""
    if picture.dtype.kind == "u":
        return picture.astype(np.float32) / np.iinfo(picture.dtype).max
    return np.nan_to_num(picture.astype(np.float32), copy=False, posinf=65_504, neginf=0)


@lru_cache(maxsize=16)
def _converter(colourspace: str, lut: Lut | None, kind: str) -> Callable[[np.ndarray], np.ndarray]:
    """Make the function from pictures of one type to the display. It ends in one look-up, by the bits of a half."""
    if lut:
        found, (steps, tone) = _load(lut.location, lut.colourspace)
        if found != lut:
            raise InputError(f"{lut.location} has changed since the film was probed.")
    else:
        steps, tone = _way(_studio(), SHORT_NAMES.get(colourspace, colourspace))
        steps = [_cineon(), *steps] if colourspace == "cineon" else steps
    if kind in "ef":
        steps = [ocio.RangeTransform(-_LARGEST, _LARGEST, -_LARGEST, _LARGEST), *steps]
    table = _tone_table(tone)
    engine = _processor(steps).getOptimizedCPUProcessor(_DEPTHS[kind], _DEPTHS["e"], ocio.OPTIMIZATION_DEFAULT)

    def convert(picture: np.ndarray) -> np.ndarray:
        engine.apply(_described(picture), _described(light := np.empty(picture.shape, np.float16)))
        return cv2.LUT(light.view(np.uint16), table)

    if kind not in "eH" or engine.hasChannelCrosstalk():
        return convert
    whole = convert(_every_code().view(kind))
    whole = whole if np.ptp(whole, axis=2).any() else whole[..., 0].copy()
    return lambda picture: cv2.LUT(picture.view(np.uint16), whole)


def _load(location: str, colourspace: str | None) -> tuple[Lut, _Way]:
    """Read a LUT, or a colourspace of a config, as transforms that need no file. Raises InputError."""
    ocio.ClearAllCaches()
    try:
        if colourspace:
            way = _way(_config(location), colourspace)
            digest = _processor(way[0]).getCacheID()
        else:
            with refusing_unreadable(location):
                content = read_file(location, limit=LARGEST_LUT)
            digest = hashlib.sha256(content).hexdigest()
            with local_file(location, content.removeprefix("\N{BYTE ORDER MARK}".encode())) as path:
                table = _processor([ocio.FileTransform(path, interpolation=ocio.INTERP_BEST)])
            way = [table.createGroupTransform()], "display"
    except _FAULTS as error:
        if colourspace:
            raise InputError(f"{colourspace} of {location} cannot be used: {str(error).splitlines()[0]}") from error
        raise InputError(f"{location} is not a LUT that can be read, such as a .cube, .3dl, .csp or .clf.") from error
    return Lut(location=location, digest=digest, colourspace=colourspace), way


def _way(config: Any, name: str) -> _Way:
    """Find the way from a colourspace of a config towards sRGB."""
    space = config.getColorSpace(name)
    if space.isData() or name == _LINEAR:
        return [], "display" if space.isData() else "light"
    try:
        steps = [ocio.Config.GetProcessorToBuiltinColorSpace(config, name, _LINEAR).createGroupTransform()]
    except ocio.Exception:  # Nothing ties an old config to any other, so only its own view can show the picture.
        view = config.getDefaultView(display := config.getDefaultDisplay())
        return [config.getProcessor(name, display, view, ocio.TRANSFORM_DIR_FORWARD).createGroupTransform()], "display"
    if space.getEncoding() == "hdr-video":
        steps.append(ocio.MatrixTransform(np.diag([*[1 / _HDR_WHITE] * 3, 1]).ravel().tolist()))
    return steps, "bounded light" if space.getEncoding() == "sdr-video" else "light"


@cache
def _tone_table(tone: _Tone) -> np.ndarray:
    """Tabulate the display value of every half float, by its bits."""
    with np.errstate(invalid="ignore"):
        values = to_unit(_every_code().view(np.float16)).clip(0)
    if tone == "light":
        excess = (values - _KNEE).clip(0) / (1 - _KNEE)
        values = np.minimum(values, _KNEE) + (1 - _KNEE) * excess / (1 + excess)
    if tone != "display":
        _studio().getProcessor(_LINEAR, "srgb_texture").getDefaultCPUProcessor().applyRGB(values)
    return np.rint(255 * values[0, :, 0].clip(0, 1)).astype(np.uint8)


def _cineon() -> Any:
    """Decode Cineon, which has black at 95, white at 685, and 300 codes to a tenfold light."""
    black = 10 ** ((95 - 685) / 300)
    curve = ocio.LogAffineTransform(*([value] * 3 for value in (300 / 1023, 685 / 1023, 1 - black, black)))
    curve.setBase(10)
    curve.setDirection(ocio.TRANSFORM_DIR_INVERSE)
    return curve


def _every_code() -> np.ndarray:
    """Make a row of grey pixels with every pattern of 16 bits."""
    return np.arange(2**16, dtype=np.uint16)[None, :, None].repeat(3, axis=2)


def _processor(steps: list[Any]) -> Any:
    return ocio.Config.CreateRaw().getProcessor(ocio.GroupTransform(steps))


def _described(picture: np.ndarray) -> Any:
    (height, width, _), strides = picture.shape, picture.strides[::-1]
    return ocio.PackedImageDesc(picture, width, height, 3, _DEPTHS[picture.dtype.char], *strides)


def _config(location: str) -> Any:
    try:
        return ocio.Config.CreateFromFile(location)
    except _FAULTS as error:
        raise InputError(f"{location} is not an OpenColorIO config that can be read: {error}") from error


@cache
def _studio() -> Any:
    return _config(STUDIO_CONFIG)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
