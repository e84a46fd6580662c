"""Writing movies."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from stereoroto.core.base.files import whole_file
from stereoroto.core.media.film import Film

Encoding = tuple[str, str, dict[str, str]]
"""FFmpeg's encoder, pixel format and options."""
Add = Callable[[av.VideoFrame], None]


@contextmanager
def movie(
    path: Path,
    encoding: Encoding,
    size: tuple[int, int],
    rate: Fraction,
    *,
    pixel_aspect: Fraction = Fraction(1),
    timecode: str | None = None,
    times: Sequence[Fraction] | None = None,
) -> Iterator[Add]:
    """Open a movie for writing, and give a function that adds one frame.

    Frames must be in the encoding's pixel format, Rec. 709 and video range. If they are not shown at a steady rate,
    `times` has the seconds at which each is.
    """
    with whole_file(path) as partial, av.open(str(partial), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(encoding[0], rate, options=dict(encoding[2]))
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.pix_fmt, (codec.width, codec.height) = encoding[1], size
        codec.sample_aspect_ratio, codec.thread_count = pixel_aspect, 1
        tick = Fraction(1, math.lcm(rate.numerator, *(time.denominator for time in times))) if times else 1 / rate
        codec.time_base, moments = tick, iter(times) if times else (place / rate for place in count())
        _tag_colour(codec)
        if timecode:
            stream.metadata["timecode"] = timecode

        def add(frame: av.VideoFrame) -> None:
            frame.pts, frame.time_base = round(next(moments) / tick), tick
            _tag_colour(frame)  # ProRes repeats the tags in each frame's header.
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())


def _tag_colour(video: av.VideoFrame | av.VideoCodecContext) -> None:
    video.color_range, video.colorspace = ColorRange.MPEG, 1
    video.color_primaries, video.color_trc = ColorPrimaries.BT709, ColorTrc.BT709


@contextmanager
def h264_movie(
    path: Path, size: tuple[int, int], rate: Fraction, *, pixel_aspect: Fraction = Fraction(1), **options: int
) -> Iterator[Callable[[np.ndarray], None]]:
    """Open an H.264 movie for writing, and give a function that adds one uint8 RGB picture. `options` are x264's."""
    pixels = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
    encoding = "libx264", pixels, {"preset": "veryfast"} | {name: str(value) for name, value in options.items()}
    with movie(path, encoding, size, rate, pixel_aspect=pixel_aspect) as add:
        yield lambda picture: add(
            av.VideoFrame.from_ndarray(picture, "rgb24").reformat(
                format=pixels, dst_colorspace="ITU709", dst_color_range="MPEG"
            )
        )


_WIDEST, _NARROWEST = 1280, 640


def preview_size(film: Film, *, widest: int = _WIDEST) -> tuple[int, int]:
    """Choose the size of one eye in a preview, with square pixels and even sides."""
    shape = film.pixel_aspect * Fraction(*film.size)
    longest = min(max(*film.size, _NARROWEST), widest)
    width, height = (longest, longest / shape) if shape > 1 else (longest * shape, longest)
    return 2 * max(round(width / 2), 1), 2 * max(round(height / 2), 1)
