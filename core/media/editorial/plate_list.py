"""A list of plates: a spreadsheet with a row for each, or the media of an OTIO timeline."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any
from urllib.parse import unquote, urlsplit

import opentimelineio as otio

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.cuts import read_list
from stereoroto.core.media.editorial.sheet import read_table
from stereoroto.core.media.editorial.shots import FIND
from stereoroto.core.media.locations import locate
from stereoroto.core.media.settings import MediaSettings

PLATE_LISTS = (".csv", ".tsv", ".otio")

_SETTINGS = MediaSettings.model_fields.keys() - {"pixels"}
_COLUMNS = {
    **dict.fromkeys(("path", "left", "file", "source", "plate", "file_path", "left_eye"), "left"),
    **dict.fromkeys(("right", "right_eye"), "right"),
    **dict.fromkeys(("name", "shot", "shot_name", "shot_code"), "name"),
    **{name: name for name in ("cuts", *_SETTINGS)},
    **dict.fromkeys(("colorspace", "color_space", "colour_space"), "colourspace"),
    "fps": "rate",
}


@dataclass(frozen=True)
class Entry:
    """One movie or sequence, with whatever a list says of it."""

    left: str
    right: str | None = None
    name: str = ""
    cuts: str | None = None
    media: Mapping[str, str] = field(default_factory=dict)


def read_plate_list(location: str) -> list[Entry]:
    """Read a list. Its paths start from its own folder. Raises InputError."""
    return (_from_timeline if location.lower().endswith(".otio") else _from_sheet)(location, read_list(location))


def _from_sheet(location: str, text: str) -> list[Entry]:
    tables = (read_table(location, text, separator) for separator in ",\t;")
    # A sheet may have a title above its heading.
    for table in (rows[start:] for rows in tables for start in range(min(len(rows), 20))):
        headings = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in table[0][1]]
        if "left" in map(_COLUMNS.get, headings):
            break
    else:
        raise InputError(f"{location} has no column headed path or left. If it is a cut list, give it with --cuts.")
    for heading in set(headings) - _COLUMNS.keys():
        if close := get_close_matches(heading, _COLUMNS, n=1, cutoff=0.85):
            raise InputError(f"{location} has a column {heading}, which perhaps should be {close[0]}.")
    # Beside a column of paths, one that is headed plate has names.
    paths = sum(_COLUMNS.get(heading) == "left" for heading in headings)
    meanings = ["name" if heading == "plate" and paths > 1 else _COLUMNS.get(heading) for heading in headings]
    entries = []
    for line, cells in table[1:]:
        row = {meaning: cell for meaning, cell in zip(meanings, cells, strict=False) if meaning and cell}
        if "left" not in row:
            raise InputError(f"{location}, line {line}: there is no path.")
        if row.get("cuts", "").lower() == FIND:
            row["cuts"] = FIND
        row |= {
            name: _beside(location, row[name])
            for name in ("left", "right", "cuts", "lut", "ocio")
            if row.get(name, FIND) != FIND
        }
        media = {name: value for name, value in row.items() if name in _SETTINGS}
        entries.append(Entry(row["left"], row.get("right"), row.get("name", ""), row.get("cuts"), media))
    return entries


def _from_timeline(location: str, text: str) -> list[Entry]:
    try:
        timeline = otio.adapters.read_from_string(text, "otio_json")
        tracks = timeline.video_tracks() if isinstance(timeline, otio.schema.Timeline) else [timeline]
        clips = [clip for track in tracks for clip in track.find_clips()]
    except (otio.exceptions.OTIOError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{location} is not an OTIO file that can be read: {error}.") from error
    return [
        Entry(_beside(location, path)) for path in dict.fromkeys(_media_of(location, clip) for clip in clips) if path
    ]


def _media_of(location: str, clip: Any) -> str | None:
    """Give the path of a clip's media, or None if it is generated, as a title is."""
    media = clip.media_reference
    if isinstance(media, otio.schema.GeneratorReference):
        return None
    if isinstance(media, otio.schema.ImageSequenceReference):
        frames = f"{media.name_prefix}{'#' * max(media.frame_zero_padding, 1)}{media.name_suffix}"
        return posixpath.join(_path_of(media.target_url_base), frames)
    if not getattr(media, "target_url", ""):
        raise InputError(f"{location} does not say where the media of {clip.name or 'one of its clips'} is.")
    return _path_of(media.target_url)


def _path_of(url: str) -> str:
    return unquote(urlsplit(url.replace("#", "%23")).path) if url.startswith("file:") else url


def _beside(location: str, path: str) -> str:
    return locate(path if "://" in path or path.startswith("~") else posixpath.join(posixpath.dirname(location), path))
