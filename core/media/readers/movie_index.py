"""The timestamp of every frame of a movie. A frame's number is its place among them, whatever the rate does."""

import base64
import zlib
from array import array
from functools import lru_cache

import av
import numpy as np
from av.container import InputContainer

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.limits import MOST_FRAMES, check_length
from stereoroto.core.media.locations import file_system

READ_WHOLE_BELOW = 4 * 2**30
"""Bytes. A mezzanine master can be a terabyte, and its header tells where the frames are."""
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def index_movie(location: str, container: InputContainer, stream: av.VideoStream) -> tuple[np.ndarray, int]:
    """Find the sorted timestamps, and that of the first keyframe."""
    check_length(location, max(stream.frames, len(stream.index_entries)))
    _check_whole(location, container, stream)
    if len(stamps := listed_timestamps(container, stream)):
        check_length(location, len(stamps))
        return stamps, int(stamps[0])

    found, first_key = array("q"), None
    # MXF's rate is steady by definition, and a transport stream flags where it has lost data.
    gaps_are_losses = container.format.name == "mxf"
    for packet in container.demux(stream):
        if not packet.size:
            continue
        if packet.pts is None:
            raise InputError(f"{location} has frames without timestamps; rewrap it as MOV, MP4 or MXF.")
        if first_key is None and (packet.is_keyframe or _is_first_listed_key(packet, stream)):
            first_key = packet.pts
        gaps_are_losses |= packet.is_corrupt and container.format.name == "mpegts"
        # An edit list hides frames that are there only so that others can be decoded.
        if first_key is not None and not packet.is_discard:
            found.append(packet.pts)
        if len(found) > MOST_FRAMES:
            check_length(location, len(found))
    if first_key is None or not found:
        raise InputError(f"{location} holds no frames.")
    stamps = np.sort(np.frombuffer(found, np.int64))
    if container.format.name in ("mxf", "avi") and stamps[-1] - stamps[0] + 1 < _declared_length(stream):
        raise _cut_off(location)
    if not np.diff(stamps).all():
        raise InputError(f"{location} has frames that share a timestamp; transcode it to ProRes or DNxHR.")
    return _with_lost_frames(location, stamps) if gaps_are_losses else stamps, first_key


def pack_timestamps(stamps: np.ndarray) -> str:
    """Compress timestamps to text. Their intervals repeat, so those of a feature shrink to a few kilobytes."""
    return base64.b64encode(zlib.compress(np.diff(stamps, prepend=0).astype("<i8").tobytes())).decode()


@lru_cache(maxsize=8)
def unpack_timestamps(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum()


def _with_lost_frames(location: str, stamps: np.ndarray) -> np.ndarray:
    """Fill in the timestamps of frames that damage has taken, so that those after them keep their numbers."""
    if len(stamps) < 3:
        return stamps
    intervals = np.diff(stamps)
    places = np.append(0, np.rint(intervals / np.median(intervals)).clip(1).cumsum())
    if places[-1] > 2 * len(stamps):
        raise InputError(f"{location} is too damaged for its frames to be numbered; copy it again.")
    return np.rint(np.interp(np.arange(places[-1] + 1), places, stamps)).astype(np.int64)


def _is_first_listed_key(packet: av.Packet, stream: av.VideoStream) -> bool:
    """Tell whether the index lists a packet as the first keyframe.

    A damaged keyframe no longer looks like one. Were the film taken to start at the next, every frame would move.
    """
    entries = stream.index_entries
    return len(entries) > 0 and entries[0].is_keyframe and entries[0].timestamp in (packet.pts, packet.dts)


def listed_timestamps(container: InputContainer, stream: av.VideoStream) -> np.ndarray:
    """Read a large movie's timestamps from its header, or none unless frames are stored in the order they are shown."""
    if (container.size or 0) >= READ_WHOLE_BELOW and stream.codec_context.codec.intra_only:
        if _is_quicktime(container):
            return np.fromiter((entry.timestamp for entry in stream.index_entries if not entry.is_discard), np.int64)
        if container.format.name == "mxf":
            return np.arange(min(_declared_length(stream), MOST_FRAMES + 1))
    return np.empty(0, np.int64)


def _check_whole(location: str, container: InputContainer, stream: av.VideoStream) -> None:
    """Raise InputError if a file is shorter than its header promises. FFmpeg would play it as a shorter film."""
    promised = 0
    if _is_quicktime(container):
        promised = max((entry.pos + entry.size for entry in stream.index_entries), default=0)
    elif "matroska" in container.format.name:
        system, path = file_system(location)
        head = system.cat_file(path, 0, 256)
        start = head.find(_MATROSKA_SEGMENT) + len(_MATROSKA_SEGMENT)
        width = 9 - head[start].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[start : start + width]) & unknown
        promised = 0 if length == unknown else start + width + length
    elif container.format.name == "mxf" and (container.size or 0) >= READ_WHOLE_BELOW and stream.duration:
        try:
            container.seek(stream.duration - 1, stream=stream)
            last = max((packet.pts or 0 for packet in container.demux(stream) if packet.size), default=-1)
            container.seek(0, stream=stream)
        except av.FFmpegError as error:
            raise _cut_off(location) from error
        if last < stream.duration - 1:
            raise _cut_off(location)
    if container.size is not None and promised > container.size:
        raise _cut_off(location)


def _declared_length(stream: av.VideoStream) -> int:
    """Read the number of frames from the header of an MXF or AVI file, whose timestamps count frames."""
    return stream.frames or stream.duration or 0


def _is_quicktime(container: InputContainer) -> bool:
    return container.format.name.startswith("mov")


def _cut_off(location: str) -> InputError:
    return InputError(f"{location} is cut off: it ends before its last frame, so copy it again.")
