"""From what a user typed to the numbered files of one sequence."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from fileseq import FileSeqException, FrameSet

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.limits import check_length
from stereoroto.core.media.locations import file_system

SUFFIXES = (".exr", ".sxr", ".dpx", ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".j2c")

_NUMBER = re.compile(r"(?:(?<![^._ -])-)?[0-9]+")
"""A dash is a minus only after a separator, and so not in plate-1001."""
_RANGE = r"-?[0-9]+(?:(?:-|,|x)-?[0-9]+)+"
_PATTERN = re.compile(
    rf"(?P<head>.*?)(?:\[(?P<bracketed>{_RANGE})\]|(?P<range>(?<![^._ ]){_RANGE})?(?:%0?[0-9]*d|#+|@+|\$F[0-9]?))"
    rf"(?!.*(?:%0?[0-9]*d|[#@]|\$F|\[{_RANGE}\]))(?P<tail>.*)",
    re.DOTALL,
)
"""The last frame field of a name. fileseq reads its range, but would not find it before a tail such as _4k."""


@dataclass(frozen=True)
class Listing:
    """The files of one sequence, in order and without a gap."""

    folder: str
    head: str
    tail: str
    """The first file's name, on each side of its frame number."""
    names: list[str]
    sizes: list[int]
    first_number: int = 0
    padding: int = 0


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
    return _in_order(folder, splits[runs[0][0]][0], {name: splits[name][1] for name in runs[0]}, files)


def sequences_among(names: Iterable[str]) -> list[str]:
    """Give a pattern for each sequence among some pictures. A lone one counts only if it is numbered as frames are."""
    splits = _split_numbers(list(names))
    found = ((splits[min(names)], len(names)) for names in _grouped(splits))
    return [_pattern(*split) for split, count in found if split[1] and (count > 1 or _is_dotted(*split))]


def stem_of(location: str) -> str:
    """Give the name of a movie, a folder or a pattern's sequence, without its frame number or its suffix."""
    name = posixpath.basename(location)
    if is_picture(name):
        pattern = _PATTERN.fullmatch(name)
        head, digits, tail = (pattern["head"], "", pattern["tail"]) if pattern else _split_numbers([name])[name]
        name = head.rstrip("._- ") + tail if pattern or len(digits) >= 4 else name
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
    if pattern := None if typed in files else _PATTERN.fullmatch(typed):
        head, tail = pattern["head"], pattern["tail"]
    else:
        named = typed if typed in files else next((name for name in files if folded(name) == folded(typed)), None)
        if named is None:
            raise InputError(f"{location} does not exist.")
        head, digits, tail = _split_numbers(files)[named]
        alone = Listing(folder, *posixpath.splitext(named), [named], [files[named]])
        if not digits:
            return alone

    alike = re.compile(f"{re.escape(folded(head))}(-?[0-9]+){re.escape(folded(tail))}")
    frames = {name: match[1] for name in files if (match := alike.fullmatch(folded(name)))}
    if head[-1:].isalnum() and 0 not in map(int, frames.values()):  # As in plate-1001, a dash is then no minus.
        frames = {name: number for name, number in frames.items() if int(number) > 0}
    numbers = set(map(int, frames.values()))
    if len(numbers) < len(frames):
        # Two sequences that differ in case alone, such as the eyes a_L and a_l: the typed spelling decides.
        frames = {name: frames[name] for name in frames if name.startswith(head) and name.endswith(tail)} or frames
    if not pattern and head[-1:].isalpha() and len(digits) < 4 and max(numbers) - min(numbers) >= 2 * len(frames):
        return alone  # Stills such as take02, take07 and take15 are no sequence with most of its frames missing.
    span = _span(location, text) if pattern and (text := pattern["bracketed"] or pattern["range"]) else None
    if not (frames := {name: number for name, number in frames.items() if span is None or int(number) in span}):
        raise InputError(f"No file matches {location}.")
    return _in_order(folder, head, frames, files, span)


def _span(location: str, text: str) -> range:
    try:
        frames = FrameSet(text)
    except FileSeqException as error:
        raise InputError(f"{location} has a range of frames that cannot be used: {error}") from error
    if len(frames) != (last := int(frames.end())) + 1 - (first := int(frames.start())):
        raise InputError(f"{location} leaves frames out or runs backwards; give one rising range, and --frames.")
    return range(first, last + 1)


def _split_numbers(names: Collection[str]) -> dict[str, tuple[str, str, str]]:
    """Split each name around its frame number, if it has one.

    In sh010.1001_4k.exr any of three numbers might count the frames, so the other files are asked which one varies.
    """

    def splits(name: str) -> list[tuple[str, str, str]]:
        found = _NUMBER.finditer(name, 0, name.rindex("."))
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
    folder: str, head: str, numbers: Mapping[str, str], files: Mapping[str, int], span: range | None = None
) -> Listing:
    """Sort files, each with its frame number as written, into a listing. `head` comes before that, in any case.

    Raises InputError if a frame is missing or there twice.
    """
    names = sorted(numbers, key=lambda name: (int(numbers[name] or 0), name))
    frames, padding = [int(numbers[name] or 0) for name in names], min(map(len, numbers.values()))
    cut = next(cut for cut in range(len(names[0])) if folded(names[0][:cut]) == folded(head))
    head, tail = names[0][:cut], names[0][cut + len(numbers[names[0]]) :]
    pattern = posixpath.join(folder, head + "#" * padding + tail)
    if twice := next((place for place in range(1, len(frames)) if frames[place] == frames[place - 1]), None):
        raise InputError(f"{folder} has frame {frames[twice]} twice, as {names[twice - 1]} and {names[twice]}.")
    span = span or range(frames[0], frames[-1] + 1)
    check_length(pattern, span.stop - span.start)
    if missing := set(span).difference(frames):
        gaps = FrameSet.framesToFrameRange(missing, sort=True).split(",")
        more = f" and {len(gaps) - 8} more stretches" if len(gaps) > 8 else ""
        raise InputError(f"{pattern} is missing frame{'s' * (len(missing) > 1)} {', '.join(gaps[:8])}{more}.")
    return Listing(folder, head, tail, names, [files[name] for name in names], frames[0], padding)


def _pattern(head: str, digits: str, tail: str) -> str:
    return head + "#" * len(digits) + tail


def folded(name: str) -> str:
    """Normalise a name for comparing: macOS stores accents apart, and neither it nor Windows minds case."""
    return unicodedata.normalize("NFC", name).casefold()
