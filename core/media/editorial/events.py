"""What every kind of cut list comes down to, and where on the film its times fall."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.timecode import to_frames, to_timecode
from stereoroto.core.media.film import Film
from stereoroto.core.media.limits import MOST_SHOTS


@dataclass(frozen=True)
class Event:
    """One entry of a cut list, timed in frames since midnight until it is placed on the film, and then in indices."""

    name: str
    start: int
    stop: int | None
    """Exclusive. None if it runs until the next one."""


def place_on_film(name: str, events: list[Event], film: Film, *, drop: bool) -> list[Event]:
    """Convert events from record times to indices.

    A list may go on beyond footage whose timecode says which part it is.
    """
    first = min(event.start for event in events)
    last = max(event.stop or event.start + 1 for event in events)
    same_length = last - first == film.frame_count and all(event.stop for event in events)

    if any(reel.has_timecode or reel.first_timecode for reel in film.reels[:1]) or film.reels[-1].has_timecode:
        placed = _by_timecode(name, events, film)
        inside = sum((event.stop or event.start + 1) - event.start for event in placed)
        # Frame numbers read as timecode, with 86400 for one hour, are a convention: trusted only if all of it fits.
        fits = inside == sum((event.stop or event.start + 1) - event.start for event in events)
        if placed and (film.reels[-1].has_timecode or fits):
            return placed

    # Footage without timecode starts where its timeline does, which is at a whole hour unless it has a leader.
    hour = to_frames("01:00:00:00", film.rate, drop=drop)
    origin = first if same_length or first % hour == 0 else 0
    if same_length or (not film.reels[-1].has_timecode and last - origin <= film.frame_count):
        return [replace(event, start=event.start - origin, stop=event.stop and event.stop - origin) for event in events]
    listed = " to ".join(to_timecode(time, film.rate, drop=drop) for time in (first, last - 1))
    raise InputError(
        f"{name} runs from {listed}, but the film from {film.timecode(0)} to {film.timecode(film.frame_count - 1)}"
        f" at {float(film.rate):.5g} frames a second; if it is this film's list, give --timecode or --rate."
    )


def flatten(name: str, layers: list[list[Event]]) -> list[Event]:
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


def check_count(name: str, count: int) -> None:
    """Raise InputError if a list has too many shots."""
    if count > MOST_SHOTS:
        raise InputError(f"{name} is past the limit of {MOST_SHOTS:,} shots.")


def _by_timecode(name: str, events: list[Event], film: Film) -> list[Event]:
    placed, taken = [], list[range]()
    for reel in film.reels:
        times = range(reel.first_timecode, reel.first_timecode + reel.frame_count)
        if any(times.start < other.stop and other.start < times.stop for other in taken):
            raise InputError(f"{name} is in timecode, but the reels' timecodes overlap; give --timecode.")
        taken.append(times)
        shift = reel.start - times.start
        for event, following in zip(events, [*events[1:], None], strict=True):
            stop = event.stop or (following.start if following else max(times.stop, event.start + 1))
            if event.start < times.stop and stop > times.start and (event.stop or following or event.start in times):
                placed.append(Event(event.name, max(event.start, times.start) + shift, min(stop, times.stop) + shift))
    return placed
