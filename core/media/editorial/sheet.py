"""Cut lists from a spreadsheet: a row for each shot, in frame numbers or timecodes."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import pairwise

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.events import Event, place_on_film
from stereoroto.core.media.editorial.timecode import TIMECODE, is_drop_frame, to_frames
from stereoroto.core.media.film import Film
from stereoroto.core.media.limits import MOST_SHOTS

# Headings, in order of preference, once case, punctuation and the words for units are gone.
_NAME = ("shot", "shotname", "shotcode", "shotid", "name", "clipname", "clip", "code", "scene")
_START = ("recordin", "recin", "recordstart", "start", "first", "in", "cutin", "from", "begin", "cut", "cuts", "")
_END = ("recordout", "recout", "recordend", "end", "last", "out", "cutout", "to", "stop")
_UNITS = re.compile(r"timecodes?|frames?|\btc\b|\bnumber\b|\bno\b")
_WHOLE = re.compile(r"(\d+|\d{1,3}(?:([,.' \u00a0\u202f])\d{3})(?:\2\d{3})*)(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class _Row:
    line: int
    name: str
    start: str
    end: str


def read_sheet(name: str, text: str, film: Film) -> list[Event]:
    """Read a spreadsheet's rows as events in indices."""
    rows = _rows(name, text)
    if len(rows) > MOST_SHOTS:
        raise InputError(f"{name} is past the limit of {MOST_SHOTS:,} shots.")
    timed = bool(TIMECODE.fullmatch(rows[0].start))
    # A spreadsheet may have lost the semicolon, so the film's own way of counting stands unless one is there.
    drop = film.reels[0].drop_frame or is_drop_frame(rows[0].start, film.rate)

    spans = []
    for row in rows:
        try:
            start = _time(row.start, film, timed=timed, drop=drop)
            end = _time(row.end, film, timed=timed, drop=drop) if row.end else None
            if end is not None and end < start:
                raise ValueError(f"the shot ends at {row.end}, before it starts at {row.start}")
        except ValueError as error:
            raise InputError(f"{name}, line {row.line}: {error}.") from error
        spans.append((start, end, row))
    spans.sort(key=lambda span: span[0])

    # Neighbours show whether an end is the last frame or the one after. Failing that, a frame number is the last
    # frame and a timecode is the one after.
    gaps = [later[0] - end for (_, end, _), later in pairwise(spans) if end is not None]
    inclusive = gaps.count(1) > gaps.count(0) or (gaps.count(1) == gaps.count(0) and not timed)
    to_stop = 1 if inclusive else 0
    events = [Event(row.name, start, None if end is None else end + to_stop) for start, end, row in spans]
    for (event, (*_, row)), (later, (*_, later_row)) in pairwise(zip(events, spans, strict=True)):
        if later.start < (event.stop or event.start + 1):
            raise InputError(f"{name}: the shots of lines {row.line} and {later_row.line} overlap.")
    if timed:
        return place_on_film(name, events, film, drop=drop)
    return [_by_number(name, event, row, film) for event, (*_, row) in zip(events, spans, strict=True)]


def _time(cell: str, film: Film, *, timed: bool, drop: bool) -> int:
    if timed:
        return to_frames(cell or "an empty cell", film.rate, drop=drop)
    if not (match := _WHOLE.fullmatch(cell)):
        raise ValueError(
            f"{cell or 'an empty cell'} is not a frame number; use whole numbers, or timecodes, all through"
        )
    return int(re.sub(r"\D", "", match[1]))


def _by_number(name: str, event: Event, row: _Row, film: Film) -> Event:
    start, last = film.index_of(event.start), film.index_of(event.stop - 1 if event.stop else event.start)
    if start is None or last is None:
        raise InputError(
            f"{name}, line {row.line}: frame {row.start if start is None else row.end} is not in the film, which runs"
            f" from {film.number(0)} to {film.number(film.frame_count - 1)}; --first-frame numbers it from another."
        )
    return Event(event.name, start, last + 1 if event.stop else None)


def _rows(name: str, text: str) -> list[_Row]:
    """Parse the rows, with the separator that gives a heading, or failing that a table.

    Drop-frame times defeat csv.Sniffer.
    """
    tables = [read_table(name, text, separator) for separator in ",\t;|"]
    for table in sorted(tables, key=lambda table: -max((len(cells) for _, cells in table[:50]), default=0)):
        for place, (_, cells) in enumerate(table[:50]):
            if any(map(_is_time, cells)):
                continue
            columns = [_column(cells, headings) for headings in (_NAME, _START, _END)]
            if columns[1] is not None and (rows := _picked(table[place + 1 :], columns, cells)):
                return rows
    for table in tables:
        if table and (plain := _plain_columns(table[0][1])):
            return _picked(table, plain, [])
    raise InputError(f"{name} has no shots under a column headed start, first or in.")


def read_table(name: str, text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Parse the rows that are not empty, each with its line's number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{name} is not a CSV file: {error}.") from error
    return [(line, cells) for line, cells in rows if any(cells)]


def _column(cells: list[str], headings: tuple[str, ...]) -> int | None:
    words = [re.sub(r"[\W_]+", " ", cell.casefold()).strip() for cell in cells]
    found = [_UNITS.sub("", word).replace(" ", "") if word else None for word in words]
    return next((found.index(heading) for heading in headings if heading in found), None)


def _plain_columns(cells: list[str]) -> list[int | None] | None:
    """Find the name, start and end columns of a table without headings.

    A row is then a start, perhaps with its end after it and a name on either side.
    """
    times = [place for place, cell in enumerate(cells) if _is_time(cell)]
    names = [place for place, cell in enumerate(cells) if cell and place not in times]
    # In "10,1001" the first might be a shot's name or its start.
    if len(names) > 1 or not 1 <= len(times) <= 1 + len(names):
        return None
    return [names[0] if names else None, times[0], times[1] if len(times) > 1 else None]


def _picked(table: list[tuple[int, list[str]]], columns: list[int | None], heading: list[str]) -> list[_Row]:
    rows = []
    for line, cells in table:
        name, start, end = ("" if column is None or column >= len(cells) else cells[column] for column in columns)
        # Printed sheets repeat the heading, and may end in a total or a remark.
        aside = cells == heading or cells[0].startswith("#") or cells[0].casefold().rstrip(":") in ("total", "sum")
        if not aside and (name or start or end):
            rows.append(_Row(line, name, start, end))
    return rows


def _is_time(cell: str) -> bool:
    return bool(TIMECODE.fullmatch(cell) or _WHOLE.fullmatch(cell))
