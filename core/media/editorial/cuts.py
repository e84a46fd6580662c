"""Shots from a cut list."""

import os
import re
from collections import Counter
from itertools import pairwise
from pathlib import PurePosixPath

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.edl import read_edl
from stereoroto.core.media.editorial.events import Event, check_count
from stereoroto.core.media.editorial.sheet import read_sheet
from stereoroto.core.media.editorial.shots import FIND, Shot
from stereoroto.core.media.editorial.timeline import read_otio
from stereoroto.core.media.film import Film
from stereoroto.core.media.limits import LARGEST_LIST
from stereoroto.core.media.locations import locate, read_file, refusing_unreadable

_READERS = {".edl": read_edl, ".otio": read_otio, ".csv": read_sheet, ".tsv": read_sheet, ".txt": read_sheet}
_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]')
_MEDIA_SUFFIX = re.compile(r"(\.\[\d+-\d+\])?\.(mov|mp4|mxf|mkv|avi|exr|dpx|tiff?|png|jpe?g|r3d|ari|braw)$", re.I)


def locate_cuts(typed: str) -> str:
    """Turn what was typed for the cuts into `FIND`, or the location of a list."""
    return FIND if typed.strip().lower() == FIND else locate(typed)


def read_cuts(path: str | os.PathLike[str], film: Film, notes: list[str] | None = None) -> list[Shot]:
    """Read a cut list as shots that cover the whole film. What it leaves out is a shot too, named `unlisted`.

    Any rows and columns that are not read are told of in `notes`.
    """
    location = locate(path)
    reader = _READERS.get(PurePosixPath(location).suffix.lower())
    if reader is None:
        raise InputError(f"{location} is not a cut list: save it as .edl, .otio or .csv.")
    events = reader(location, read_list(location), film, [] if notes is None else notes)
    check_count(location, len(events))
    return _covering(events, film)


def read_list(location: str) -> str:
    """Read the text of a list of cuts or of plates. Raises InputError."""
    from bs4 import UnicodeDammit

    with refusing_unreadable(location):
        content = read_file(location, limit=LARGEST_LIST)
    # UTF-8 or UTF-16 by its mark, else UTF-8 if it is valid, else what Excel writes in the West.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if not text.strip():
        raise InputError(f"{location} is empty.")
    return text


def _covering(events: list[Event], film: Film) -> list[Shot]:
    events = sorted(events, key=lambda event: event.start)
    unlisted = "unlisted" if any(event.name for event in events) else ""
    names: dict[int, str] = {0: unlisted}
    for event in events:
        names[event.start] = event.name
        if event.stop is not None and event.stop < film.frame_count:
            names[event.stop] = unlisted
    for reel in film.reels:
        names.setdefault(reel.start, names[max(start for start in names if start <= reel.start)])
    starts = sorted(names)
    unique = unique_names([as_folder(names[start]) or f"sh{10 * place:04}" for place, start in enumerate(starts, 1)])
    spans = pairwise([*starts, film.frame_count])
    return [Shot(name=name, start=start, stop=stop) for name, (start, stop) in zip(unique, spans, strict=True)]


def as_folder(name: str) -> str:
    """Make a shot's name fit to be a folder's, as it is in the store and in exports."""
    name = _NOT_IN_FILE_NAMES.sub("_", _MEDIA_SUFFIX.sub("", " ".join(name.split())))
    return name.encode()[:160].decode(errors="ignore").strip(". ")


def unique_names(names: list[str]) -> list[str]:
    """Add _2, _3 and so on to names that are used again. Case does not count, as on macOS and Windows."""
    listed, uses, unique = {name.casefold() for name in names}, Counter[str](), []
    for name in names:
        key = name.casefold()
        uses[key] += 1
        while uses[key] > 1 and f"{key}_{uses[key]}" in listed:
            uses[key] += 1
        unique.append(name if uses[key] == 1 else f"{name}_{uses[key]}")
    return unique
