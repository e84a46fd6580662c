"""From what a user typed to the numbered files of one sequence."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from stereoroto.core.errors import InputError
from stereoroto.core.media.limits import check_length
from stereoroto.core.media.locations import file_system

SUFFIXES = (".exr", ".sxr", ".dpx", ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".j2c")

# The last number counts, unless it is a version after another, or the start of a word such as 10bit.
_NUMBERED = re.compile(r"(.*?)([0-9]+)((?![a-z]{2})[^0-9]*(?:[._]v[0-9]+)?)", re.DOTALL | re.IGNORECASE)
_PLACEHOLDER = re.compile(r"(.*)(?:%0?[0-9]*d|(?<!#)#+|(?<!@)@+|\$F[0-9]?|\[([0-9]+)-([0-9]+)\])(.*)", re.DOTALL)


@dataclass(frozen=True)
class Listing:
    """The files of one sequence, in order and without a gap."""

    folder: str
    first_number: int
    names: list[str]
    sizes: list[int]


def is_picture(location: str) -> bool:
    return location.lower().endswith(SUFFIXES)


def split_number(name: str) -> tuple[str, str, str]:
    """What comes before a picture's frame number, its digits, and what follows. The digits may be empty."""
    stem, suffix = posixpath.splitext(name)
    match = _NUMBERED.fullmatch(stem)
    return (match[1], match[2], match[3] + suffix) if match else (stem, "", suffix)


def list_folder(folder: str) -> Listing:
    """The one sequence in a folder, which may also hold a poster frame, notes and the like."""
    files = _pictures(folder)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in files:
        head, _, tail = split_number(name)
        groups[_folded(head), _folded(tail)].append(name)
    if not groups:
        raise InputError(f"{folder} holds no EXR, DPX, TIFF, PNG or JPEG frames; if it holds a movie, name the file.")
    runs = [_numbered(names) for names in groups.values()]
    runs = [names for names in runs if len(names) > 1] or [names for names in runs if names] or list(groups.values())
    if len(runs) > 1:
        patterns = sorted(_pattern(names[0]) for names in runs)
        raise InputError(f"{folder} holds {len(runs)} sequences, so name one of them: {', '.join(patterns[:4])}.")
    return _in_order(folder, [(_number(name), name) for name in runs[0]], files)


def list_like(location: str) -> Listing:
    """The sequence that a pattern, or one of its frames, stands for."""
    folder, typed = posixpath.split(location)
    files = _pictures(folder)
    placeholder = None if typed in files else _PLACEHOLDER.fullmatch(typed)
    if placeholder:
        head, tail = placeholder[1], placeholder[4]
    else:
        named = typed if typed in files else next((name for name in files if _folded(name) == _folded(typed)), None)
        if named is None:
            raise InputError(f"{location} does not exist.")
        head, digits, tail = split_number(named)
        alone = Listing(folder, 0, [named], [files[named]])
        if not digits:
            return alone

    alike = re.compile(f"{re.escape(_folded(head))}([0-9]+){re.escape(_folded(tail))}")
    frames = [(int(match[1]), name) for name in files if (match := alike.fullmatch(_folded(name)))]
    if len(dict(frames)) < len(frames):
        # Two sequences that differ in case alone, such as the eyes a_L and a_l: the typed spelling decides.
        frames = [(number, name) for number, name in frames if name.startswith(head) and name.endswith(tail)] or frames
    if (
        not placeholder
        and head[-1:].isalpha()
        and len(digits) < 4
        and max(frames)[0] - min(frames)[0] >= 2 * len(frames)
    ):
        # Stills such as take02, take07 and take15 are no sequence with most of its frames missing.
        return alone
    span = range(int(placeholder[2]), int(placeholder[3]) + 1) if placeholder and placeholder[2] else None
    frames = [(number, name) for number, name in frames if span is None or number in span]
    if not frames:
        raise InputError(f"No file matches {location}.")
    return _in_order(folder, frames, files, span)


def _pictures(folder: str) -> dict[str, int]:
    """Names and sizes, without hidden files such as the ._ twins that macOS leaves on shared disks."""
    system, path = file_system(folder)
    system.invalidate_cache(path)
    entries = ((posixpath.basename(entry["name"]), entry) for entry in system.ls(path, detail=True))
    return {
        name: entry["size"] or 0
        for name, entry in entries
        if is_picture(name) and not name.startswith(".") and entry["type"] != "directory"
    }


def _in_order(folder: str, frames: list[tuple[int, str]], files: dict[str, int], span: range | None = None) -> Listing:
    frames.sort()
    pattern = posixpath.join(folder, _pattern(frames[0][1]))
    span = span or range(frames[0][0], frames[-1][0] + 1)
    gaps, expected, previous = [], span.start, ""
    for number, name in [*frames, (span.stop, "")]:
        if number < expected:
            raise InputError(f"{folder} has frame {number} twice, as {previous} and {name}.")
        if number > expected:
            gaps.append(str(expected) if number == expected + 1 else f"{expected}-{number - 1}")
        expected, previous = number + 1, name
    if gaps:
        several = len(gaps) > 1 or "-" in gaps[0]
        more = f" and {len(gaps) - 8} more stretches" if len(gaps) > 8 else ""
        raise InputError(f"{pattern} is missing frame{'s' * several} {', '.join(gaps[:8])}{more}.")
    check_length(pattern, len(frames))
    names = [name for _, name in frames]
    return Listing(folder, span.start, names, [files[name] for name in names])


def _numbered(names: list[str]) -> list[str]:
    return [name for name in names if split_number(name)[1]]


def _number(name: str) -> int:
    return int(split_number(name)[1] or 0)


def _pattern(name: str) -> str:
    head, digits, tail = split_number(name)
    return head + "#" * len(digits) + tail


def _folded(name: str) -> str:
    """macOS stores accents as separate characters, and neither it nor Windows minds case."""
    return unicodedata.normalize("NFC", name).casefold()
