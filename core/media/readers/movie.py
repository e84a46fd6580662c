"""Movie files, read so that any frame is the one that a straight decode gives."""

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain, groupby, islice
from pathlib import PurePosixPath
from typing import Literal, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.timecode import exact_rate
from stereoroto.core.media.limits import MOST_PIXELS, check_size
from stereoroto.core.media.locations import open_file
from stereoroto.core.media.readers.frames import Orientation, deinterlace, side_data, tagged_colourspace, to_rgb
from stereoroto.core.media.readers.movie_index import (
    cadence,
    index_movie,
    is_unordered,
    pack_timestamps,
    unpack_timestamps,
)
from stereoroto.core.media.readers.source import Layout, Source, Views
from stereoroto.core.media.settings import Fields, MediaSettings

# FFmpeg would also play a text file, or follow a playlist to other files and hosts.
_CONTAINERS = "mov,mxf,matroska,avi,mpegts,mpeg,asf,flv,ogg,nut,dv,ivf,yuv4mpegpipe,gif"
_SEEK_BEYOND = 100
"""Frames. Over a shorter gap, decoding on is usually quicker than starting again from a keyframe."""

# AVStereo3DType and AVStereo3DView, and Matroska's names.
_FLAT, _SIDE_BY_SIDE, _TOP_BOTTOM, _FRAME_SEQUENCE, _UNSPECIFIED = 0, 1, 2, 3, 8
_RIGHT_VIEW = 2
_STEREO_MODES: dict[str, tuple[Layout, bool]] = {
    "left_right": ("side-by-side", False),
    "right_left": ("side-by-side", True),
    "top_bottom": ("over-under", False),
    "bottom_top": ("over-under", True),
}
# AVFieldOrder. Its "top coded first, bottom shown first" is what QuickTime's upper field first is read as.
_FIELD_ORDERS: dict[int, Fields] = {2: "upper", 3: "lower", 4: "upper", 5: "lower"}

Decoded = list[av.VideoFrame]
"""The views of one moment."""


