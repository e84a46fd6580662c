"""The shots as an OpenTimelineIO timeline, with a marker for each verdict and each stretch of doubtful frames."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import opentimelineio as otio

from stereoroto.core.base.doubts import NOBODY
from stereoroto.core.base.files import write_text
from stereoroto.core.export.format import Format
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.editorial.timecode import is_drop_frame, to_frames
from stereoroto.core.media.film import Eye, Film
from stereoroto.core.media.readers.sequence import ImageSequence
from stereoroto.core.media.readers.source import Source
from stereoroto.core.store.verdicts import Verdicts

_APPROVED = "approved"
_COLOURS = {
    **dict.fromkeys(("missed person", "track lost", "identity unsure"), "RED"),
    **dict.fromkeys(("eyes disagree", "right eye unsure"), "PURPLE"),
    **dict.fromkeys(("low confidence", "box not filled", "area leaps", "holes", "stopped fix"), "YELLOW"),
}


def write_otio(excerpts: Sequence[Excerpt]) -> None:
    """Write a track for each eye. Shots that were not chosen leave gaps, so that the others keep their places."""
    film = excerpts[0].film
    title = film.name if all(one.film is film for one in excerpts) else "shots"
    timeline = otio.schema.Timeline(title, global_start_time=_span(film, film.reels[0].first_timecode, 0).start_time)
    for eye in excerpts[0].spec.eyes:
        track, reached = otio.schema.Track(eye), 0
        for excerpt in (one for one in excerpts if eye in one.eyes):
            start = excerpt.shot.place + excerpt.shot.index(excerpt.frames[0]) - excerpt.shot.whole.start
            if start > reached:
                track.append(otio.schema.Gap(source_range=_span(excerpt.film, 0, start - reached)))
            track.append(_otio_clip(excerpt, eye))
            reached = start + len(excerpt.frames)
        timeline.tracks.append(track)
    write_text(excerpts[0].path(), otio.adapters.write_to_string(timeline))


def _otio_clip(excerpt: Excerpt, eye: Eye) -> Any:
    film, reel, source = excerpt.film, excerpt.reel, excerpt.reel.source_of(eye)
    start = _own_start(film, source)

    def span(first: int, last: int) -> Any:
        """Turn two frame numbers into a range of timecode, by which media are timed."""
        return _span(film, start + first - reel.first_number, last - first + 1)

    first, last = excerpt.frames[0], excerpt.frames[-1]
    facts = {"first_frame": first, "people": list(excerpt.names.values())}
    item = otio.schema.Clip(
        excerpt.shot.name,
        _media(source, _span(film, start, reel.frame_count)),
        span(first, last),
        {"stereoroto": facts},
    )
    verdict, dismissed = _verdicts(excerpt)
    if verdict:
        item.markers.append(
            otio.schema.Marker(verdict, span(first, first), "GREEN" if verdict == _APPROVED else "ORANGE")
        )
    for k, doubt in enumerate(excerpt.shot.doubts):
        if doubt.person in (NOBODY, *excerpt.names) and doubt.first <= last and first <= doubt.last:
            marked = span(max(doubt.first, first), min(doubt.last, last))
            title = doubt.reason if doubt.person == NOBODY else f"{doubt.reason}: {excerpt.names[doubt.person]}"
            title, colour = (f"dismissed: {title}", "WHITE") if k in dismissed else (title, _COLOURS[doubt.reason])
            item.markers.append(otio.schema.Marker(title, marked, colour))
    return item


def _verdicts(excerpt: Excerpt) -> tuple[str | None, list[int]]:
    """Give a shot's verdict in words, and the places of its dismissed doubts."""
    shot = excerpt.shot
    verdicts, is_approved = Verdicts(shot.store, shot.whole), shot.store.record(shot.whole).locked
    words = _APPROVED if is_approved else verdicts.note and f"sent back: {verdicts.note}"
    return words, list(map(shot.doubts.index, verdicts.dismissed(shot)))


def _own_start(film: Film, source: Source) -> int:
    """Give the time at which an editor's program finds a source to start, whatever --timecode made of the film."""
    rate = source.rate or film.rate
    with suppress(ValueError):
        if start := to_frames(source.timecode or "", rate, drop=is_drop_frame(source.timecode or "", rate)):
            return start
    return max(source.first_number, 0)


def _media(source: Source, whole: Any) -> Any:
    """Refer to a source by its plain path, as Resolve takes no file URL."""
    if not isinstance(source, ImageSequence):
        return otio.schema.ExternalReference(source.location, whole)
    if source.frame_count == 1:
        return otio.schema.ExternalReference(source.file_of(0), whole)
    return otio.schema.ImageSequenceReference(
        f"{source.location}/",
        source.head,
        source.tail,
        start_frame=source.first_number,
        rate=whole.start_time.rate,
        frame_zero_padding=source.padding,
        available_range=whole,
    )


def _span(film: Film, start: int, length: int) -> Any:
    return otio.opentime.TimeRange(*(otio.opentime.RationalTime(value, float(film.rate)) for value in (start, length)))


FORMAT = Format(template="shots.otio", write=write_otio, continuous=True, reads_plate=True, depends_on=_verdicts)
