"""Writers of footage in each form that a facility holds, for the tests and the benchmarks.

The colour curves here come from the standards, not from the product, so that each checks the other.
"""

import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import accumulate, chain, count, cycle
from pathlib import Path

import av
import cv2
import numpy as np
import OpenEXR
from av.video.reformatter import ColorRange, Colorspace, ColorTrc

from stereoroto.core.media.settings import MediaSettings

Pictures = Sequence[np.ndarray]
"""uint8 RGB."""

H264 = {"codec": "libx264", "options": {"crf": "12", "preset": "veryfast"}}
PRORES = {"codec": "prores_ks", "pixels": "yuv422p10le", "options": {"profile": "3"}}
LOSSLESS = {"codec": "ffv1", "pixels": "bgr0", "options": {}}
_REC709_TO_REC2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
_REC709_TO_AP1 = np.array([[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0135], [0.0206, 0.1096, 0.8698]])
_AP1 = (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, 0.32168, 0.33767)


def h264(params):
    return {"codec": "libx264", "options": H264["options"] | {"x264-params": params}}


def hevc(params=""):
    params = f"log-level=none:pools=none:frame-threads=1:{params}".rstrip(":")
    return {"codec": "libx265", "options": {"crf": "12", "preset": "superfast", "x265-params": params}}


def write_movie(
    path,
    pictures: Iterable[np.ndarray],
    *,
    codec="libx264",
    options=H264["options"],
    pixels="yuv420p",
    rate=24,
    stamps=None,
    full_range=False,
    curve=None,
    pixel_aspect=None,
    rotation=0,
    tags=None,
    muxer=None,
):
    """`pictures` are uint8 or uint16 RGB. `stamps` count in frames, and may leave gaps."""
    pictures = iter(pictures)
    first = next(pictures)
    rgb = av.VideoFormat(pixels).is_rgb
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, rate=rate, options=dict(options))
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.pix_fmt = pixels
        encoder = stream.codec_context
        encoder.thread_count = 1
        levels = ColorRange.JPEG if full_range or rgb else ColorRange.MPEG
        matrix = Colorspace.BT2020 if curve else Colorspace.ITU709
        if not rgb:
            encoder.color_range, encoder.colorspace = levels, matrix
        if curve:
            encoder.color_trc = curve
        if pixel_aspect:
            encoder.sample_aspect_ratio = Fraction(pixel_aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        stream.metadata.update(tags or {})
        if tags and "timecode" in tags:
            container.metadata["timecode"] = tags["timecode"]
        for stamp, picture in zip(stamps or count(), chain([first], pictures), strict=False):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(picture), format="rgb24" if picture.dtype == np.uint8 else "rgb48le"
            ).reformat(format=pixels, dst_colorspace=matrix, dst_color_range=levels, threads=1)
            frame.pts, frame.time_base = stamp, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def write_still(path, picture):
    Path(path).write_bytes(cv2.imencode(Path(path).suffix.lower(), picture[..., ::-1])[1])


def write_dpx(path, codes, *, transfer=1, orientation=0):
    """10-bit RGB from `codes` in 0..1. Transfer 1 is printing density, and 6 is Rec. 709."""
    height, width = codes.shape[:2]
    red, green, blue = np.rint(1023 * codes.clip(0, 1)).astype(np.uint32).transpose(2, 0, 1)
    header = bytearray(2048)
    struct.pack_into(">4sI8sI", header, 0, b"SDPX", len(header), b"V2.0", len(header) + 4 * red.size)
    struct.pack_into(">I", header, 660, 0xFFFFFFFF)
    struct.pack_into(">HHII", header, 768, orientation, 1, width, height)
    struct.pack_into(">4BHHI", header, 800, 50, transfer, transfer, 10, 1, 0, len(header))
    struct.pack_into(">I", header, 1920, 0xFFFFFFFF)
    Path(path).write_bytes(header + (red << 22 | green << 12 | blue << 2).astype(">u4").tobytes())


def exr_channels(light, prefix=""):
    return {prefix + name: np.ascontiguousarray(light[..., place], np.float16) for place, name in enumerate("RGB")}


def write_exr(path, channels, **header):
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, **header}, channels).write(str(path))


def window(x, y, width, height):
    return np.array([x, y], np.int32), np.array([x + width - 1, y + height - 1], np.int32)


def write_sequence(folder, pictures, name="plate.{:04}.png", *, first=1001, write=write_still):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, first):
        write(folder / name.format(number), picture)
    return str(folder)


def linear(picture):
    code = picture / np.float32(255)
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)


def cineon(light):
    return (685 + 300 * np.log10(0.0108 + (1 - 0.0108) * light)) / 1023