class Movie(Source):
    kind: Literal["movie"] = "movie"
    timestamps: str
    """As `movie_index.pack_timestamps` writes them."""
    orientation: Orientation
    fields: Fields
    variable_rate: bool
    tick: Fraction | None = None
    """The seconds in one step of the timestamps."""
    track: int = 0
    """Which of the streams of pictures is the film."""
    delay: int | None = None
    """If the timestamps only count packets, how many of those the decoder takes before it gives a frame."""
    lost: tuple[tuple[int, int], ...] = ()
    """As in `movie_index.Index`."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.location).stem

    def times(self, frames: range) -> list[Fraction] | None:
        """List when each of some frames is shown, in seconds after the first of them, or None if the rate is steady."""
        if not (self.variable_rate and self.tick):
            return None
        stamps = unpack_timestamps(self.timestamps)[frames.start : frames.stop]
        return [self.tick * since for since in (stamps - stamps[0]).tolist()]

    def read(self, frames: range, *, deep: bool) -> Iterator[Views | None]:
        if frames.step > _SEEK_BEYOND:
            for frame in frames:
                yield from self.read(range(frame, frame + 1), deep=deep)
            return
        if not frames:
            return
        decode = self._decode if self.fields == "progressive" else self._decode_fields
        reformatter = VideoReformatter()
        for views in islice(decode(frames[0], frames[-1] + 1), 0, None, frames.step):
            if views is None:
                yield None
            else:
                yield tuple(self.orientation.upright(to_rgb(view, reformatter, deep=deep)) for view in views)

    def _decode(self, start: int, stop: int) -> Iterator[Decoded | None]:
        """Yield the views of each frame from `start` to `stop`, or None for a damaged one.

        After a seek into an open GOP, H.264 reports errors that a straight decode does not. So a frame is called
        damaged only if it still is after a run-up through the GOP before.
        """
        stamps = unpack_timestamps(self.timestamps)
        with _decoding_from(self, start) as (key, decoded):
            for views in self._picked(decoded, stamps[start:stop]):
                if views is None and key > stamps[0]:
                    break
                yield views
                start += 1
            else:
                return
        with _decoding_from(self, int(stamps.searchsorted(key)) - 1, run_up_to=key) as (_, decoded):
            yield from self._picked(decoded, stamps[start:stop])

    def _picked(self, decoded: Iterator[Decoded], stamps: np.ndarray) -> Iterator[Decoded | None]:
        views = next(decoded, None)
        for stamp in stamps:
            while views and _timestamp(views[0]) < stamp:
                views = next(decoded, None)
            yield views[: self.view_count] if views and self._is_intact(views, stamp) else None

    def _decode_fields(self, start: int, stop: int) -> Iterator[Decoded | None]:
        before_first = [None] if start == 0 else []
        decoded = chain(before_first, self._decode(max(start - 1, 0), min(stop + 1, self.frame_count)), [None])
        before, views = next(decoded), next(decoded)
        for after in islice(decoded, stop - start):
            if views is None:
                yield None
            else:
                neighbours = zip(before or views, views, after or views, strict=True)
                yield [deinterlace(*three, self.fields) for three in neighbours]
            before, views = views, after

    def _is_intact(self, views: Decoded, stamp: int) -> bool:
        is_lost = any(first <= stamp <= last for first, last in self.lost)
        return (
            not is_lost
            and len(views) >= self.view_count
            and all(
                view.pts == stamp and not view.is_corrupt and self.orientation.size(view) == self.size for view in views
            )
        )


def probe_movie(location: str, settings: MediaSettings) -> Movie:
    """Index a movie and read its metadata. Raises InputError if it cannot be used."""
    try:
        track = _film_track(location)
        with opened(location, track) as (container, stream):
            if stream.width:
                check_size(location, stream.width, stream.height)
            index = index_movie(location, container, stream)
        with opened(location, track) as (container, stream):
            errors: list[int] = []
            stamps, delay = index.stamps, _delay(location, track, index.stamps) if is_unordered(stream) else None
            opening = _moments(container.demux(stream), errors, stamps, delay)
            views = next(opening, None)
            if views is None:
                raise InputError(f"{location} has no frame that can be decoded.")
            frame = views[0]
            check_size(location, frame.width, frame.height)
            # A file cut from a longer one may open with frames that refer to the part that is gone.
            stamps = stamps[stamps >= min(index.first_key, _timestamp(frame))]
            shown = [_timestamp(later[0]) for later in chain([views], islice(opening, 7))]
            if not (errors or index.lost) and shown != stamps[: len(shown)].tolist():
                raise InputError(f"The timestamps of {location} do not match its frames; transcode it to ProRes.")

            layout, right_first = (None, False) if settings.packing else _stereo(location, stream, views)
            orientation = Orientation.of(frame)
            rate, variable_rate = _rate(stream, stamps)
            tags = [stream.metadata, container.metadata, *(other.metadata for other in container.streams)]
            timecodes = (value for found in tags for key, value in found.items() if key.lower() == "timecode")
            fields = _FIELD_ORDERS.get(stream.codec_context.field_order, "upper")
            return Movie(
                location=location,
                codec=f"{stream.codec_context.name} {frame.format.name}",
                frame_count=len(stamps),
                size=orientation.size(frame),
                pixel_aspect=orientation.pixel_aspect(stream.sample_aspect_ratio),
                rate=rate,
                timecode=next(timecodes, None),
                colourspace=tagged_colourspace(frame),
                view_count=min(len(views), 2),
                layout=layout,
                right_first=right_first,
                timestamps=pack_timestamps(stamps),
                orientation=orientation,
                fields=settings.fields or (fields if frame.interlaced_frame else "progressive"),
                variable_rate=variable_rate,
                tick=stream.time_base,
                track=track,
                delay=delay,
                lost=index.lost,
            )
    except av.FFmpegError as error:
        raise InputError(f"{location} is not a movie that can be read, or it is cut off.") from error


@contextmanager
def opened(location: str, track: int = 0) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    limit = {"max_pixels": str(MOST_PIXELS)}
    options = {"format_whitelist": _CONTAINERS}
    with (
        open_file(location) as file,
        av.open(file, "r", options=limit, container_options=options, metadata_errors="replace") as container,
    ):
        if len(pictures := _pictures(container)) <= track:
            raise InputError(f"{location} holds no video.")
        stream = pictures[track]
        if stream.codec_context is None:
            raise InputError(f"{location} is cut off, or in a codec that FFmpeg cannot decode, such as a camera raw.")
        stream.codec_context.thread_count = 1
        # Without `explode`, decoders paint over damage. MV-HEVC gives its second view only on request.
        stream.codec_context.options = {"err_detect": "explode", "view_ids": "-1", **limit}
        yield container, stream


def _pictures(container: InputContainer) -> list[av.VideoStream]:
    return [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]


def _film_track(location: str) -> int:
    """Find the first stream of pictures that has several. Cover art is not always marked as such."""
    with opened(location) as (container, _):
        if len(pictures := _pictures(container)) == 1:
            return 0
        counts = Counter(packet.stream_index for packet in islice(container.demux(pictures), 100) if packet.size)
        return next((track for track, stream in enumerate(pictures) if counts[stream.index] > 1), 0)


def _delay(location: str, track: int, stamps: np.ndarray) -> int:
    """Count the packets after its own that the decoder takes before it gives the first frame."""
    with opened(location, track) as (container, stream):
        first = next(_intact_frames(container.demux(stream), [], -np.inf), None)
        return len(stamps) if first is None or first.dts is None else int(stamps.searchsorted(first.dts))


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
                moments = _moments(chain([key], packets), errors, stamps, movie.delay, run_up_to)
                first = next(moments, None)
                if errors or (first and _timestamp(first[0]) <= stamps[frame]):
                    yield at, chain([first] if first else [], moments)
                    return
        back = 4 * back or 4
    with opened(movie.location, movie.track) as (container, stream):
        yield int(stamps[0]), _moments(container.demux(stream), [], stamps, movie.delay)


def _moments(
    packets: Iterator[av.Packet],
    errors: list[int],
    stamps: np.ndarray,
    delay: int | None,
    run_up_to: float = -np.inf,
) -> Iterator[Decoded]:
    """Yield the decoded views of each timestamp, left first. Damage leaves a gap, and its time in `errors`."""
    frames = _intact_frames(packets, errors, run_up_to)
    for _, moment in groupby(
        frames if delay is None else _in_turn(frames, errors, stamps, delay, run_up_to), _timestamp
    ):
        views = list(moment)
        yield sorted(views, key=lambda view: _stereo_3d(view)[2] == _RIGHT_VIEW) if len(views) > 1 else views


def _in_turn(
    frames: Iterator[av.VideoFrame], errors: list[int], stamps: np.ndarray, delay: int, run_up_to: float
) -> Iterator[av.VideoFrame]:
    """Stamp each frame by the packet that brought it out. Damage upsets that count until the next keyframe."""
    place, known = -1 if delay == len(stamps) else None, 0
    for frame in frames:
        if frame.key_frame and _timestamp(frame) > max(errors, default=-1):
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


def _intact_frames(packets: Iterator[av.Packet], errors: list[int], run_up_to: float) -> Iterator[av.VideoFrame]:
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


def _timestamp(frame: av.VideoFrame) -> int:
    return frame.pts or 0


def _stereo_3d(frame: av.VideoFrame) -> tuple[int, ...]:
    """Read the type, flags and view of FFmpeg's AVStereo3D."""
    data = side_data(frame, "STEREO3D")
    return (_FLAT, 0, 0) if data is None else struct.unpack_from("3i", data)


