"""From what a user typed to the numbered files of one sequence."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.limits import check_length
from stereoroto.core.media.locations import file_system

SUFFIXES = (".exr", ".sxr", ".dpx", ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".j2c")

_DIGITS = re.compile(r"[0-9]+")
_PLACEHOLDER = re.compile(r"(.*)(?:%0?[0-9]*d|(?<!#)#+|(?<!@)@+|\$F[0-9]?|\[([0-9]+)-([0-9]+)\])(.*)", re.DOTALL)


@dataclass(frozen=True)
class Listing:
    """The files of one sequence, in order and without a gap."""

    folder: str
    head: str
    digits: str
    tail: str
    """The first file's name, split around its frame number. A lone picture may have no digits."""
    names: list[str]
    sizes: list[int]

    @property
    def first_number(self) -> int:
        return int(self.digits or 0)


def is_picture(location: str) -> bool:
    return location.lower().endswith(SUFFIXES)


def list_folder(folder: str) -> Listing:
    """List the one sequence in a folder, which may also hold a poster frame, notes and the like."""
    files = _pictures(folder)
    if not files:
        raise InputError(f"{folder} holds no EXR, DPX, TIFF, PNG or JPEG frames; if it holds a movie, name the file.")
    splits = _split_numbers(files)
    groups = _grouped(splits)
    runs = [names for names in groups if splits[names[0]][1]]
    runs = [names for names in runs if len(names) > 1] or runs or groups
    if len(runs) > 1:
        patterns = sorted(_pattern(*splits[names[0]]) for names in runs)
        raise InputError(f"{folder} holds {len(runs)} sequences, so name one of them: {', '.join(patterns[:4])}.")
    frames = [(int(splits[name][1] or 0), name) for name in runs[0]]
    return _in_order(folder, splits[runs[0][0]][0], frames, files)


def sequences_among(names: Iterable[str]) -> list[str]:
    """Give a pattern for each sequence among some pictures. A lone one counts only if it is numbered as frames are."""
    splits = _split_numbers(list(names))
    found = ((splits[min(names)], len(names)) for names in _grouped(splits))
    return [_pattern(*split) for split, count in found if split[1] and (count > 1 or _is_dotted(*split))]


def stem_of(location: str) -> str:
    """Give the name of a movie, a folder or a pattern's sequence, without its frame number or its suffix."""
    name = posixpath.basename(location)
    if is_picture(name):
        placeholder = _PLACEHOLDER.fullmatch(name)
        head, digits, tail = (placeholder[1], "", placeholder[4]) if placeholder else _split_numbers([name])[name]
        name = head.rstrip("._- ") + tail if placeholder or len(digits) >= 4 else name
    return name.rpartition(".")[0] if "." in name else name


def _grouped(splits: Mapping[str, tuple[str, str, str]]) -> list[list[str]]:
    groups: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
    for name, (head, digits, tail) in splits.items():
        groups[folded(head), bool(digits), folded(tail)].append(name)
    return list(groups.values())


def _is_dotted(head: str, digits: str, tail: str) -> bool:
    return len(digits) >= 4 and head.endswith(".") and tail.startswith(".")


def list_like(location: str) -> Listing:
    """List the sequence that a pattern, or one of its frames, stands for."""
    folder, typed = posixpath.split(location)
    files = _pictures(folder)
    placeholder = None if typed in files else _PLACEHOLDER.fullmatch(typed)
    if placeholder:
        head, tail = placeholder[1], placeholder[4]
    else:
        named = typed if typed in files else next((name for name in files if folded(name) == folded(typed)), None)
        if named is None:
            raise InputError(f"{location} does not exist.")
        head, digits, tail = _split_numbers(files)[named]
        stem, suffix = posixpath.splitext(named)
        alone = Listing(folder, stem, "", suffix, [named], [files[named]])
        if not digits:
            return alone

    alike = re.compile(f"{re.escape(folded(head))}([0-9]+){re.escape(folded(tail))}")
    frames = [(int(match[1]), name) for name in files if (match := alike.fullmatch(folded(name)))]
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
    return _in_order(folder, head, frames, files, span)


