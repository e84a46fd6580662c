"""Still pictures, through OpenImageIO: their layers, views and windows, and what they say of colour and time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import cv2
import numpy as np
import OpenEXR
import OpenImageIO as oiio

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frames import batches
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.media.limits import MOST_PIXELS, check_size
from stereoroto.core.media.locations import local_file, read_file
from stereoroto.core.media.readers.frames import CURVES
from stereoroto.core.media.readers.orientation import Orientation
from stereoroto.core.media.readers.source import Views

oiio.attribute("threads", 1)
oiio.attribute("exr_threads", -1)  # None but the caller's.
oiio.attribute("imageinput:strict", 1)  # Otherwise half a JPEG is filled up with grey.

_MAIN_LAYERS = "", "rgba", "rgb", "beauty", "viewlayer.combined"
"""Where renderers put the picture itself, in order of preference."""
_EYES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_RED_PRIMARIES = {"aces2065": (0.7347, 0.2653), "acescg": (0.713, 0.293), "Linear Rec.2020": (0.708, 0.292)}
_DPX_LOG, _DPX_VAGUE = ("Printing density", "Logarithmic"), ("User defined", "Linear", "Undefined")


@dataclass(frozen=True)
class Channels:
    """Some channels of one part of a file."""

    part: int
    places: Sequence[int]


class Still:
    """An open picture. Whatever reads pixels raises ValueError if the file is damaged."""

    def __init__(self, name: str, path: str, image: Any) -> None:
        self.name, self._path, self._image, self.parts = name, path, image, list[Any]()
        while image.seek_subimage(len(self.parts), 0):
            self.parts.append(spec := image.spec())
            if max(spec.full_width * spec.full_height, spec.width * spec.height) > MOST_PIXELS:
                check_size(name, max(spec.full_width, spec.width), max(spec.full_height, spec.height))
            if image.format_name() != "openexr":  # A TIFF's further pages are its thumbnails.
                break

    @property
    def codec(self) -> str:
        return self._image.format_name().removeprefix("open")

    def views(self, layer: str | None) -> Views:
        """Decode the left and right views of a layer, or else its one view, as RGB."""
        pictures = self.decode(self._find(layer))
        return tuple(picture if picture.shape[2] == 3 else picture.repeat(3, axis=2) for picture in pictures)

    def decode(self, wanted: Sequence[Channels]) -> list[np.ndarray]:
        """Decode each set of channels over its display window, upright, and black where it has no data."""
        pictures = []
        for channels, data in zip(wanted, self._inflated(wanted) or map(self._read, wanted), strict=True):
            spec = self.parts[channels.part]
            if spec.roi != spec.roi_full and self.codec == "exr":
                there, shown = (Box(roi.xbegin, roi.ybegin, roi.xend, roi.yend) for roi in (spec.roi, spec.roi_full))
                data = Patch(there, data).over(shown, 0)
            pictures.append(Orientation.from_exif(spec.get_int_attribute("Orientation", 1)).upright(data))
        return pictures

    def describe(self, layer: str | None) -> dict[str, Any]:
        """Read the fields of a `Source`."""
        views, spec = self.views(layer), self.parts[self._find(layer)[0].part]
        check_size(self.name, *(size := views[0].shape[1::-1]))
        aspect = Fraction(spec.get_float_attribute("PixelAspectRatio", 1)).limit_denominator(1000)
        rates = (spec.get_float_attribute(f"dpx:{kind}FrameRate") for kind in ("", "Temporal"))
        rate = spec.getattribute("FramesPerSecond")
        return {
            "codec": self.codec,
            "size": size,
            "view_count": len(views),
            "corner": (spec.full_x, spec.full_y) if self.codec == "exr" else (0, 0),
            "pixel_aspect": Orientation.from_exif(spec.get_int_attribute("Orientation", 1)).pixel_aspect(aspect),
            "colourspace": _colourspace(spec, views[0]),
            "rate": Fraction(*rate) if rate and rate[1] else next(filter(None, rates), None),
            "timecode": (code := spec.getattribute("smpte:TimeCode")) and _timecode(code[0]),
        }

    def _find(self, layer: str | None) -> list[Channels]:
        if self.codec != "exr":
            return [Channels(0, range(3 if self.parts[0].nchannels >= 3 else 1))]
        layers = _colour_layers(self.parts)
        if not layers:
            raise InputError(f"{self.name} holds no picture: it has no flat R, G and B channels, nor a Y.")
        named = {name.casefold(): views for name, views in layers.items()}
        choices = _MAIN_LAYERS if layer is None else [layer.casefold(), *[""] * (layer.casefold() in ("rgb", "rgba"))]
        found = [named[name] for name in choices if name in named] or (
            [] if layer or len(named) > 1 else [*named.values()]
        )
        if not found:
            trouble = f"has no layer called {layer}" if layer else "has several colour layers"
            raise InputError(
                f"{self.name} {trouble}; give --layer and one of {', '.join(n or 'rgba' for n in layers)}."
            )
        views = found[0]
        return [views["left"], views["right"]] if {"left", "right"} <= views.keys() else [next(iter(views.values()))]

    def _read(self, channels: Channels) -> np.ndarray:
        first, spec = min(channels.places), self.parts[channels.part]
        kind = spec.channelformat(first).basetype
        wanted = first, max(channels.places) + 1, kind if kind in (oiio.UINT8, oiio.UINT16, oiio.HALF) else oiio.FLOAT
        places = [place - first for place in channels.places]

        def checked(data: np.ndarray | None) -> np.ndarray:
            if data is None or self._image.has_error:
                raise ValueError(self._image.geterror())
            return data if places == list(range(data.shape[2])) else data[..., places]

        if self.codec != "dpx":
            return checked(self._image.read_image(channels.part, 0, *wanted))
        # In strips, its words are unpacked within the processor's cache.
        strips = batches(range(spec.y, spec.y + spec.height), 16)
        return np.vstack([checked(self._image.read_scanlines(0, 0, y.start, y.stop, 0, *wanted)) for y in strips])

    def _inflated(self, wanted: Sequence[Channels]) -> list[np.ndarray] | None:
        """Decode an EXR with OpenEXR's own build, which is twice as fast, unless that would decode unwanted parts."""
        if (
            self.codec != "exr"
            or len(self.parts) > len(wanted)
            or self.parts[0].getattribute("openexr:luminancechroma")
        ):
            return None
        try:
            with OpenEXR.File(self._path, separate_channels=True, num_threads=0) as file:
                planes = [
                    [file.parts[one.part].channels[self.parts[one.part].channelnames[at]].pixels for at in one.places]
                    for one in wanted
                ]
        except (RuntimeError, IndexError) as error:  # It skips a part that it cannot decode.
            raise ValueError(str(error)) from error
        kind = np.result_type(np.float16, *planes[0])
        return [np.atleast_3d(cv2.merge([plane.astype(kind, copy=False) for plane in one])) for one in planes]


