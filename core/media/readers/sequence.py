"""Image sequences."""

import posixpath
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from statistics import mode
from typing import Any, Literal

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.timecode import USUAL_RATE, exact_rate, is_drop_frame, to_frames, to_timecode
from stereoroto.core.media.limits import MOST_PIXELS
from stereoroto.core.media.locations import read_file
from stereoroto.core.media.readers.exr import describe_exr, read_exr
from stereoroto.core.media.readers.listing import Listing
from stereoroto.core.media.readers.source import Source, Views
from stereoroto.core.media.readers.stills import describe_still, read_still
from stereoroto.core.media.readers.tiff import describe_tiff, read_tiff
from stereoroto.core.media.settings import MediaSettings

_DESCRIBERS = {b"v/": describe_exr, b"II": describe_tiff, b"MM": describe_tiff}
"""By a file's first two bytes."""


class ImageSequence(Source):
    """Numbered pictures in one folder, which is its `location`."""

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


def probe_sequence(listing: Listing, settings: MediaSettings) -> ImageSequence:
    """Describe the sequence of a listing. Raises InputError if it cannot be used."""
    head, digits, tail = listing.head, listing.digits, listing.tail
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
        **_describe(listing, settings),
    )


def _describe(listing: Listing, settings: MediaSettings) -> dict[str, Any]:
    """Read the fields of a `Source` that most of the first intact frames have.

    So a damaged or odd frame fails only its shot, even if it opens the film.
    """
    intact = list(islice(_intact_frames(listing), 3))
    if not intact:
        first = posixpath.join(listing.folder, listing.names[0])
        if not listing.sizes[0]:
            raise InputError(f"{first} is empty.")
        limit = MOST_PIXELS // 10**6
        raise InputError(f"{first} is cut off, is no picture, or is past the limit of {limit} megapixels.")
    size = mode(described["size"] for _, described in intact)
    frame, described = next(each for each in intact if each[1]["size"] == size)
    rate, timecode = described.get("rate"), described.get("timecode")
    rate = exact_rate(rate) if rate and 1 <= rate <= 1000 else None
    if frame and timecode:
        timecode = _earlier(timecode, frame, settings.rate or rate or USUAL_RATE)
    return described | {"rate": rate, "timecode": timecode}


def _intact_frames(listing: Listing, *, tries: int = 24) -> Iterator[tuple[int, dict[str, Any]]]:
    for frame, name in enumerate(listing.names[:tries]):
        file = posixpath.join(listing.folder, name)
        content = read_file(file)
        try:
            described = _DESCRIBERS.get(content[:2], describe_still)(file, content)
            views = _decode(file, content, described["codec"], deep=False)
        except ValueError:
            continue
        yield frame, described | {"size": views[0].shape[1::-1], "view_count": len(views)}


def _earlier(timecode: str, frames: int, rate: Fraction) -> str | None:
    """Move a timecode back by some frames.

    One that does not exist at this rate is left as it is, to be refused later with the way out.
    """
    drop = is_drop_frame(timecode, rate)
    try:
        time = to_frames(timecode, rate, drop=drop) - frames
    except ValueError:
        return timecode
    return to_timecode(time, rate, drop=drop) if time >= 0 else None


def _decode(file: str, content: bytes, codec: str, *, deep: bool) -> Views:
    if codec == "tiff":
        return read_tiff(file, content, deep=deep)
    return read_exr(file, content) if codec == "exr" else read_still(content, codec, deep=deep)
