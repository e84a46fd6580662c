"""The shots as an OpenTimelineIO timeline, with a marker on each stretch of doubtful frames."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import opentimelineio as otio

from stereoroto.core.base.files import write_text
from stereoroto.core.export.order import Clip
from stereoroto.core.media.film import Eye, Film, Reel
from stereoroto.core.media.readers.sequence import ImageSequence

_COLOURS = {"track lost": "RED", "eyes disagree": "PURPLE", "low confidence": "YELLOW"}


def write_otio(clips: Sequence[Clip]) -> None:
    """A track for each eye. Shots that were not chosen leave gaps, so that the others keep their places."""
    film = clips[0].film
    timeline = otio.schema.Timeline(
        film.name, global_start_time=_span(film, film.reels[0].first_timecode, 0).start_time
    )
    for eye in clips[0].order.eyes:
        track, reached = otio.schema.Track(eye), 0
        for clip in clips:
            start = clip.shot.index(clip.frames[0])
            if start > reached:
                track.append(otio.schema.Gap(source_range=_span(film, 0, start - reached)))
            track.append(_clip(clip, eye))
            reached = start + len(clip.frames)
        timeline.tracks.append(track)
    write_text(clips[0].path(), otio.adapters.write_to_string(timeline))


def _clip(clip: Clip, eye: Eye) -> Any:
    film, reel = clip.film, clip.film.reel_of(clip.shot.shot.start)

    def span(first: int, last: int) -> Any:
        """Media are timed by their timecode."""
        return _span(film, reel.first_timecode + first - reel.first_number, last - first + 1)

    first, last = clip.frames[0], clip.frames[-1]
    facts = {"first_frame": first, "people": list(clip.names.values())}
    item = otio.schema.Clip(clip.shot.name, _media(film, reel, eye), span(first, last), {"stereoroto": facts})
    for doubt in clip.shot.doubts:
        if doubt.person in clip.names and doubt.first <= last and first <= doubt.last:
            marked = span(max(doubt.first, first), min(doubt.last, last))
            title = f"{doubt.reason}: {clip.names[doubt.person]}"
            item.markers.append(otio.schema.Marker(title, marked, _COLOURS[doubt.reason]))
    return item


def _media(film: Film, reel: Reel, eye: Eye) -> Any:
    source = reel.sources[reel.place_of(eye) % len(reel.sources)]
    url = source.location if "://" in source.location else PurePosixPath(source.location).as_uri()
    whole = _span(film, reel.first_timecode, reel.frame_count)
    if not isinstance(source, ImageSequence):
        return otio.schema.ExternalReference(url, whole)
    return otio.schema.ImageSequenceReference(
        f"{url}/",
        source.head,
        source.tail,
        start_frame=source.first_number,
        rate=float(film.rate),
        frame_zero_padding=source.padding,
        available_range=whole,
    )


def _span(film: Film, start: int, length: int) -> Any:
    return otio.opentime.TimeRange(*(otio.opentime.RationalTime(value, float(film.rate)) for value in (start, length)))
