"""Cut lists from an OpenTimelineIO timeline."""

import opentimelineio as otio

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.events import Event, check_count, flatten, place_on_film
from stereoroto.core.media.film import Film


def read_otio(name: str, text: str, film: Film, _notes: list[str]) -> list[Event]:
    """Read an OTIO timeline as events in indices."""
    try:
        timeline = otio.adapters.read_from_string(text, "otio_json")
        if not isinstance(timeline, otio.schema.Timeline):
            raise InputError(f"{name} holds no timeline.")
        tracks = [track for track in timeline.video_tracks() if track.enabled]
        check_count(name, sum(map(len, tracks)) // 3)  # A clip may have a gap and a transition beside it.
        start = timeline.global_start_time
        # Times are counted in the timeline's frames. Going through seconds would let 24 drift against 23.976.
        rate = start.rate if start is not None and start.rate > 1 else timeline.duration().rate
        if start is not None and rate > 1 and round(rate) != round(film.rate):
            raise InputError(f"{name} is at {rate:.5g} frames a second and the film at {float(film.rate):.5g}.")
        rate = rate if round(rate) == round(film.rate) else float(film.rate)
        origin = round(start.value_rescaled_to(rate)) if start is not None else 0
        events = flatten(name, [_track_events(track, rate, origin) for track in tracks])
    except (otio.exceptions.OTIOError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{name} is not an OTIO file that can be read: {error}.") from error
    if start is None and (events[-1].stop or 0) <= film.frame_count:
        return events
    return place_on_film(name, events, film, drop=film.reels[0].drop_frame)


def _track_events(track: otio.schema.Track, rate: float, origin: int) -> list[Event]:
    """List a track's events. A dissolve or a wipe is one boundary, at the edit point that the list gives.

    A clip that runs on from the very frame at which it stopped, as lists write it after a dissolve, is not cut.
    """
    ranges = track.range_of_all_children()
    trimmed = track.source_range.start_time.value_rescaled_to(rate) if track.source_range else 0
    events, run_on = list[Event](), None
    for item in track:
        if not (isinstance(item, otio.schema.Clip | otio.core.Composition) and item.enabled):
            continue
        if (span := ranges[item] if track.source_range is None else track.trimmed_range_of_child(item)) is None:
            continue
        ends = (span.start_time, span.end_time_exclusive())
        start, stop = (origin + round(time.value_rescaled_to(rate) - trimmed) for time in ends)
        if stop > start:
            source = item.trimmed_range()
            if item.name and run_on == (item.name, start, source.start_time):
                start = events.pop().start
            events.append(Event(item.name, start, stop))
            run_on = item.name, stop, source.end_time_exclusive()
    return events
