"""Cut lists that OpenTimelineIO reads: CMX 3600 and OTIO."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np
import opentimelineio as otio

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.events import Event, place_on_film
from stereoroto.core.media.editorial.timecode import TIMECODE, can_drop, is_drop_frame, to_frames
from stereoroto.core.media.film import Film
from stereoroto.core.media.limits import MOST_SHOTS

_CARRIER_RATE = 60
_EVENT = re.compile(
    r"(?P<number>\d+)\s+(?P<reel>.+?)\s+(?P<track>\S+)\s+(?P<transition>C|[DWK]\w*(?:\s+[BO])?(?:\s+\d+)?)"
    r"(?P<times>(?:\s+\d[\d:;.,]*){4})"
)
_SOUND_ONLY = re.compile(r"A\d*|AA|NONE")
_LONGEST_EVENT = 1000


def read_edl(name: str, text: str, film: Film) -> list[Event]:
    """Read a CMX 3600 list as events in indices."""
    drop = can_drop(film.rate) and _counts_drop_frame(text, film)
    in_frames = "\n".join(_in_frames(name, text, film, drop=drop))
    try:
        timeline = otio.adapters.read_from_string(in_frames, "cmx_3600", rate=_CARRIER_RATE)
    except (otio.exceptions.OTIOError, ValueError, AttributeError, IndexError) as error:
        cause = re.sub(r"RationalTime\((\d+), \d+\)", r"\1 frames", str(error))
        raise InputError(f"{name} does not add up at {float(film.rate):.5g} frames a second: {cause}.") from error
    layers = []
    for track in timeline.video_tracks():
        # The adapter keeps a track's first record time, negated, as the start of its range.
        origin = -round(track.source_range.start_time.value) if track.source_range else 0
        track.source_range = None
        layers.append(_track_events(track, _CARRIER_RATE, origin))
    return place_on_film(name, _flatten(name, layers), film, drop=drop)


def read_otio(name: str, text: str, film: Film) -> list[Event]:
    """Read an OTIO timeline as events in indices."""
    try:
        timeline = otio.adapters.read_from_string(text, "otio_json")
        if not isinstance(timeline, otio.schema.Timeline):
            raise InputError(f"{name} holds no timeline.")
        tracks = [track for track in timeline.video_tracks() if track.enabled]
        _check_count(name, sum(map(len, tracks)))
        start = timeline.global_start_time
        # Times are counted in the timeline's frames. Going through seconds would let 24 drift against 23.976.
        rate = start.rate if start is not None and start.rate > 1 else timeline.duration().rate
        if start is not None and rate > 1 and round(rate) != round(film.rate):
            raise InputError(f"{name} is at {rate:.5g} frames a second and the film at {float(film.rate):.5g}.")
        rate = rate if round(rate) == round(film.rate) else float(film.rate)
        origin = round(start.value_rescaled_to(rate)) if start is not None else 0
        events = _flatten(name, [_track_events(track, rate, origin) for track in tracks])
    except (otio.exceptions.OTIOError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{name} is not an OTIO file that can be read: {error}.") from error
    if start is None and (events[-1].stop or 0) <= film.frame_count:
        return events
    return place_on_film(name, events, film, drop=film.reels[0].drop_frame)


def _counts_drop_frame(text: str, film: Film) -> bool:
    """Tell whether the record times are drop-frame.

    The first FCM line speaks for them; later ones are about sources.
    """
    events = (line.split()[-1] for line in text.splitlines() if line.lstrip()[:1].isdigit())
    if is_drop_frame(next(events, ""), film.rate):
        return True
    mode = re.search(r"FCM:\s*(NON|DROP)", text, re.IGNORECASE)
    return mode[1].upper() == "DROP" if mode else film.reels[0].drop_frame


def _in_frames(name: str, text: str, film: Film, *, drop: bool) -> Iterator[str]:
    """Rewrite the picture events with times in frames: the adapter ignores FCM lines, and knows only SMPTE's rates."""
    in_picture, source_drop, count, previous = False, drop, 0, ""
    for number, line in enumerate((line.strip() for line in text.splitlines()), 1):
        if line.upper().startswith("FCM"):
            source_drop = can_drop(film.rate) and "NON" not in line.upper()
        elif not line[:1].isdigit():
            if in_picture:
                yield TIMECODE.sub(r"\1:\2:\3:\4", line)
        else:
            try:
                event = _EVENT.fullmatch(" ".join(line.split())[:_LONGEST_EVENT])
                if event is None:
                    raise ValueError("an event has a number, a reel, a track, a transition and four timecodes")
                if in_picture := not _SOUND_ONLY.fullmatch(event["track"]):
                    _check_count(name, count := count + 1)
                    yield _event_in_frames(event, previous, film, source_drop=source_drop, drop=drop)
                    previous = event["number"]
            except ValueError as error:
                way_out = "; if the film's rate is another, give --rate" if "a second" in str(error) else ""
                raise InputError(f"{name}, line {number}: {error}{way_out}.") from error


def _event_in_frames(event: re.Match[str], previous: str, film: Film, *, source_drop: bool, drop: bool) -> str:
    number, reel, track, transition, times = event.groups()
    if transition.startswith("K"):
        raise ValueError("keys are not supported, so export the list without its upper tracks")
    if transition != "C" and number != previous:
        raise ValueError(f"the transition of event {number} has no outgoing clip of the same number")
    drops = [source_drop or is_drop_frame(time, film.rate) for time in times.split()[:2]] + [drop, drop]
    frames = (
        time if time.isdigit() else str(to_frames(time, film.rate, drop=dropping))
        for time, dropping in zip(times.split(), drops, strict=True)
    )
    return " ".join([number, reel.replace(" ", "_"), track, transition, *frames])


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


def _flatten(name: str, layers: list[list[Event]]) -> list[Event]:
    """Merge the tracks into one row of events, in which a later track hides an earlier one."""
    stacked = [one for layer in layers for one in layer]
    if not stacked:
        raise InputError(f"{name} has no picture events.")
    times = np.unique([(one.start, one.stop) for one in stacked])
    top = np.full(len(times) - 1, -1)
    for place, one in enumerate(stacked):
        top[slice(*np.searchsorted(times, [one.start, one.stop or 0]))] = place
    events = []
    for place, run in groupby(zip(top, pairwise(times.tolist()), strict=True), key=lambda pair: pair[0]):
        spans = [span for _, span in run]
        if place >= 0:
            events.append(Event(stacked[place].name, spans[0][0], spans[-1][1]))
    return events


def _check_count(name: str, count: int) -> None:
    # A dissolve takes two entries.
    if count > 2 * MOST_SHOTS:
        raise InputError(f"{name} is past the limit of {MOST_SHOTS:,} shots.")