def _stereo(location: str, stream: av.VideoStream, views: Decoded) -> tuple[Layout | None, bool]:
    """Read the packing that the metadata states, and whether the right eye comes first."""
    if len(views) > 1:
        return "mono", False
    mode = stream.metadata.get("stereo_mode", "mono")
    kind, flags, _ = _stereo_3d(views[0])
    way_out = "give a file for each eye, or --packing mono to take the picture as it is"
    if mode.startswith("block_") or _is_mvc(stream):
        raise InputError(f"{location} is MVC (Blu-ray 3D), whose second eye cannot be decoded; {way_out}.")
    if mode in _STEREO_MODES:
        return _STEREO_MODES[mode]
    if kind in (_SIDE_BY_SIDE, _TOP_BOTTOM):
        return "side-by-side" if kind == _SIDE_BY_SIDE else "over-under", bool(flags & 1)
    if mode != "mono" or kind not in (_FLAT, _UNSPECIFIED):
        how = mode if mode != "mono" else "alternate frames" if kind == _FRAME_SEQUENCE else "interleaved pixels"
        raise InputError(f"{location} packs its eyes as {how}, which is not supported; {way_out}.")
    return None, False


def _is_mvc(stream: av.VideoStream) -> bool:
    """Tell whether a movie is MVC.

    A disc's transport stream has the second eye as a stream of its own; a remux has it in an mvcC record.
    """
    profiles = [other.profile for other in stream.container.streams.video if other.codec_context]
    if "Stereo High" in profiles or "Multiview High" in profiles:
        return True
    blu_ray_second_eye = 0x1012
    return b"mvcC" in (stream.codec_context.extradata or b"") or (
        stream.container.format.name == "mpegts"
        and any(other.id == blu_ray_second_eye for other in stream.container.streams)
    )


def _rate(stream: av.VideoStream, stamps: np.ndarray) -> tuple[Fraction | None, bool]:
    """Work out the frame rate, which is the usual one if it varies, and whether it does."""
    stated = stream.guessed_rate or stream.average_rate
    if len(stamps) < 2 or not stream.time_base:
        return (exact_rate(stated) if stated else None), False
    step, is_steady = cadence(stamps)
    measured = 1 / (step * stream.time_base)
    # A stream with soft pulldown states the rate of the video, and has four frames for every five of that.
    rates = (stated, stated * Fraction(4, 5), stated * Fraction(2, 5)) if stated else ()
    rate = next((rate for rate in rates if abs(rate / measured - 1) < 0.03), measured)
    return exact_rate(rate), not is_steady
