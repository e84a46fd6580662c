"""What FFmpeg leaves to its caller once a frame is decoded: the colour matrix, the orientation and the fields."""

import struct

import av
import av.filter
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import Colorspace, ColorTrc, VideoReformatter

from stereoroto.core.media.readers.orientation import Orientation
from stereoroto.core.media.settings import Fields

_UNTAGGED_MATRIX = 2
CURVES: dict[int, str] = {ColorTrc.SMPTE2084: "pq", ColorTrc.ARIB_STD_B67: "hlg", ColorTrc.LINEAR: "linear"}
"""By the transfer codes of ITU-T H.273."""


def orientation_of(frame: av.VideoFrame) -> Orientation:
    matrix = side_data(frame, "DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # The matrix takes (x, y) to (ax + cy, bx + dy). `frame.rotation` would lose a mirror.
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    if abs(b) > abs(a):
        return Orientation(transpose=True, mirror=c < 0, flip=b < 0)
    return Orientation(mirror=a < 0, flip=d < 0)


def tagged_colourspace(frame: av.VideoFrame) -> str | None:
    """Read the colourspace from a frame's format and tags, or None if they do not tell."""
    return "linear" if _is_float(frame) else CURVES.get(frame.color_trc)


def to_rgb(frame: av.VideoFrame, reformatter: VideoReformatter, *, deep: bool) -> np.ndarray:
    """Convert a frame to an RGB array: floats as they are, and integers to uint8, or to uint16 if `deep` gains any."""
    if _is_float(frame):
        # swscale would clip the highlights.
        pixels = np.atleast_3d(frame.to_ndarray())
        return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)
    # FFmpeg takes untagged video for Rec. 601 at any size; players and grading systems take HD for Rec. 709.
    untagged_hd = frame.colorspace == _UNTAGGED_MATRIX and (frame.width >= 1280 or frame.height > 576)
    matrix = Colorspace.ITU709 if untagged_hd and not frame.format.is_rgb else None
    # swscale does not widen 8-bit RGB exactly, and there is nothing to gain by it.
    is_shallow = (frame.format.is_rgb or frame.format.has_palette) and frame.format.components[0].bits <= 8
    target = "rgb48le" if deep and not is_shallow else "rgb24"
    return reformatter.reformat(frame, format=target, src_colorspace=matrix, threads=1).to_ndarray()


def deinterlace(before: av.VideoFrame, frame: av.VideoFrame, after: av.VideoFrame, fields: Fields) -> av.VideoFrame:
    """Rebuild the whole picture at the moment of the first field.

    Each frame gets a new filter, so that the result does not depend on where the reading began.
    """
    graph = _graph(frame, "bwdif", mode="send_frame", parity="bff" if fields == "lower" else "tff")
    for neighbour in (before, frame, after):
        graph.vpush(neighbour)
    graph.vpull()
    return graph.vpull()


def side_data(frame: av.VideoFrame, kind: str) -> bytes | None:
    """Read one kind of a frame's side data, or None if it has none.

    `frame.side_data` frees an ICC profile's name twice, which ends the process, so the profile is removed first.
    """
    graph = _graph(frame, "sidedata", mode="delete", type="ICC_PROFILE")
    graph.vpush(frame)
    data = SideDataContainer(graph.vpull()).get(kind)  # type: ignore[call-arg]
    return None if data is None else bytes(data)


def _graph(frame: av.VideoFrame, name: str, **options: str) -> av.filter.Graph:
    """Build a graph of one filter, for frames like this one."""
    graph = av.filter.Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add(
            "buffer",
            video_size=f"{frame.width}x{frame.height}",
            pix_fmt=frame.format.name,
            time_base=str(frame.time_base or 1),
            colorspace=str(frame.colorspace),
            range=str(frame.color_range),
        ),
        graph.add(name, None, **options),
        graph.add("buffersink"),
    ).configure()
    return graph


def _is_float(frame: av.VideoFrame) -> bool:
    return "f32" in frame.format.name or "f16" in frame.format.name
