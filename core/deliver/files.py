"""Writing files so that none that is half written ever has its final name."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A hidden path beside the final one, which it replaces if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def h264_movie(
    path: Path, size: tuple[int, int], rate: Fraction, *, crf: int, pixel_aspect: Fraction = Fraction(1)
) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that adds one uint8 RGB picture."""
    with whole_file(path) as partial, av.open(str(partial), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", rate, options={"crf": str(crf), "preset": "veryfast"})
        stream.width, stream.height = size
        stream.pix_fmt = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
        codec = stream.codec_context
        codec.sample_aspect_ratio, codec.color_range = pixel_aspect, ColorRange.MPEG
        codec.colorspace, codec.color_primaries, codec.color_trc = 1, ColorPrimaries.BT709, ColorTrc.BT709

        def add(picture: np.ndarray) -> None:
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            coded = frame.reformat(format=stream.pix_fmt, dst_colorspace="ITU709", dst_color_range="MPEG")
            container.mux(stream.encode(coded))

        yield add
        container.mux(stream.encode())
