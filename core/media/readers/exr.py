"""OpenEXR pictures: views, data and display windows, and what the header says of colour and time."""

import io
from fractions import Fraction
from typing import Any

import numpy as np
import OpenEXR

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.limits import MOST_PIXELS, check_size
from stereoroto.core.media.readers.source import Views
from stereoroto.core.media.settings import Colourspace

Header = dict[str, Any]
Channels = tuple[int, tuple[str, ...]]
"""A part, and the names in it of red, green and blue, or of luminance three times."""

_RED_PRIMARIES: dict[Colourspace, tuple[float, float]] = {"aces2065": (0.7347, 0.2653), "acescg": (0.713, 0.293)}


def read_exr(name: str, content: bytes) -> Views:
    """Decode each view's display window, black where it has no data. Raises ValueError if the file is damaged."""
    headers = _headers(name, content)
    with _parsed(content, header_only=False) as file:
        # The library skips a part that it cannot decode.
        if len(file.parts) != len(headers):
            raise ValueError("a part is damaged")
        return tuple(
            _displayed(headers[part], [file.parts[part].channels[channel].pixels for channel in channels])
            for part, channels in _views(name, headers)
        )


def describe_exr(name: str, content: bytes) -> dict[str, Any]:
    """Read the fields of a `Source` from the header."""
    header = _headers(name, content)[0]
    red = tuple(header.get("chromaticities", (0, 0)))[:2]
    spaces = (space for space, primary in _RED_PRIMARIES.items() if np.allclose(red, primary, atol=0.002))
    described = {
        "codec": "exr",
        "pixel_aspect": Fraction(header["pixelAspectRatio"]).limit_denominator(1000),
        "colourspace": next(spaces, "linear"),
        "rate": header.get("framesPerSecond") or None,
    }
    if (time := header.get("timeCode")) is not None:
        mark = ";" if time.dropFrame else ":"
        described["timecode"] = f"{time.hours:02}:{time.minutes:02}:{time.seconds:02}{mark}{time.frame:02}"
    return described


def _parsed(content: bytes, *, header_only: bool) -> OpenEXR.File:
    try:
        return OpenEXR.File(io.BytesIO(content), separate_channels=True, header_only=header_only, num_threads=0)
    except RuntimeError as error:
        raise ValueError(str(error)) from error


def _headers(name: str, content: bytes) -> list[Header]:
    with _parsed(content, header_only=True) as file:
        headers = [dict(part.header) for part in file.parts]
    if not headers:
        raise ValueError("it has no parts")
    for header in headers:
        check_size(name, *_extent(header["displayWindow"]))
        width, height = _extent(header["dataWindow"])
        if width * height > MOST_PIXELS:
            check_size(f"The data window of {name}", width, height)
    return headers


def _extent(window: tuple[np.ndarray, np.ndarray]) -> tuple[int, int]:
    width, height = (window[1].astype(np.int64) - window[0] + 1).tolist()
    return width, height


def _views(name: str, headers: list[Header]) -> list[Channels]:
    """Find the colour channels of the left and right views, or else of the first view there is."""
    found: dict[str, tuple[bool, Channels]] = {}
    for part, header in enumerate(headers):
        if header.get("type") in (OpenEXR.deepscanline, OpenEXR.deeptile):
            continue
        names = {channel.name for channel in header["channels"]}
        listed = header.get("multiView") or [header.get("view", "")]
        for place, view in enumerate(listed):
            # The first view's channels are bare. Some renderers put the picture in a layer of one of these names.
            layers = ["", "rgba.", "rgb.", "beauty.", "ViewLayer.Combined."]
            prefixes = [*(layers if place == 0 else []), *(f"{layer}{view}." for layer in layers)]
            choices = (tuple(prefix + letter for letter in kind) for kind in ("RGB", "YYY") for prefix in prefixes)
            if channels := next((choice for choice in choices if names.issuperset(choice)), None):
                eye = {"l": "left", "r": "right"}.get(view.lower(), view.lower())
                # A multi-part render may have bare channels in every part, and the picture need not come first.
                main = header.get("name", "").lower().startswith(("rgb", "beauty"))
                if eye not in found or main > found[eye][0]:
                    found[eye] = main, (part, channels)
    if "left" in found and "right" in found:
        return [found["left"][1], found["right"][1]]
    if not found:
        raise InputError(f"{name} holds no picture: it has no flat R, G and B channels, nor a Y.")
    return [next(iter(found.values()))[1]]


def _displayed(header: Header, channels: list[np.ndarray]) -> np.ndarray:
    width, height = _extent(header["displayWindow"])
    x, y = (header["dataWindow"][0].astype(np.int64) - header["displayWindow"][0]).tolist()
    picture = np.zeros((height, width, 3), np.result_type(np.float16, *channels))
    for index, channel in enumerate(channels):
        inside = channel[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
        picture[max(y, 0) :, max(x, 0) :, index][: inside.shape[0], : inside.shape[1]] = inside
    return picture
