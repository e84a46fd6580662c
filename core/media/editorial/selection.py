"""Choosing shots by `--frames` and `--shots`."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from fnmatch import fnmatchcase

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.editorial.timecode import TIMECODE, is_drop_frame, to_frames
from stereoroto.core.media.film import Film

_THROUGH = re.compile(r"\s*(?:-|–|\.\.)\s*")


def select_shots[S: Shot](
    film_of: Callable[[S], Film], shots: list[S], frames: str | None, names: str | None
) -> list[S]:
    """Pick the whole shots that touch `frames` and are among `names`; all of them if neither is given.

    `frames` is such as "1001-1100, 1250, 2000-", in the user's numbers or in timecode, with both ends included.
    `names` is such as "sh0010, sh0040-sh0070, 12A_*".
    """
    chosen = shots
    if frames is not None:
        films = {id(film): film for film in map(film_of, shots)}
        spans = {key: frame_spans(film, frames, may_overrun=len(films) > 1) for key, film in films.items()}
        chosen = [
            one
            for one in shots
            if any(one.start < span.stop and span.start < one.stop for span in spans[id(film_of(one))])
        ]
    if names is not None:
        known = [shot.name for shot in shots]
        wanted = {
            name
            for part in ([names] if names in known else _parts(names, ",", "--shots"))
            for name in _named(known, part)
        }
        chosen = [shot for shot in chosen if shot.name in wanted]
    if not chosen:
        raise InputError(f"None of the shots{f' {names}' if names else ''} has any of the frames {frames}.")
    return chosen


def frame_spans(film: Film, frames: str, *, may_overrun: bool) -> list[range]:
    """Parse `--frames` to ranges of indices. Among many plates, a range `may_overrun` this one's ends."""
    return [_span(film, part, may_overrun) for part in _parts(_THROUGH.sub("-", frames), r"[,\s]+", "--frames")]


def _parts(text: str, separator: str, option: str) -> list[str]:
    parts = [part.strip() for part in re.split(separator, text) if part.strip()]
    if not parts:
        raise InputError(f"{option} is empty.")
    return parts


def _span(film: Film, part: str, may_overrun: bool) -> range:
    start, through, end = part.partition("-")
    # A leading dash is a minus only in a film that has such frames. Elsewhere -5 runs from the start.
    if film.number(0) < 0 and (signed := re.fullmatch(r"(-[0-9]+)(-?)(.*)", part)):
        start, through, end = signed.groups()
    first = _index(film, start, may_overrun) if start else 0
    last = _index(film, end, may_overrun) if end else film.frame_count - 1 if through else first
    if last < first and start and end:
        raise InputError(f"--frames {part} runs backwards.")
    return range(first, last + 1)


def _index(film: Film, typed: str, may_overrun: bool) -> int:
    last = film.frame_count - 1
    if re.fullmatch(r"-?[0-9]{1,18}", typed):
        if (index := film.index_of(int(typed))) is None:
            if may_overrun:
                return int(typed) - film.number(0)
            raise InputError(
                f"Frame {typed} is not in the film, which runs from {film.number(0)} to {film.number(last)}."
            )
        return index
    if not TIMECODE.fullmatch(typed):
        raise InputError(f"--frames takes numbers or timecodes, as in 1001-1100,1250, and {typed} is neither.")
    found = []
    for reel in film.reels:
        try:
            time = to_frames(typed, film.rate, drop=reel.drop_frame or is_drop_frame(typed, film.rate))
        except ValueError as error:
            raise InputError(f"--frames: {error}.") from error
        if 0 <= time - reel.first_timecode < reel.frame_count:
            found.append(reel.start + time - reel.first_timecode)
    if len(found) > 1:
        raise InputError(f"{typed} is in more than one reel, so give --frames as numbers.")
    if not found and may_overrun:
        return time - reel.first_timecode + reel.start
    if not found:
        raise InputError(f"{typed} is not in the film, which runs from {film.timecode(0)} to {film.timecode(last)}.")
    return found[0]


def _named(known: list[str], part: str) -> list[str]:
    """Find the shots that one part of `--shots` names.

    An exact name comes first, so that one with a dash or a bracket in it is never read as a pattern.
    """
    folded, typed = [name.casefold() for name in known], part.casefold()
    if typed in folded:
        return [known[folded.index(typed)]]
    for dash in _THROUGH.finditer(typed):
        first, last = typed[: dash.start()], typed[dash.end() :]
        if first in folded and last in folded and folded.index(first) <= folded.index(last):
            return known[folded.index(first) : folded.index(last) + 1]
    pattern = typed.replace("[", "[[]")
    if matches := [name for name, other in zip(known, folded, strict=True) if fnmatchcase(other, pattern)]:
        return matches
    close = get_close_matches(part, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"they run from {known[0]} to {known[-1]}."
    raise InputError(f"The film has no shot named {part}; {hint}")
