"""Finding out what an image sequence holds."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from statistics import mode
from typing import Any

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.timecode import USUAL_RATE, exact_rate, is_drop_frame, to_frames, to_timecode
from stereoroto.core.media.limits import MOST_PIXELS
from stereoroto.core.media.readers.listing import Listing
from stereoroto.core.media.readers.sequence import ImageSequence
from stereoroto.core.media.readers.stills import open_still
from stereoroto.core.media.settings import MediaSettings


def probe_sequence(listing: Listing, settings: MediaSettings) -> ImageSequence:
    """Describe the sequence of a listing. Raises InputError if it cannot be used."""
    head, padding, tail = listing.head, listing.padding or 4, listing.tail
    numbered = enumerate(listing.names, listing.first_number)
    return ImageSequence(
        location=listing.folder,
        head=head,
        tail=tail,
        padding=padding,
        layer=settings.layer,
        first_number=listing.first_number,
        frame_count=len(listing.names),
        odd_names=tuple(
            (number - listing.first_number, name)
            for number, name in numbered
            if name != f"{head}{number:0{padding}}{tail}"
        ),
        **_describe(listing, settings),
    )


def _describe(listing: Listing, settings: MediaSettings) -> dict[str, Any]:
    """Read the fields of a `Source` that most of the first intact frames have.

    So a damaged or odd frame fails only its shot, even if it opens the film.
    """
    intact = list(islice(_intact_frames(listing, settings.layer), 3))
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


def _intact_frames(listing: Listing, layer: str | None, *, tries: int = 24) -> Iterator[tuple[int, dict[str, Any]]]:
    for frame, name in enumerate(listing.names[:tries]):
        with suppress(ValueError):
            with open_still(posixpath.join(listing.folder, name)) as still:
                described = still.describe(layer)
            yield frame, described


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