@contextmanager
def open_still(location: str, name: str = "") -> Iterator[Still]:
    """Open a picture, which messages call `name`. Raises ValueError if it is damaged, or OSError."""
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    with local_file(location) as path:
        image = oiio.ImageInput.open(path, hints)
        try:
            if image is None:
                raise ValueError(oiio.geterror())
            yield Still(name or location, path, image)
        except ValueError:
            read_file(path)  # The library does not tell a bad file from a bad disk, which is worth another try.
            raise
        finally:
            if image:
                image.geterror()  # One that is left is printed.
                image.close()


def _colour_layers(parts: Sequence[Any]) -> dict[str, dict[str, Channels]]:
    """Find an EXR's colour channels by layer and view, or its grey ones if it has none. The main layer has no name."""
    found: dict[tuple[int, str, str], dict[str, int]] = {}
    for part, spec in enumerate(parts):
        views = spec.getattribute("multiView") or [spec.get_string_attribute("view")]
        views, title = [views] if isinstance(views, str) else views, spec.get_string_attribute("name")
        for place, name in enumerate(() if spec.deep else spec.channelnames):
            *path, letter = name.split(".")
            view = path.pop() if path and path[-1] in views else views[0]
            # A render of many parts may have bare channels in each, which the part's name tells apart.
            own = title.removesuffix(view).rstrip("._") if len(parts) > 1 else ""
            letter = {"red": "r", "green": "g", "blue": "b"}.get(letter.lower(), letter.lower())
            found.setdefault((part, ".".join(path) or own, _EYES.get(view.lower(), view)), {})[letter] = place
    layers: dict[str, dict[str, Channels]] = {}
    for letters in ("rgb", "y"):
        for (part, layer, view), places in found.items():
            if places.keys() >= set(letters) and (letters == "rgb" or "x" not in places):
                layers.setdefault(layer, {}).setdefault(view, Channels(part, [places[letter] for letter in letters]))
        if layers:
            break
    return layers


def _colourspace(spec: Any, picture: np.ndarray) -> str | None:
    if picture.dtype.kind == "f":
        red = (spec.getattribute("chromaticities") or (0, 0))[:2]
        spaces = (space for space, primary in _RED_PRIMARIES.items() if np.allclose(red, primary, atol=0.002))
        return next(spaces, "linear")
    if (transfer := spec.getattribute("dpx:Transfer")) is None:
        return CURVES.get((spec.getattribute("CICP") or (0, 0))[1])
    if transfer in _DPX_LOG:
        return "cineon"
    if transfer not in _DPX_VAGUE or picture.dtype == np.uint8:
        return "display"
    # Cineon has black at 95 and white at 685. The test is strict because the mistakes are unequal: log taken for
    # display only looks flat, while display taken for log loses its highlights.
    darkest, brightest = np.percentile(picture[::4, ::4] / 64, [0.1, 99])
    return "cineon" if darkest >= 80 and brightest <= 750 else None


def _timecode(code: int) -> str | None:
    """Spell out SMPTE 12M's 32 bits, which hold decimal digits among flags. All ones stand for no timecode."""
    digits = f"{code & 0x3F7F7F3F:08x}"
    return (
        f"{digits[:2]}:{digits[2:4]}:{digits[4:6]}{';' if code & 0x40 else ':'}{digits[6:]}"
        if digits.isdigit()
        else None
    )
