"""What every kind of cut list comes down to, and where on the film its times fall."""

from dataclasses import dataclass, replace
from fractions import Fraction

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.timecode import to_frames, to_timecode
from stereoroto.core.media.film import Film


@dataclass(frozen=True)
class Edit:
    """One clip of a list. Whether it is timed in frames since midnight or in indices is up to its holder."""

    name: str
    start: int
    stop: int | None
    """Exclusive. None if it runs until the next one."""


def place_on_film(name: str, edits: list[Edit], film: Film, *, drop: bool) -> list[Edit]:
    """From record times to indices. A list may go on beyond footage whose timecode says which part it is."""
    first = min(edit.start for edit in edits)
    last = max(edit.stop or edit.start + 1 for edit in edits)
    same_length = last - first == film.frame_count and all(edit.stop for edit in edits)

    if any(reel.has_timecode or reel.first_timecode for reel in film.reels[:1]) or film.reels[-1].has_timecode:
        placed = _by_timecode(name, edits, film)
        inside = sum((edit.stop or edit.start + 1) - edit.start for edit in placed)
        # Frame numbers read as timecode, with 86400 for one hour, are a convention: trusted only if all of it fits.
        fits = inside == sum((edit.stop or edit.start + 1) - edit.start for edit in edits)
        if placed and (film.reels[-1].has_timecode or fits):
            return placed

    # Footage without timecode starts where its timeline does, which is at a whole hour unless it has a leader.
    hour = to_frames("01:00:00:00", film.rate, drop=drop)
    origin = first if same_length or first % hour == 0 else 0
    if same_length or (not film.reels[-1].has_timecode and last - origin <= film.frame_count):
        return [replace(edit, start=edit.start - origin, stop=edit.stop and edit.stop - origin) for edit in edits]
    listed = " to ".join(to_timecode(time, film.rate, drop=drop) for time in (first, last - 1))
    raise InputError(
        f"{name} runs from {listed}, but the film from {film.timecode(0)} to {film.timecode(film.frame_count - 1)}"
        f" at {_plain(film.rate)} frames a second; if it is this film's list, give --timecode or --rate."
    )


def _by_timecode(name: str, edits: list[Edit], film: Film) -> list[Edit]:
    placed, taken = [], list[range]()
    for reel in film.reels:
        times = range(reel.first_timecode, reel.first_timecode + reel.frame_count)
        if any(times.start < other.stop and other.start < times.stop for other in taken):
            raise InputError(f"{name} is in timecode, but the reels' timecodes overlap; give --timecode.")
        taken.append(times)
        shift = reel.start - times.start
        for edit, following in zip(edits, [*edits[1:], None], strict=True):
            stop = edit.stop or (following.start if following else max(times.stop, edit.start + 1))
            if edit.start < times.stop and stop > times.start and (edit.stop or following or edit.start in times):
                placed.append(Edit(edit.name, max(edit.start, times.start) + shift, min(stop, times.stop) + shift))
    return placed


def _plain(rate: Fraction) -> str:
    return f"{float(rate):.5g}"
