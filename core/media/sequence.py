"""Image sequences."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from typing import Any, Literal

from stereoroto.core.errors import InputError
from stereoroto.core.media.exr import describe_exr, read_exr
from stereoroto.core.media.limits import MOST_PIXELS
from stereoroto.core.media.listing import Listing, split_number
from stereoroto.core.media.locations import file_system, read_file
from stereoroto.core.media.source import Source, Views
from stereoroto.core.media.stills import describe_still, read_still
from stereoroto.core.media.timecode import exact_rate

HASH_BUDGET = 2**30
"""Bytes of a sequence that are read for its hash, shared among all its files."""
_HEADER = 2048
_EXR_MAGIC = b"v/1\x01"


class ImageSequence(Source):
    """`location` is the folder."""

    kind: Literal["sequence"] = "sequence"
    head: str
    tail: str
    """A file is named by `head`, its padded number and `tail`."""
    odd_names: tuple[tuple[int, str], ...] = ()
    """Frames whose files are spelt otherwise, such as one with its suffix in capitals."""

    @property
    def name(self) -> str:
        return self.head.strip("._- ") or posixpath.basename(self.location)

    @property
    def pattern(self) -> str:
        if self.frame_count == 1:
            return self.file_of(0)
        return posixpath.join(self.location, self.head + "#" * self.padding + self.tail)

    def file_of(self, frame: int) -> str:
        usual = f"{self.head}{self.first_number + frame:0{self.padding}}{self.tail}"
        return posixpath.join(self.location, next((name for odd, name in self.odd_names if odd == frame), usual))

    def read(self, frames: range, *, deep: bool) -> Iterator[Views | None]:
        for frame in frames:
            file = self.file_of(frame)
            try:
                views = _decode(file, read_file(file), self.codec, deep=deep)
            except (FileNotFoundError, ValueError, InputError):
                yield None
                continue
            fits = len(views) == self.view_count and all(view.shape[1::-1] == self.size for view in views)
            yield views if fits else None


def probe_sequence(listing: Listing) -> ImageSequence:
    head, digits, tail = _spelling(listing)
    numbered = enumerate(listing.names, listing.first_number)
    return ImageSequence(
        location=listing.folder,
        head=head,
        tail=tail,
        padding=len(digits) or 4,
        first_number=listing.first_number,
        frame_count=len(listing.names),
        odd_names=tuple(
            (number - listing.first_number, name)
            for number, name in numbered
            if name != f"{head}{number:0{len(digits) or 4}}{tail}"
        ),
        **_describe(listing),
        digest=_digest(listing),
    )


def _spelling(listing: Listing) -> tuple[str, str, str]:
    """The first name, split around the digits that count. They need not be its last, as in a.1001.v2.exr."""
    first = listing.names[0]
    if len(listing.names) > 1:
        for match in reversed(list(re.finditer("[0-9]+", first))):
            if int(match[0]) == listing.first_number and not listing.names[1].endswith(first[match.start() :]):
                return first[: match.start()], match[0], first[match.end() :]
    return split_number(first)


def _describe(listing: Listing) -> dict[str, Any]:
    """From the first sound frame: a damaged one fails only its own shot, even if it opens the film."""
    for frame, name in enumerate(listing.names[:5]):
        file = posixpath.join(listing.folder, name)
        content = read_file(file)
        try:
            described = (describe_exr if content.startswith(_EXR_MAGIC) else describe_still)(file, content)
            views = _decode(file, content, described["codec"], deep=False)
        except ValueError:
            continue
        rate = described.get("rate")
        return described | {
            "size": views[0].shape[1::-1],
            "view_count": len(views),
            "rate": exact_rate(rate) if rate and 1 <= rate <= 1000 else None,
            "timecode": None if frame else described.get("timecode"),
        }
    first = posixpath.join(listing.folder, listing.names[0])
    if not listing.sizes[0]:
        raise InputError(f"{first} is empty.")
    raise InputError(f"{first} is cut off, is no picture, or is past the limit of {MOST_PIXELS // 10**6} megapixels.")


def _decode(file: str, content: bytes, codec: str, *, deep: bool) -> Views:
    return read_exr(file, content) if codec == "exr" else read_still(content, codec, deep=deep)


def _digest(listing: Listing, *, batch: int = 16) -> str:
    """Of every file whole if the budget allows; else of each one's size, header and middle."""
    system, folder = file_system(listing.folder)
    whole = sum(listing.sizes) <= HASH_BUDGET
    share = max(HASH_BUDGET // len(listing.names), _HEADER)
    digest = hashlib.sha256(repr(listing.sizes).encode())
    for first in range(0, len(listing.names), batch):
        pieces = [
            (posixpath.join(folder, name), start, min(start + length, size))
            for name, size in zip(
                listing.names[first : first + batch], listing.sizes[first : first + batch], strict=True
            )
            for start, length in ([(0, size)] if whole else [(0, _HEADER), (max(size - share, 0) // 2, share)])
            if size
        ]
        if pieces:
            for piece in system.cat_ranges(*map(list, zip(*pieces, strict=True)), on_error="raise"):
                digest.update(piece)
    return digest.hexdigest()
