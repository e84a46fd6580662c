"""The timestamp of every frame of a movie. A frame's number is its place among them, whatever the rate does."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.limits import MOST_FRAMES, check_length
from stereoroto.core.media.locations import file_system

READ_WHOLE_BELOW = 4 * 2**30
"""Bytes. A mezzanine master can be a terabyte, and its header tells where the frames are."""
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MATROSKA_OVERHEAD = 40
"""Bytes between two blocks: at most the headers of a cluster and of a block."""
_REORDERED = 8
"""Packets. A frame is stored no further than this from its place."""


@dataclass(frozen=True)
class Index:
    stamps: np.ndarray
    """Sorted."""
    first_key: int
    lost: tuple[tuple[int, int], ...] = ()
    """The first and last timestamp of each stretch of frames that are lost, or are predicted from lost ones."""


def index_movie(location: str, container: InputContainer, stream: av.VideoStream) -> Index:
    """Find the timestamps of a movie's frames, with those of any that its container shows to be lost."""
    check_length(location, max(stream.frames, len(stream.index_entries)))
    _check_whole(location, container, stream)
    if len(stamps := listed_timestamps(container, stream)):
        check_length(location, len(stamps))
        return Index(stamps, int(stamps[0]))

    found, keys, breaks, first_key = array("q"), array("q"), list[int](), None
    for packet, follows_loss in _with_losses(container, stream):
        stamp = packet.dts if is_unordered(stream) else packet.pts
        if stamp is None:
            raise InputError(f"{location} has frames without timestamps; rewrap it as MOV, MP4 or MXF.")
        if first_key is None and (packet.is_keyframe or _is_first_listed_key(packet, stream)):
            first_key = stamp
        # An edit list hides frames that are there only so that others can be decoded.
        if first_key is not None and not packet.is_discard:
            breaks += [len(found)] * follows_loss
            keys.extend([len(found)] * packet.is_keyframe)
            found.append(stamp)
            check_length(location, len(found))
    if first_key is None or not found:
        raise InputError(f"{location} holds no frames.")
    stamps = np.sort(np.frombuffer(found, np.int64))
    if container.format.name in ("mxf", "avi") and stamps[-1] - stamps[0] + 1 < _declared_length(stream):
        raise _cut_off(location)
    if not np.diff(stamps).all():
        raise InputError(f"{location} has frames that share a timestamp; transcode it to ProRes or DNxHR.")
    # The rates of MXF and of a transport stream are steady, so that one loss there accounts for every gap.
    is_steady = container.format.name == "mxf" or (container.format.name == "mpegts" and bool(breaks))
    reaches = [_reach(found, keys, place) for place in breaks]
    whole = _with_lost_frames(location, stamps, [(stamps[0], stamps[-1])] if is_steady else reaches)
    gone = np.setdiff1d(whole, stamps)
    lost = [(int(hit[0]), last) for first, last in reaches if len(hit := gone[(first <= gone) & (gone <= last)])]
    return Index(whole, first_key, tuple(lost))


def is_unordered(stream: av.VideoStream) -> bool:
    """Tell whether frames are stored in another order than they are shown in, by a container that does not say how."""
    return stream.container.format.name in ("avi", "asf") and stream.codec_context.has_b_frames


def cadence(stamps: np.ndarray) -> tuple[Fraction, bool]:
    """Measure the usual interval between frames, and tell whether every one keeps to it.

    Under soft pulldown, frames last for two fields and for three by turns, and it is their pairs that are steady.
    """
    intervals = np.diff(stamps)
    ratios = np.maximum(intervals[1:], intervals[:-1]) / np.minimum(intervals[1:], intervals[:-1])
    period = 2 if np.count_nonzero(abs(ratios - 1.5) < 0.1) > max(len(ratios) / 2, 2) else 1
    spans = stamps[period:] - stamps[:-period]
    usual = int(np.sort(spans)[(len(spans) - 1) // 2])
    # Matroska rounds timestamps to milliseconds, so a steady rate's intervals differ by one tick.
    steady = spans[abs(spans - usual) <= (max(usual // 50, 1) if usual > 4 else 0)]
    # A muxer can only guess when the last frame is shown, if the one before it has a repeated field.
    return Fraction(int(steady.sum()), period * len(steady)), len(steady) > len(spans) - period


def _with_losses(container: InputContainer, stream: av.VideoStream) -> Iterator[tuple[av.Packet, bool]]:
    """Yield a stream's packets, each with whether the container has lost data since the one before.

    A transport stream counts its packets. In Matroska, FFmpeg skips to the next cluster, past bytes that no track has.
    """
    form, reached, is_broken = container.format.name, None, False
    for packet in container.demux() if form == "mpegts" or "matroska" in form else container.demux(stream):
        if packet.size and "matroska" in form and packet.pos is not None:
            is_broken |= reached is not None and packet.pos - reached > _MATROSKA_OVERHEAD
            reached = max(reached or 0, packet.pos) + packet.size
        is_broken |= form == "mpegts" and packet.is_corrupt
        if packet.size and packet.stream_index == stream.index:
            yield packet, is_broken
            is_broken = False


def _reach(stamps: Sequence[int], keys: Sequence[int], place: int) -> tuple[int, int]:
    """Find the times that a loss before a packet may touch: from the frames just decoded, to the next keyframe."""
    key = bisect_left(keys, place)
    return min(stamps[max(place - _REORDERED, 0) : place + 1]), stamps[keys[key]] - 1 if key < len(keys) else max(
        stamps
    )


def _with_lost_frames(location: str, stamps: np.ndarray, within: Sequence[tuple[int, int]]) -> np.ndarray:
    """Fill the gaps in some stretches of time, so that the frames after them keep their numbers."""
    if len(stamps) < 3 or not within:
        return stamps
    is_loss = np.any([(first < stamps[1:]) & (stamps[:-1] < last) for first, last in within], axis=0)
    counts = np.where(is_loss, np.rint(np.diff(stamps) / float(cadence(stamps)[0])).clip(1), 1)
    places = np.append(0, counts.cumsum())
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
