"""From a file's code values to the display picture that the networks were trained on.

This is no grade: it only has to look like a photograph. Mattes never carry these colours.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from stereoroto.core.media.settings import Colourspace

Gamut = tuple[tuple[float, float], ...]
"""The chromaticities of red, green, blue and white."""

_D65, _ACES_WHITE = (0.3127, 0.3290), (0.32168, 0.33767)
REC709: Gamut = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06), _D65)
REC2020: Gamut = ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65)
_AP0: Gamut = ((0.7347, 0.2653), (0.0, 1.0), (0.0001, -0.077), _ACES_WHITE)
_AP1: Gamut = ((0.713, 0.293), (0.165, 0.830), (0.128, 0.044), _ACES_WHITE)
_ARRI_WIDE: Gamut = ((0.684, 0.313), (0.221, 0.848), (0.0861, -0.102), _D65)
_S_GAMUT3_CINE: Gamut = ((0.766, 0.275), (0.225, 0.800), (0.089, -0.087), _D65)
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])

_HDR_WHITE_NITS = 203
"""Diffuse white in ITU-R BT.2408."""
_KNEE = 0.8
"""Linear light above this is rolled off, so that highlights keep some detail."""


def _cineon(code: np.ndarray) -> np.ndarray:
    black = 10 ** ((95 - 685) / 300)
    return (10 ** ((1023 * code - 685) / 300) - black) / (1 - black)


def _logc3(code: np.ndarray) -> np.ndarray:
    """Decode ARRI's LogC3 at EI 800."""
    curve = (10 ** ((code - 0.385537) / 0.247190) - 0.052272) / 5.555556
    return np.where(code > 0.149658, curve, (code - 0.092809) / 5.367655)


def _slog3(code: np.ndarray) -> np.ndarray:
    code = 1023 * code
    return np.where(code >= 171.2103, 0.19 * 10 ** ((code - 420) / 261.5) - 0.01, 0.01125 * (code - 95) / 76.2103)


def _acescct(code: np.ndarray) -> np.ndarray:
    return np.where(code > 0.155251, 2 ** (17.52 * code - 9.72), (code - 0.0729055) / 10.540238)


def _pq(code: np.ndarray) -> np.ndarray:
    power = code ** (32 / 2523)
    nits = 10_000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    return nits / _HDR_WHITE_NITS


def _hlg(code: np.ndarray) -> np.ndarray:
    """Decode HLG as on a display of 1,000 nits, with the system gamma applied to each channel."""
    scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene**1.2 / _HDR_WHITE_NITS


@dataclass(frozen=True)
class _Encoding:
    curve: Callable[[np.ndarray], np.ndarray] | None
    """From code values in 0..1 to linear light, in which diffuse white is 1. None if they are linear already."""
    gamut: Gamut


_ENCODINGS: dict[Colourspace, _Encoding] = {
    "linear": _Encoding(None, REC709),
    "acescg": _Encoding(None, _AP1),
    "aces2065": _Encoding(None, _AP0),
    "acescct": _Encoding(_acescct, _AP1),
    "cineon": _Encoding(_cineon, REC709),
    "logc3": _Encoding(_logc3, _ARRI_WIDE),
    "slog3": _Encoding(_slog3, _S_GAMUT3_CINE),
    "pq": _Encoding(_pq, REC2020),
    "hlg": _Encoding(_hlg, REC2020),
}


def to_display(picture: np.ndarray, colourspace: Colourspace) -> np.ndarray:
    """Convert a picture to uint8 sRGB. NaN becomes black, and infinity white."""
    if colourspace == "display":
        if picture.dtype == np.uint8:
            return picture
        return cv2.convertScaleAbs(to_unit(picture).clip(0, 1), alpha=255)
    encoding = _ENCODINGS[colourspace]
    if picture.dtype == np.uint16:
        light = _light_of_codes(colourspace)[picture]
    else:
        light = encoding.curve(to_unit(picture).clip(0, 1)) if encoding.curve else picture
    if encoding.gamut != REC709:
        light = cv2.transform(to_unit(light), gamut_matrix(encoding.gamut, REC709))
    with np.errstate(over="ignore"):
        return _display_of_halves()[light.astype(np.float16, copy=False).view(np.uint16)]


def to_unit(picture: np.ndarray) -> np.ndarray:
    """Convert a picture to finite float32, with an integer type's largest value at 1."""
    if picture.dtype.kind == "u":
        return picture.astype(np.float32) / np.iinfo(picture.dtype).max
    return np.nan_to_num(picture.astype(np.float32), copy=False, posinf=65_504, neginf=0)


@cache
def gamut_matrix(source: Gamut, target: Gamut) -> np.ndarray:
    """Compute the matrix from linear RGB in one gamut to the other, which takes white to white."""

    def to_cones(gamut: Gamut) -> np.ndarray:
        cones = _BRADFORD @ np.array([(x, y, 1 - x - y) for x, y in gamut]).T
        primaries = cones[:, :3] / cones[:, 3:]
        return primaries * np.linalg.solve(primaries, np.ones(3))

    return np.linalg.solve(to_cones(target), to_cones(source))


@cache
def _light_of_codes(colourspace: Colourspace) -> np.ndarray:
    codes, curve = np.linspace(0, 1, 2**16), _ENCODINGS[colourspace].curve
    return (curve(codes) if curve else codes).astype(np.float32)


@cache
def _display_of_halves() -> np.ndarray:
    """Tabulate the display value of every half float, by its bits: one look-up does the whole tone curve."""
    with np.errstate(invalid="ignore"):
        light = to_unit(np.arange(2**16, dtype=np.uint16).view(np.float16)).clip(0)
    excess = (light - _KNEE).clip(0) / (1 - _KNEE)
    light = np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (1 + excess)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)
