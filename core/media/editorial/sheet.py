"""Cut lists from a spreadsheet: a row for each shot, in frame numbers or timecodes."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.events import Event, check_count, place_on_film
from stereoroto.core.media.editorial.timecode import TIMECODE, is_drop_frame, to_frames
from stereoroto.core.media.film import Film

# Headings, in order of preference, once case, punctuation and the words for units are gone.
_NAME: tuple[str, ...] = (
    "shot",
    "shotname",
    "shotcode",
    "shotid",
    "vfxid",
    "vfxshot",
    "vfxname",
    "vfx",
    "name",
    "clipname",
    "clip",
)
_NAME += ("code", "scene", "slate", "id")
_START = ("recordin", "recin", "recordstart", "start", "first", "in", "cutin", "from", "begin", "cut", "cuts", "")
_END = ("recordout", "recout", "recordend", "end", "last", "out", "cutout", "to", "stop")
_LENGTH = ("recordduration", "recduration", "cutduration", "cutlength", "duration", "length", "dur", "count", "")
_UNITS = re.compile(r"timecodes?|frames?|\btc\b|\bnumber\b|\bno\b")
_WHOLE = re.compile(r"(-?)(\d+|\d{1,3}(?:([,.' \u00a0\u202f])\d{3})(?:\3\d{3})*)(?:[.,]0{1,2})?")

_Table = list[tuple[int, list[str]]]
"""The rows that are not empty, each with its line's number."""


@dataclass(frozen=True)
class _Row:
    line: int
    name: str
    start: str
    end: str
    length: str


def read_sheet(name: str, text: str, film: Film, notes: list[str]) -> list[Event]:
    """Read a spreadsheet's rows as events in indices, and note whatever is not read."""
    rows = _rows(name, text, notes)
    check_count(name, len(rows))
    timed = bool(TIMECODE.fullmatch(rows[0].start))
    # A spreadsheet may have lost the semicolon, so the film's own way of counting stands unless one is there.
    drop = film.reels[0].drop_frame or is_drop_frame(rows[0].start, film.rate)

    spans = []
    for row in rows:
        try:
            start = _time(row.start, film, timed=timed, drop=drop)
            end = _time(row.end, film, timed=timed, drop=drop) if row.end else None
            length = None
            if row.length and (end is None or _is_time(row.length)):
                length = _time(row.length, film, timed=bool(TIMECODE.fullmatch(row.length)), drop=drop)
            if (end is not None and end < start) or (end is None and length is not None and length < 1):
                raise ValueError(f"the shot ends before it starts at {row.start}")
        except ValueError as error:
            raise InputError(f"{name}, line {row.line}: {error}.") from error
        spans.append((start, end, length, row))
    spans.sort(key=lambda span: span[0])

    # Lengths and neighbours show whether an end is the last frame or the one after. Failing those, a frame number is
    # the last frame and a timecode is the one after.
    spare = {row.line: start + length - end for start, end, length, row in spans if length and end is not None}
    gaps = [*spare.values(), *(later[0] - end for (_, end, *_), later in pairwise(spans) if end is not None)]
    to_stop = int(gaps.count(1) > gaps.count(0) or (gaps.count(1) == gaps.count(0) and not timed))
    if unlike := [line for line, extra in spare.items() if extra != to_stop]:
        notes.append(f"{name}: on line {_some(unlike)} the length does not fit the start and the end, which are used.")
    events = [
        Event(row.name, start, end + to_stop if end is not None else start + length if length else None)
        for start, end, length, row in spans
    ]
    rows = [row for *_, row in spans]
    for (event, row), (later, later_row) in pairwise(zip(events, rows, strict=True)):
        if later.start < (event.start + 1 if event.stop is None else event.stop):
            raise InputError(f"{name}: the shots of lines {row.line} and {later_row.line} overlap.")
    if timed:
        return place_on_film(name, events, film, drop=drop)
    return [_by_number(name, event, row, film) for event, row in zip(events, rows, strict=True)]


def _time(cell: str, film: Film, *, timed: bool, drop: bool) -> int:
    if timed:
        return to_frames(cell or "an empty cell", film.rate, drop=drop)
    if not (match := _WHOLE.fullmatch(cell)):
        raise ValueError(
            f"{cell or 'an empty cell'} is not a frame number; use whole numbers, or timecodes, all through"
        )
    return int(match[1] + re.sub(r"\D", "", match[2]))


