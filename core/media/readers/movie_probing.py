"""Finding out what a movie holds."""

from collections import Counter
from fractions import Fraction
from itertools import chain, islice

import av
import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.timecode import exact_rate
from stereoroto.core.media.limits import check_size
from stereoroto.core.media.readers.frames import orientation_of, tagged_colourspace
from stereoroto.core.media.readers.movie import Movie, pack_timestamps
from stereoroto.core.media.readers.movie_decoding import (
    Decoded,
    intact_frames,
    moments_of,
    opened,
    picture_streams,
    stereo_3d,
    timestamp,
)
from stereoroto.core.media.readers.movie_index import (
    cadence,
    index_movie,
    is_unordered,
)
from stereoroto.core.media.readers.source import Layout
from stereoroto.core.media.settings import Fields, MediaSettings

# AVStereo3DType, and Matroska's names.
_FLAT, _SIDE_BY_SIDE, _TOP_BOTTOM, _FRAME_SEQUENCE, _UNSPECIFIED = 0, 1, 2, 3, 8
_STEREO_MODES: dict[str, tuple[Layout, bool]] = {
    "left_right": ("side-by-side", False),
    "right_left": ("side-by-side", True),
    "top_bottom": ("over-under", False),
    "bottom_top": ("over-under", True),
}
# AVFieldOrder. Its "top coded first, bottom shown first" is what QuickTime's upper field first is read as.
_FIELD_ORDERS: dict[int, Fields] = {2: "upper", 3: "lower", 4: "upper", 5: "lower"}


def probe_movie(location: str, settings: MediaSettings) -> Movie:
    """Index a movie and read its metadata. Raises InputError if it cannot be used."""
    try:
        track = _film_track(location)
        with opened(location, track) as (container, stream):
            if (codec := stream.codec_context).width:
                check_size(location, codec.width, codec.height)
            index = index_movie(location, container, stream)
        with opened(location, track) as (container, stream):
            errors: list[int] = []
            stamps, delay = index.stamps, _delay(location, track, index.stamps) if is_unordered(stream) else None
            opening = moments_of(container.demux(stream), errors, stamps, delay)
            views = next(opening, None)
            if views is None:
                raise InputError(f"{location} has no frame that can be decoded.")
            frame = views[0]
            check_size(location, frame.width, frame.height)
            # A file cut from a longer one may open with frames that refer to the part that is gone.
            stamps = stamps[stamps >= min(index.first_key, timestamp(frame))]
            shown = [timestamp(later[0]) for later in chain([views], islice(opening, 7))]
            if not (errors or index.lost) and shown != stamps[: len(shown)].tolist():
                raise InputError(f"The timestamps of {location} do not match its frames; transcode it to ProRes.")

            layout, right_first = (None, False) if settings.packing else _stereo(location, stream, views)
            orientation = orientation_of(frame)
            rate, variable_rate = _rate(stream, stamps)
            tags = [stream.metadata, container.metadata, *(other.metadata for other in container.streams)]
            timecodes = (value for found in tags for key, value in found.items() if key.lower() == "timecode")
            fields = _FIELD_ORDERS.get(stream.codec_context.field_order, "upper")
            return Movie(
                location=location,
                codec=f"{stream.codec_context.name} {frame.format.name}",
                frame_count=len(stamps),
                size=orientation.size(frame.width, frame.height),
                pixel_aspect=orientation.pixel_aspect(_fraction(stream.sample_aspect_ratio)),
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
                tick=_fraction(stream.time_base),
                track=track,
                delay=delay,
                lost=index.lost,
            )
    except av.FFmpegError as error:
        raise InputError(f"{location} is not a movie that can be read, or it is cut off.") from error


def _film_track(location: str) -> int:
    """Find the first stream of pictures that has several. Cover art is not always marked as such."""
    with opened(location) as (container, _):
        if len(pictures := picture_streams(container)) == 1:
            return 0
        counts = Counter(packet.stream_index for packet in islice(container.demux(*pictures), 100) if packet.size)
        return next((track for track, stream in enumerate(pictures) if counts[stream.index] > 1), 0)


def _delay(location: str, track: int, stamps: np.ndarray) -> int:
    """Count the packets after its own that the decoder takes before it gives the first frame."""
    with opened(location, track) as (container, stream):
        first = next(intact_frames(container.demux(stream), [], -np.inf), None)
        return len(stamps) if first is None or first.dts is None else int(stamps.searchsorted(first.dts))


def _stereo(location: str, stream: av.VideoStream, views: Decoded) -> tuple[Layout | None, bool]:
    """Read the packing that the metadata states, and whether the right eye comes first."""
    if len(views) > 1:
        return "mono", False
    mode = stream.metadata.get("stereo_mode", "mono")
    kind, flags, _ = stereo_3d(views[0])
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
    stated, tick = _fraction(stream.guessed_rate or stream.average_rate), _fraction(stream.time_base)
    if len(stamps) < 2 or not tick:
        return (exact_rate(stated) if stated else None), False
    step, is_steady = cadence(stamps)
    measured = 1 / (step * tick)
    # A stream with soft pulldown states the rate of the video, and has four frames for every five of that.
    rates = (stated, stated * Fraction(4, 5), stated * Fraction(2, 5)) if stated else ()
    rate = next((rate for rate in rates if abs(rate / measured - 1) < 0.03), measured)
    return exact_rate(rate), not is_steady


def _fraction(ratio: av.AVRational) -> Fraction | None:
    """Convert one of FFmpeg's ratios, which is zero where it is not known."""
    return Fraction(ratio.num, ratio.den) if ratio else None
