"""Shots from a cut list."""

import os
import re
from collections import Counter
from itertools import pairwise
from pathlib import PurePosixPath

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.edits import Edit
from stereoroto.core.media.editorial.sheet import read_sheet
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.editorial.timeline import read_edl, read_otio
from stereoroto.core.media.film import Film
from stereoroto.core.media.limits import LARGEST_LIST
from stereoroto.core.media.locations import locate, read_file, refusing_unreadable

_READERS = {".edl": read_edl, ".otio": read_otio, ".csv": read_sheet, ".tsv": read_sheet, ".txt": read_sheet}
_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]')
_MEDIA_SUFFIX = re.compile(r"(\.\[\d+-\d+\])?\.(mov|mp4|mxf|mkv|avi|exr|dpx|tiff?|png|jpe?g|r3d|ari|braw)$", re.I)


def read_cuts(path: str | os.PathLike[str], film: Film) -> list[Shot]:
    """Shots that cover the whole film. What the list leaves out is a shot too, named `unlisted`."""
    location = locate(path)
    reader = _READERS.get(PurePosixPath(location).suffix.lower())
    if reader is None:
        raise InputError(f"{location} is not a cut list: save it as .edl, .otio or .csv.")
    with refusing_unreadable(location):
        content = read_file(location, limit=LARGEST_LIST)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{location} is not UTF-8 text: save it as UTF-8, or in Excel as CSV UTF-8.") from error
    if not text.strip():
        raise InputError(f"{location} is empty.")
    return _covering(reader(location, text, film), film)


def _covering(edits: list[Edit], film: Film) -> list[Shot]:
    edits = sorted(edits, key=lambda edit: edit.start)
    unlisted = "unlisted" if any(edit.name for edit in edits) else ""
    names: dict[int, str] = {0: unlisted}
    for edit in edits:
        names[edit.start] = edit.name
        if edit.stop is not None and edit.stop < film.frame_count:
            names[edit.stop] = unlisted
    for reel in film.reels:
        names.setdefault(reel.start, names[max(start for start in names if start <= reel.start)])
    starts = sorted(names)
    unique = _unique([_as_folder(names[start]) or f"sh{10 * place:04}" for place, start in enumerate(starts, 1)])
    spans = pairwise([*starts, film.frame_count])
    return [Shot(name=name, start=start, stop=stop) for name, (start, stop) in zip(unique, spans, strict=True)]


def _as_folder(name: str) -> str:
    """A shot's name becomes a folder's, in the store and in deliveries."""
    name = _NOT_IN_FILE_NAMES.sub("_", _MEDIA_SUFFIX.sub("", " ".join(name.split())))
    return name.encode()[:160].decode(errors="ignore").strip(". ")


def _unique(names: list[str]) -> list[str]:
    """A clip that is used again gets _2, _3 and so on. Case does not count, as on macOS and Windows."""
    listed, uses, unique = {name.casefold() for name in names}, Counter[str](), []
    for name in names:
        key = name.casefold()
        uses[key] += 1
        while uses[key] > 1 and f"{key}_{uses[key]}" in listed:
            uses[key] += 1
        unique.append(name if uses[key] == 1 else f"{name}_{uses[key]}")
    return unique