def _by_number(name: str, event: Event, row: _Row, film: Film) -> Event:
    numbers = event.start, event.start if event.stop is None else event.stop - 1
    start, last = indices = [film.index_of(number) for number in numbers]
    if start is None or last is None:
        raise InputError(
            f"{name}, line {row.line}: frame {numbers[indices.index(None)]} is not in the film, which runs"
            f" from {film.number(0)} to {film.number(film.frame_count - 1)}; --first-frame numbers it from another."
        )
    return Event(event.name, start, None if event.stop is None else last + 1)


def _rows(name: str, text: str, notes: list[str]) -> list[_Row]:
    """Parse the rows, with the separator that gives a heading, or failing that a table.

    Drop-frame times defeat csv.Sniffer.
    """
    tables = [read_table(name, text, separator) for separator in ",\t;|"]
    for table in sorted(tables, key=lambda table: -max((len(cells) for _, cells in table[:50]), default=0)):
        for place, (_, heading) in enumerate(table[:50]):
            columns: list[int | None] = []
            for headings in (_NAME, _START, _END, _LENGTH):
                columns.append(_column(heading, headings, columns))
            is_heading = columns[1] is not None and not any(map(_is_time, heading))
            if is_heading and (rows := _picked(table[place + 1 :], columns, heading)):
                notes += _unread(name, table, rows, columns, heading)
                return rows
    for table in tables:
        first = next((cells for _, cells in table if not cells[0].startswith("#") or any(map(_is_time, cells))), [])
        if plain := _plain_columns(first):
            notes += _unread(name, table, rows := _picked(table, plain, []), plain, [])
            return rows
    raise InputError(f"{name} has no shots under a column headed start, first or in.")


def read_table(name: str, text: str, separator: str) -> _Table:
    """Parse a sheet with one separator."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{name} is not a CSV file: {error}.") from error
    return [(line, cells) for line, cells in rows if any(cells)]


def _column(cells: list[str], headings: tuple[str, ...], taken: list[int | None]) -> int | None:
    words = [re.sub(r"[\W_]+", " ", cell.casefold()).strip() for cell in cells]
    found = [
        _UNITS.sub("", word).replace(" ", "") if word and place not in taken else None
        for place, word in enumerate(words)
    ]
    return next((found.index(heading) for heading in headings if heading in found), None)


def _plain_columns(cells: list[str]) -> list[int | None] | None:
    """Find the name, start, end and length columns of a table without headings.

    A row is then a start, perhaps with its end after it and a name on either side.
    """
    times = [place for place, cell in enumerate(cells) if _is_time(cell)]
    names = [place for place, cell in enumerate(cells) if cell and place not in times]
    # In "10,1001" the first might be a shot's name or its start.
    if len(names) > 1 or not 1 <= len(times) <= 1 + len(names):
        return None
    return [names[0] if names else None, times[0], times[1] if len(times) > 1 else None, None]


def _picked(table: _Table, columns: list[int | None], heading: list[str]) -> list[_Row]:
    """Pick out the rows that are shots. Printed sheets repeat the heading, and may have a total or a remark."""
    rows = []
    for line, cells in table:
        row = _Row(line, *("" if column is None or column >= len(cells) else cells[column] for column in columns))
        is_remark = cells[0].startswith("#") and not _is_time(row.start)
        is_total = cells[0].casefold().rstrip(":") in ("total", "sum") and line == table[-1][0]
        if (row.name or row.start or row.end) and not (cells == heading or is_remark or is_total):
            rows.append(row)
    return rows


def _unread(name: str, table: _Table, rows: list[_Row], columns: list[int | None], heading: list[str]) -> Iterator[str]:
    """Tell of the lines that are no shots, and of the columns that have something in them and are not read."""
    read = {row.line for row in rows}
    if lines := [line for line, cells in table if line not in read and cells != heading and cells[0] != "sep="]:
        yield f"{name}: no shot is read from line {_some(lines)}."
    filled = {place for line, cells in table if line in read for place, cell in enumerate(cells) if cell}
    if others := [dict(enumerate(heading)).get(place) or place + 1 for place in sorted(filled - set(columns))]:
        yield f"{name}: nothing is read from column {_some(others)}."


def _some(items: Sequence[object], most: int = 8) -> str:
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def _is_time(cell: str) -> bool:
    return bool(TIMECODE.fullmatch(cell) or _WHOLE.fullmatch(cell))
