"""Decoding a movie so that any frame is the one that a straight decode gives."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, groupby, islice
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.limits import MOST_PIXELS
from stereoroto.core.media.locations import open_file
from stereoroto.core.media.readers.frames import deinterlace, side_data, to_rgb
from stereoroto.core.media.readers.movie import Movie, unpack_timestamps
from stereoroto.core.media.readers.source import Views

# FFmpeg would also play a text file, or follow a playlist to other files and hosts.
_CONTAINERS = "mov,mxf,matroska,avi,mpegts,mpeg,asf,flv,ogg,nut,dv,ivf,yuv4mpegpipe,gif"
_SEEK_BEYOND = 100
"""Frames. Over a shorter gap, decoding on is usually quicker than starting again from a keyframe."""
_RIGHT_VIEW = 2
"""An AVStereo3DView."""

Decoded = list[av.VideoFrame]
"""The views of one moment."""


def read_movie(movie: Movie, frames: range, *, deep: bool) -> Iterator[Views | None]:
    """Do as `Source.read` says."""
    if frames.step > _SEEK_BEYOND:
        for frame in frames:
            yield from read_movie(movie, range(frame, frame + 1), deep=deep)
        return
    if not frames:
        return
    decode = _decode if movie.fields == "progressive" else _decode_fields
    reformatter = VideoReformatter()
    for views in islice(decode(movie, frames[0], frames[-1] + 1), 0, None, frames.step):
        if views is None:
            yield None
        else:
            yield tuple(movie.orientation.upright(to_rgb(view, reformatter, deep=deep)) for view in views)


def _decode(movie: Movie, start: int, stop: int) -> Iterator[Decoded | None]:
    """Yield the views of each frame from `start` to `stop`, or None for a damaged one.

    After a seek into an open GOP, H.264 reports errors that a straight decode does not. So a frame is called
    damaged only if it still is after a run-up through the GOP before.
    """
    stamps = unpack_timestamps(movie.timestamps)
    with _decoding_from(movie, start) as (key, decoded):
        for views in _picked(movie, decoded, stamps[start:stop]):
            if views is None and key > stamps[0]:
                break
            yield views
            start += 1
        else:
            return
    with _decoding_from(movie, int(stamps.searchsorted(key)) - 1, run_up_to=key) as (_, decoded):
        yield from _picked(movie, decoded, stamps[start:stop])


def _picked(movie: Movie, decoded: Iterator[Decoded], stamps: np.ndarray) -> Iterator[Decoded | None]:
    views = next(decoded, None)
    for stamp in stamps:
        while views and timestamp(views[0]) < stamp:
            views = next(decoded, None)
        yield views[: movie.view_count] if views and _is_intact(movie, views, stamp) else None


def _decode_fields(movie: Movie, start: int, stop: int) -> Iterator[Decoded | None]:
    before_first = [None] if start == 0 else []
    decoded = chain(before_first, _decode(movie, max(start - 1, 0), min(stop + 1, movie.frame_count)), [None])
    before, views = next(decoded), next(decoded)
    for after in islice(decoded, stop - start):
        if views is None:
            yield None
        else:
            neighbours = zip(before or views, views, after or views, strict=True)
            yield [deinterlace(*three, movie.fields) for three in neighbours]
        before, views = views, after


def _is_intact(movie: Movie, views: Decoded, stamp: int) -> bool:
    is_lost = any(first <= stamp <= last for first, last in movie.lost)
    return (
        not is_lost
        and len(views) >= movie.view_count
        and all(
            view.pts == stamp and not view.is_corrupt and movie.orientation.size(view.width, view.height) == movie.size
            for view in views
        )
    )


@contextmanager
def opened(location: str, track: int = 0) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    limit = {"max_pixels": str(MOST_PIXELS)}
    options = {"format_whitelist": _CONTAINERS}
    with (
        open_file(location) as file,
        av.open(file, "r", options=limit, container_options=options) as container,
    ):
        if len(pictures := picture_streams(container)) <= track:
            raise InputError(f"{location} holds no video.")
        stream = pictures[track]
        if stream.codec_context is None:
            raise InputError(f"{location} is cut off, or in a codec that FFmpeg cannot decode, such as a camera raw.")
        stream.codec_context.thread_count = 1
        # Without `explode`, decoders paint over damage. MV-HEVC gives its second view only on request.
        views = {"view_ids": "-1"} if stream.codec_context.name == "hevc" else {}
        stream.codec_context.options = {"err_detect": "explode", **views, **limit}
        yield container, stream


def picture_streams(container: InputContainer) -> list[av.VideoStream]:
    return [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]


@contextmanager
def _decoding_from(movie: Movie, frame: int, *, run_up_to: float = -np.inf) -> Iterator[tuple[int, Iterator[Decoded]]]:
    """Decode from `frame` or before it, and give the timestamp at which that began.

    A seek can land late: containers seek by decoding time, and the first frames of an open GOP need the one before.
    So where it landed is checked, and it is tried again from further back.
    """
    back, stamps = 0, unpack_timestamps(movie.timestamps)
    while frame - back > 0:
        with opened(movie.location, movie.track) as (container, stream):
            try:
                container.seek(int(stamps[frame - back]), stream=stream)
            except av.FFmpegError:
                break
            packets = container.demux(stream)
            key = next((packet for packet in packets if packet.is_keyframe), None)
            at = None if key is None else key.pts if movie.delay is None else key.dts
            if key is not None and at is not None and at <= stamps[frame]:
                errors: list[int] = []
                moments = moments_of(chain([key], packets), errors, stamps, movie.delay, run_up_to)
                first = next(moments, None)
                if errors or (first and timestamp(first[0]) <= stamps[frame]):
                    yield at, chain([first] if first else [], moments)
                    return
        back = 4 * back or 4
    with opened(movie.location, movie.track) as (container, stream):
        yield int(stamps[0]), moments_of(container.demux(stream), [], stamps, movie.delay)


def moments_of(
    packets: Iterator[av.Packet],
    errors: list[int],
    stamps: np.ndarray,
    delay: int | None,
    run_up_to: float = -np.inf,
) -> Iterator[Decoded]:
    """Yield the decoded views of each timestamp, left first. Damage leaves a gap, and its time in `errors`."""
    frames = intact_frames(packets, errors, run_up_to)
    for _, moment in groupby(
        frames if delay is None else _in_turn(frames, errors, stamps, delay, run_up_to), timestamp
    ):
        views = list(moment)
        yield sorted(views, key=lambda view: stereo_3d(view)[2] == _RIGHT_VIEW) if len(views) > 1 else views


def _in_turn(
    frames: Iterator[av.VideoFrame], errors: list[int], stamps: np.ndarray, delay: int, run_up_to: float
) -> Iterator[av.VideoFrame]:
    """Stamp each frame by the packet that brought it out. Damage upsets that count until the next keyframe."""
    place, known = -1 if delay == len(stamps) else None, 0
    for frame in frames:
        if frame.key_frame and timestamp(frame) > max(errors, default=-1):
            known = len(errors)
        if known < len(errors) and errors[-1] >= run_up_to:
            place = None
        elif frame.dts is not None:
            place = int(stamps.searchsorted(frame.dts)) - delay
        elif place is not None:  # The last frames are drained from the decoder, by no packet.
            place += 1
        if place is not None and 0 <= place < len(stamps):
            frame.pts = int(stamps[place])
            yield frame


def intact_frames(packets: Iterator[av.Packet], errors: list[int], run_up_to: float) -> Iterator[av.VideoFrame]:
    """Decode the packets, leaving out the frames that may be predicted from a damaged one.

    A decoder makes those of some other frame, and does not flag them.
    """
    spoilt: set[int | None] = {None}
    key, broken, leading_broken = 0, False, False
    for packet in packets:
        if packet.is_keyframe:
            if broken:
                yield from (frame for frame in _drain(packet) if frame.pts not in spoilt)
            key, broken, leading_broken = packet.pts or 0, False, broken
        # In an open GOP, the frames that are shown before the keyframe lean on the GOP before, and no other on them.
        leading = (packet.pts or 0) < key
        if broken or (leading and leading_broken):
            spoilt.add(packet.pts)
        try:
            yield from (frame for frame in packet.decode() if frame.pts not in spoilt)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            errors.append(packet.pts or 0)
            spoilt.add(packet.pts)
            if key >= run_up_to and not packet.is_disposable:
                broken, leading_broken = broken or not leading, True


def _drain(packet: av.Packet) -> list[av.VideoFrame]:
    """Take the frames that the decoder still holds. It then starts afresh, as after a seek to this keyframe."""
    decoder, frames = cast(av.VideoStream, packet.stream).codec_context, []
    with suppress(av.InvalidDataError):
        frames = decoder.decode(None)
    decoder.flush_buffers()
    for frame in frames:
        frame.time_base = packet.time_base
    return frames


def timestamp(frame: av.VideoFrame) -> int:
    return frame.pts or 0


def stereo_3d(frame: av.VideoFrame) -> tuple[int, ...]:
    """Read the type, flags and view of FFmpeg's AVStereo3D. Zeros say that a picture is flat."""
    data = side_data(frame, "STEREO3D")
    return (0, 0, 0) if data is None else struct.unpack_from("3i", data)
