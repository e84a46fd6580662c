"""A show's plates, from a folder, a glob or a list: named, with their eyes paired and their latest versions taken."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.cuts import as_folder
from stereoroto.core.media.editorial.plate_list import PLATE_LISTS, Entry, read_plate_list
from stereoroto.core.media.limits import MOST_SHOTS
from stereoroto.core.media.locations import file_system, locate, refusing_unreadable
from stereoroto.core.media.readers.listing import folded, is_picture, sequences_among, stem_of

Reels = tuple[tuple[str, str | None], ...]
"""Each reel's left eye and right eye, or its one path and None."""

_MOVIES = (".mov", ".mp4", ".m4v", ".mxf", ".mkv", ".webm", ".avi", ".ts", ".m2ts", ".mts", ".mpg", ".mpeg")
_OURS = {"zarr.json", ".stereoroto", ".stereoroto-review"}
"""A folder with one of these is a store, an export or a review."""
_DEEPEST = 8
_EYE, _VERSION = (
    re.compile(rf"(?:^|[._ -]+){word}(?=$|[._ -])", re.IGNORECASE) for word in ("(left|right|l|r|%v)", r"v(\d+)")
)


@dataclass(frozen=True)
class ListedPlate:
    """Where a plate's files are. None of them has been opened."""

    name: str
    reels: Reels
    cuts: str | None = None
    media: Mapping[str, str] = field(default_factory=dict)
    """Settings of its own, from a list."""
    failure: str | None = None
    """Why it cannot be told which files are meant."""


@dataclass(frozen=True)
class _Named:
    entry: Entry
    parts: tuple[str, ...]
    """Its folders and its stem, with no eye or version."""
    eye: str
    version: int


def list_show(typed: str, *, is_show: bool = False) -> list[ListedPlate] | None:
    """List the plates that a path stands for, or return None if it is one film's footage. Raises InputError.

    A folder that holds one sequence is a film, unless it `is_show` already.
    """
    location = locate(typed)
    system, path = file_system(location)
    with refusing_unreadable(location):
        if location.lower().endswith(PLATE_LISTS):
            top, entries = posixpath.dirname(location), read_plate_list(location)
        elif re.search(r"[*?]", path) and not system.exists(path):
            top, entries = posixpath.dirname(re.split(r"[*?]", location)[0]), list(_globbed(location))
        elif not system.isfile(path) and system.isdir(path):
            top, entries = location, list(_within(location))
            stems = {stem_of(one.left) for one in entries}
            has_frames = any(is_picture(one.left) and posixpath.dirname(one.left) == top for one in entries)
            if not is_show and (not entries or (has_frames and len(stems) == 1)):
                return None
        else:
            return None
    if not entries:
        raise InputError(f"{location} has no movies or sequences.")
    if len(entries) > 2 * MOST_SHOTS:
        raise InputError(f"{location} is past the limit of {MOST_SHOTS:,} plates.")
    plates = [_latest(name, own) for name, own in _by_name([_parsed(one, top) for one in entries])]
    return plates if location.lower().endswith(PLATE_LISTS) else sorted(plates, key=lambda one: folded(one.name))


def _within(folder: str, depth: int = 0) -> Iterator[Entry]:
    """Find the movies and sequences in a folder and below it."""
    system, path = file_system(folder)
    system.invalidate_cache(path)
    listed = {posixpath.basename(one["name"].rstrip("/")): one for one in system.ls(path, detail=True)}
    if depth and _OURS & listed.keys():
        return
    names = sorted(name for name in listed if not name.startswith("."))
    folders = {name for name in names if listed[name]["type"] == "directory"}
    folders |= {name for name in names if listed[name].get("islink") and system.isdir(listed[name]["name"])}
    yield from _among(folder, [name for name in names if name not in folders])
    for name in sorted(folders) if depth < _DEEPEST else ():
        yield from _within(posixpath.join(folder, name), depth + 1)


def _globbed(pattern: str) -> Iterator[Entry]:
    system, path = file_system(pattern)
    files, scheme = defaultdict[str, list[str]](list), pattern.removesuffix(path)
    for found in sorted(system.glob(path.replace("[", "[[]"))):
        folder, name = posixpath.split(scheme + found)
        if not name.startswith("."):
            if not is_picture(name) and system.isdir(found):
                yield from _within(scheme + found, 1)
            else:
                files[folder].append(name)
    for folder, names in files.items():
        yield from _among(folder, names)


def _among(folder: str, names: Sequence[str]) -> Iterator[Entry]:
    movies = [name for name in names if name.lower().endswith(_MOVIES)]
    return (Entry(posixpath.join(folder, name)) for name in [*movies, *sequences_among(filter(is_picture, names))])


def _parsed(entry: Entry, top: str) -> _Named:
    """Take the eye and the version out of a path. The last of each counts."""
    folder = PurePosixPath(posixpath.dirname(entry.left).removeprefix(top).strip("/"))
    eye, version, parts = "", -1, []
    for part in (*folder.parts, stem_of(entry.left)):
        eye = next((word[0].lower() for word in _EYE.findall(part)[::-1]), eye)
        version = next(map(int, _VERSION.findall(part)[::-1]), version)
        parts.append(_VERSION.sub("", _EYE.sub("", part)).strip("._ -"))
    named = (entry.name,) if entry.name else tuple(dict.fromkeys(filter(None, parts)))
    return _Named(entry, named or (posixpath.basename(top) or "plate",), eye, version)


def _by_name(found: Sequence[_Named]) -> list[tuple[str, list[_Named]]]:
    """Group the eyes and versions of each plate under its name.

    That is its stem. A stem with no number in it, such as `plate` or `bg`, follows the name of its folder.
    """
    groups = defaultdict[str, list[_Named]](list)
    names: dict[str, str] = {}
    for one in found:
        *folders, stem = one.parts
        numbered = [
            part for part in folders if re.search(r"\d", part) and not re.fullmatch(r"\d+(x\d+|k)", part.lower())
        ]
        name = (
            as_folder(stem if re.search(r"\d", stem) or not folders else f"{(numbered or folders)[-1]}_{stem}")
            or "plate"
        )
        groups[names.setdefault(folded(name), name)].append(one)
    return list(groups.items())


def _latest(name: str, found: Sequence[_Named]) -> ListedPlate:
    version = max(one.version for one in found)
    latest = list({one.entry.left: one for one in found if one.version == version}.values())
    lefts, rights = ([one.entry for one in latest if (one.eye == "r") == is_right] for is_right in (False, True))
    first = (lefts or rights)[0]
    plate = ListedPlate(
        name, ((first.left, first.right or next((one.left for one in rights), None)),), first.cuts, first.media
    )
    if twice := next((side for side in (lefts, rights) if len(side) > 1), None):
        return replace(
            plate,
            failure=f"{twice[0].left} and {twice[1].left} are both {name}; remove one, or list them in a CSV file.",
        )
    if not lefts:
        return replace(plate, failure=f"{first.left} is a right eye with no left.")
    if not plate.reels[0][1] and latest[0].eye == "l" and any(one.eye == "r" for one in found):
        return replace(plate, failure=f"{first.left} is a left eye with no right, which an earlier version had.")
    return plate
