"""DPX, PNG, JPEG and JPEG 2000 pictures."""

import io
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from stereoroto.core.media.limits import MOST_PIXELS, check_size
from stereoroto.core.media.readers.frames import Orientation, tagged_colourspace, to_rgb
from stereoroto.core.media.readers.source import Views
from stereoroto.core.media.settings import Colourspace

_LIMIT = {"max_pixels": str(MOST_PIXELS)}
_FORMATS = {"format_whitelist": "dpx_pipe,png_pipe,jpeg_pipe,mjpeg,j2k_pipe"}

# Offsets and codes in the header of SMPTE 268.
_DPX_ORIENTATION, _DPX_TRANSFER = 768, 801
_DPX_LOG_TRANSFERS = (1, 3)
_DPX_VAGUE_TRANSFERS = (0, 2, 255)
"""User-defined, linear and undefined, which programs write whatever the pixels hold."""


def read_still(content: bytes, codec: str, *, deep: bool) -> Views:
    """Decode a picture, upright. Raises ValueError if the file is damaged."""
    frame, _ = _decode(content, codec)
    return (_orientation(frame, content, codec).upright(to_rgb(frame, VideoReformatter(), deep=deep)),)


def describe_still(name: str, content: bytes) -> dict[str, Any]:
    """Read the fields of a `Source` from a picture. Raises ValueError if the file is damaged."""
    try:
        with av.open(io.BytesIO(content), "r", options=_LIMIT, container_options=_FORMATS) as container:
            codec = container.streams.video[0].codec_context.name
    except av.FFmpegError as error:
        raise ValueError(str(error)) from error
    frame, decoder = _decode(content, codec)
    check_size(name, frame.width, frame.height)
    described = {
        "codec": codec,
        "pixel_aspect": _orientation(frame, content, codec).pixel_aspect(decoder.sample_aspect_ratio),
        "colourspace": tagged_colourspace(frame),
    }
    if codec == "dpx":
        described |= {
            "colourspace": _dpx_colourspace(frame, content[_DPX_TRANSFER]),
            "rate": decoder.framerate or None,
            "timecode": frame.metadata.get("timecode"),
        }
    return described


def _decode(content: bytes, codec: str) -> tuple[av.VideoFrame, Any]:
    decoder: Any = av.CodecContext.create(codec, "r")
    decoder.thread_count = 1
    decoder.options = {"err_detect": "crccheck+explode", **_LIMIT}
    try:
        frames = decoder.decode(av.Packet(content)) if content else []
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        raise ValueError(str(error)) from error
    if not frames or frames[0].is_corrupt:
        raise ValueError("it holds no whole picture")
    return frames[0], decoder


def _orientation(frame: av.VideoFrame, content: bytes, codec: str) -> Orientation:
    if codec != "dpx":
        return Orientation.of(frame)
    # Scanners write pictures bottom to top, and FFmpeg does not read the field that says so.
    code = int.from_bytes(content[_DPX_ORIENTATION : _DPX_ORIENTATION + 2], "big" if content[:1] == b"S" else "little")
    return Orientation(mirror=code in (1, 3), flip=code in (2, 3))


def _dpx_colourspace(frame: av.VideoFrame, transfer: int) -> Colourspace | None:
    if frame.format.components[0].bits == 32:
        return "linear"
    if transfer in _DPX_LOG_TRANSFERS:
        return "cineon"
    if transfer not in _DPX_VAGUE_TRANSFERS or frame.format.components[0].bits == 8:
        return "display"
    # Cineon has black at 95 and white at 685. The test is strict because the mistakes are unequal: log taken for
    # display only looks flat, while display taken for log loses its highlights.
    darkest, brightest = np.percentile(to_rgb(frame, VideoReformatter(), deep=True)[::4, ::4] / 64, [0.1, 99])
    return "cineon" if darkest >= 80 and brightest <= 750 else None