def pq(light):
    power = (light @ _REC709_TO_REC2020.T * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    shown = light @ _REC709_TO_REC2020.T * 203 / 1000
    scene = shown * np.maximum(shown @ [0.2627, 0.6780, 0.0593], 1e-6)[..., None] ** (1 / 1.2 - 1)
    return np.where(
        scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
    )


def sixteen_bit(codes):
    return np.rint(65_535 * codes.clip(0, 1)).astype(np.uint16)


@dataclass(frozen=True)
class Written:
    """What a user would give for some footage, and what should be understood of it."""

    left: str
    right: str | None = None
    settings: MediaSettings = field(default_factory=MediaSettings)
    first_number: int = 0
    inner: tuple[slice, slice] = (slice(None), slice(None))
    """Where in one eye, upright, the original picture lies."""


Writer = Callable[[Path, Pictures, Pictures], Written]


def _movies(suffix, change=list, **movie):
    def write(folder, left, right):
        eyes = {"left": left, "right": right}
        return Written(*(write_movie(folder / f"{eye}.{suffix}", change(eyes[eye]), **movie) for eye in eyes))

    return write


def _each(change):
    return lambda pictures: [change(picture) for picture in pictures]


def _resized(picture, across=1.0, down=1.0):
    height, width = picture.shape[:2]
    size = 2 * round(width * across / 2), 2 * round(height * down / 2)
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _packed(stack, suffix="mp4", *, right_first=False, across=1.0, down=1.0, **movie):
    def write(folder, left, right):
        pairs = zip(right, left, strict=True) if right_first else zip(left, right, strict=True)
        pictures = (stack([_resized(eye, across, down) for eye in pair]) for pair in pairs)
        return Written(write_movie(folder / f"packed.{suffix}", pictures, **movie))

    return write


def _sequences(name, typed="", *, first=1001, write=write_still, settings=None):
    def write_eyes(folder, left, right):
        for eye, pictures in (("left", left), ("right", right)):
            write_sequence(folder / eye, pictures, name, first=first, write=write)
        paths = (str(folder / eye / typed) for eye in ("left", "right"))
        return Written(*paths, MediaSettings(**settings or {}), first)

    return write_eyes


def _swapped(folder, left, right):
    return _movies("mp4")(folder, right, left)


def _view_folders(folder, left, right):
    _sequences("plate.{:04}.png")(folder, left, right)
    return Written(str(folder / "%V" / "plate.####.png"), first_number=1001)


def _view_letters(folder, left, right):
    write_movie(folder / "take_l.mp4", left)
    write_movie(folder / "take_r.mp4", right)
    return Written(str(folder / "take_%v.mp4"))


def _multi_view(folder, left, right):
    def write(path, pair):
        channels = exr_channels(linear(pair[1])) | exr_channels(linear(pair[0]), "left.")
        write_exr(path, channels, multiView=["right", "left"])

    pairs = zip(left, right, strict=True)
    return Written(write_sequence(folder, pairs, "plate.{:04}.exr", write=write), first_number=1001)


def _multi_part(folder, left, right):
    def write(path, pair):
        views = {"right": pair[1], "left": pair[0]}
        parts = [OpenEXR.Part({"view": view}, exr_channels(linear(views[view])), f"rgba_{view}") for view in views]
        OpenEXR.File(parts).write(str(path))

    pairs = zip(left, right, strict=True)
    return Written(write_sequence(folder, pairs, "plate.{:04}.sxr", write=write), first_number=1001)


def _letterboxed(folder, left, right):
    height = left[0].shape[0]
    bar = 2 * (height // 12)
    written = _movies("mp4", _each(lambda picture: np.pad(picture, ((bar, bar), (0, 0), (0, 0)))))(folder, left, right)
    return Written(written.left, written.right, inner=(slice(bar, bar + height), slice(None)))


def _woven(pictures, *, late=1):
    """The later field is from the next frame, which is twice the motion that a camera would give it."""
    for picture, following in zip(pictures, [*pictures[1:], pictures[-1]], strict=True):
        woven = picture.copy()
        woven[late::2] = following[late::2]
        yield woven


def _variable_rate(folder, left, right):
    stamps = list(accumulate(step for step, _ in zip(cycle([1, 1, 3, 1, 1, 2]), left)))
    return _movies("mp4", stamps=stamps)(folder, left, right)


def _overscanned(path, picture):
    height, width = picture.shape[:2]
    light = np.pad(linear(picture), ((6, 2), (10, 4), (0, 0)), constant_values=50)
    light[20, 30], light[21, 50], light[22, 70] = np.nan, np.inf, -np.inf
    windows = {"displayWindow": window(0, 0, width, height), "dataWindow": window(-10, -6, width + 14, height + 8)}
    write_exr(path, exr_channels(light), **windows)


def _through_lut(folder, left, right):
    """Negatives, with the channels in another order, which only the LUT can put right."""
    corners = [(1 - blue, 1 - green, 1 - red) for blue in (0, 1) for green in (0, 1) for red in (0, 1)]
    (folder / "show.cube").write_text("LUT_3D_SIZE 2\n" + "".join("{} {} {}\n".format(*row) for row in corners))
    return _sequences(
        "plate.{:04}.png",
        write=lambda path, picture: write_still(path, 255 - picture[..., ::-1]),
        settings={"lut": str(folder / "show.cube")},
    )(folder, left, right)


def _hdr(encode, curve):
    return _movies(
        "mp4", _each(lambda picture: sixteen_bit(encode(linear(picture)))), **hevc(), pixels="yuv420p10le", curve=curve
    )


def _log_movies(folder, left, right):
    written = _movies("mov", _each(lambda picture: sixteen_bit(cineon(linear(picture)))), **PRORES)(folder, left, right)
    return Written(written.left, written.right, MediaSettings(colourspace="cineon"))


_beside, _above = partial(_packed, np.hstack), partial(_packed, np.vstack)

FORMS: dict[str, Writer] = {
    "clean": _movies("mkv", **LOSSLESS),
    "swapped": _swapped,
    "views-by-name": _view_folders,
    "views-by-letter": _view_letters,
    "side-by-side": _beside(),
    "side-by-side-right-first": _beside(right_first=True),
    "side-by-side-squeezed": _beside(across=0.5),
    "side-by-side-squeezed-tagged": _beside("mkv", across=0.5, right_first=True, tags={"stereo_mode": "right_left"}),
    "over-under": _above(),
    "over-under-right-first": _above(right_first=True),
    "over-under-squeezed": _above(down=0.5),
    "over-under-squeezed-tagged": _above(down=0.5, **h264("frame-packing=4")),
    "exr-multi-view": _multi_view,
    "exr-multi-part": _multi_part,
    "prores-422": _movies("mov", **PRORES),
    "prores-4444": _movies("mov", codec="prores_ks", pixels="yuva444p10le", options={"profile": "4"}),
    "dnxhr-hq": _movies("mxf", codec="dnxhd", pixels="yuv422p", options={"profile": "dnxhr_hq"}),
    "dnxhr-hqx": _movies("mxf", codec="dnxhd", pixels="yuv422p10le", options={"profile": "dnxhr_hqx"}),
    "h264": _movies("mp4"),
    "h264-full-range": _movies("mp4", full_range=True),
    "h264-10-bit": _movies("mov", pixels="yuv422p10le"),
    "h264-open-gop": _movies("mp4", **h264("open-gop=1:keyint=4:min-keyint=2:bframes=2:b-adapt=0")),
    "hevc-10-bit": _movies("mp4", **hevc(), pixels="yuv420p10le"),
    "hevc-12-bit-full-range": _movies("mkv", **hevc(), pixels="yuv444p12le", full_range=True),
    "variable-rate": _variable_rate,
    "late-start": _movies("ts", stamps=range(1000, 10**6)),
    "rotated": _movies("mp4", _each(lambda picture: np.rot90(picture, -1)), rotation=90),
    "anamorphic": _movies("mov", _each(partial(_resized, across=0.75)), pixel_aspect=Fraction(4, 3)),
    "interlaced-upper": _movies("mov", _woven, **h264("tff=1"), pixels="yuv422p"),
    "interlaced-lower": _movies("mov", partial(_woven, late=0), **h264("bff=1"), pixels="yuv422p"),
    "odd-size": _movies(
        "mp4", _each(lambda picture: cv2.resize(picture, np.subtract(picture.shape[1::-1], 1))), pixels="yuv444p"
    ),
    "letterbox": _letterboxed,
    "png": _sequences("{:06}.png", first=0),
    "jpeg": _sequences("План 7 {}.JPG", "План 7 99.JPG", first=98),
    "tiff-16-bit": _sequences(
        "plate_{:07}.tif",
        "plate_%07d.tif",
        first=86_400,
        write=lambda path, picture: write_still(path, picture * np.uint16(257)),
    ),
    "dpx-video": _sequences("plate.{:04}.dpx", write=lambda path, picture: write_dpx(path, picture / 255, transfer=6)),
    "dpx-log": _sequences("plate.{:04}.dpx", write=lambda path, picture: write_dpx(path, cineon(linear(picture)))),
    "exr-linear": _sequences(
        "plate.{:04}.exr", "plate.####.exr", write=lambda path, picture: write_exr(path, exr_channels(linear(picture)))
    ),
    "exr-acescg": _sequences(
        "plate.{:04}.exr",
        write=lambda path, picture: write_exr(
            path, exr_channels(linear(picture) @ _REC709_TO_AP1.T), chromaticities=_AP1
        ),
    ),
    "exr-overscan-nan": _sequences("plate.{:04}.exr", write=_overscanned),
    "pq": _hdr(pq, ColorTrc.SMPTE2084),
    "hlg": _hdr(hlg, ColorTrc.ARIB_STD_B67),
    "log-prores": _log_movies,
    "lut": _through_lut,
}