def _split_numbers(names: Collection[str]) -> dict[str, tuple[str, str, str]]:
    """Split each name around its frame number, if it has one.

    In sh010.1001_4k.exr any of three numbers might count the frames, so the other files are asked which one varies.
    """

    def splits(name: str) -> list[tuple[str, str, str]]:
        found = _DIGITS.finditer(name, 0, name.rindex("."))
        return [(name[: match.start()], match[0], name[match.end() :]) for match in found]

    alike = Counter(folded(f"{head}/{tail}") for name in names for head, _, tail in splits(name))

    def varies(split: tuple[str, str, str]) -> bool:
        return alike[folded(f"{split[0]}/{split[2]}")] > 1

    def likelihood(split: tuple[str, str, str]) -> tuple[int, ...]:
        head, digits, _ = split
        version, padded = head.lower().endswith(("_v", ".v", "-v", " v")), len(digits) >= 4
        return (
            not version,
            varies(split) or _is_dotted(*split),
            padded,
            varies(split),
            not head[-1:].isalpha(),
            len(head),
        )

    def likeliest(name: str) -> tuple[str, str, str]:
        # A lone picture's 4k or 10bit is no frame number.
        possible = (split for split in splits(name) if varies(split) or not split[2][0].isalpha())
        stem, suffix = posixpath.splitext(name)
        return max(possible, key=likelihood, default=(stem, "", suffix))

    return {name: likeliest(name) for name in names}


def _pictures(folder: str) -> dict[str, int]:
    """List a folder's pictures with their sizes, without hidden files such as the ._ twins that macOS leaves."""
    system, path = file_system(folder)
    system.invalidate_cache(path)
    entries = ((posixpath.basename(entry["name"]), entry) for entry in system.ls(path, detail=True))
    return {
        name: entry["size"] or 0
        for name, entry in entries
        if is_picture(name) and not name.startswith(".") and entry["type"] != "directory"
    }


def _in_order(
    folder: str, head: str, frames: list[tuple[int, str]], files: dict[str, int], span: range | None = None
) -> Listing:
    """Sort numbered files into a listing. Raises InputError if a frame is missing or there twice.

    `head` is what comes before the number, in any case.
    """
    frames.sort()
    first = frames[0][1]
    cut = next(cut for cut in range(len(first)) if folded(first[:cut]) == folded(head))
    tail = first[cut:].lstrip("0123456789")
    split = first[:cut], first[cut:].removesuffix(tail), tail
    pattern = posixpath.join(folder, _pattern(*split))
    span = span or range(frames[0][0], frames[-1][0] + 1)
    gaps, expected, previous = [], span.start, ""
    for number, name in [*frames, (span.stop, "")]:
        if number < expected:
            raise InputError(f"{folder} has frame {number} twice, as {previous} and {name}.")
        if number > expected:
            gaps.append(str(expected) if number == expected + 1 else f"{expected}-{number - 1}")
        expected, previous = number + 1, name
    if gaps:
        noun = "frames" if len(gaps) > 1 or "-" in gaps[0] else "frame"
        more = f" and {len(gaps) - 8} more stretches" if len(gaps) > 8 else ""
        raise InputError(f"{pattern} is missing {noun} {', '.join(gaps[:8])}{more}.")
    check_length(pattern, len(frames))
    names = [name for _, name in frames]
    return Listing(folder, *split, names, [files[name] for name in names])


def _pattern(head: str, digits: str, tail: str) -> str:
    return head + "#" * len(digits) + tail


def folded(name: str) -> str:
    """Normalise a name for comparing: macOS stores accents apart, and neither it nor Windows minds case."""
    return unicodedata.normalize("NFC", name).casefold()
