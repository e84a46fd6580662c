"""A film's description: all that a worker needs to read any frame, and to call it what the user calls it.

Inside the program a frame is an *index*, from 0 through all the reels. Its *number* is what the user sees.
"""

import math
from fractions import Fraction
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box
from stereoroto.core.media.colour import Lut
from stereoroto.core.media.editorial.timecode import to_timecode
from stereoroto.core.media.readers.movie import Movie
from stereoroto.core.media.readers.sequence import ImageSequence
from stereoroto.core.media.readers.source import Layout
from stereoroto.core.media.settings import WORKING_AREA

Eye = Literal["left", "right"]
AnySource = Annotated[Movie | ImageSequence, Field(discriminator="kind")]


class Rectangle(Frozen):
    """A part of a picture, in pixels from the top left corner."""

    x: int
    y: int
    width: int
    height: int

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.x + self.width, self.y + self.height)

    @property
    def slices(self) -> tuple[slice, slice]:
        """Give its rows and columns, as in `picture[rectangle.slices]`."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


class Reel(Frozen):
    """A stretch of the film that comes from one source, or from one for each eye."""

    sources: tuple[AnySource, ...]
    """As the user gave them: one, or one for each eye."""
    layout: Layout = "mono"
    """How a single source's picture holds both eyes."""
    swapped: bool = False
    """Whether the left eye is the second source, view or half."""
    colourspace: str = "display"
    start: int = 0
    """The index of the first frame."""
    first_number: int = 0
    first_timecode: int = 0
    """In frames since midnight."""
    drop_frame: bool = False
    has_timecode: bool = False
    """False if the timecode is only counted from the frame numbers."""

    @property
    def frame_count(self) -> int:
        return self.sources[0].frame_count

    @property
    def stop(self) -> int:
        return self.start + self.frame_count

    @property
    def eyes(self) -> tuple[Eye, ...]:
        stereo = len(self.sources) == 2 or self.layout != "mono" or self.sources[0].view_count == 2
        return ("left", "right") if stereo else ("left",)

    @property
    def size(self) -> tuple[int, int]:
        """Give one eye's width and height. A packed picture of odd size has a middle line that belongs to neither."""
        width, height = self.sources[0].size
        if self.layout == "side-by-side":
            return width // 2, height
        if self.layout == "over-under":
            return width, height // 2
        return width, height

    def place_of(self, eye: Eye) -> int:
        """Tell which source, view or half shows an eye: 0 or 1."""
        return int((eye == "right") != self.swapped)

    def source_of(self, eye: Eye) -> Movie | ImageSequence:
        return self.sources[self.place_of(eye) % len(self.sources)]

    def origin(self, eye: Eye) -> str:
        """Say in words where an eye's pictures come from."""
        place, source = self.place_of(eye), self.source_of(eye)
        file = source.pattern if isinstance(source, ImageSequence) else source.location
        if self.layout != "mono":
            halves = ("left", "right") if self.layout == "side-by-side" else ("upper", "lower")
            return f"the {halves[place]} half of {file}"
        return f"the {('left', 'right')[place]} view of {file}" if source.view_count == 2 else file


class Film(Frozen):
    """The footage as it was probed: its reels in a row, and what they have in common."""

    name: str
    reels: tuple[Reel, ...]
    rate: Fraction
    pixel_aspect: Fraction
    """A pixel's width over its height: 2 for squeezed side-by-side, 1/2 for squeezed over-under."""
    active: Rectangle
    """The picture without its black bars."""
    working_area: int = WORKING_AREA
    lut: Lut | None = None
    notes: tuple[str, ...] = ()
    """What was decided from the pictures or assumed, in sentences for the user."""

    @property
    def eyes(self) -> tuple[Eye, ...]:
        """List the film's eyes. A mono film has a left eye alone."""
        return self.reels[0].eyes

    @property
    def frame_count(self) -> int:
        return self.reels[-1].stop

    @property
    def size(self) -> tuple[int, int]:
        """Give the width and height of one eye on the source's own pixel grid, upright and with its bars."""
        return self.reels[0].size

    @property
    def working_size(self) -> tuple[int, int]:
        """Give the width and height of the active picture as it is analysed, with square pixels."""
        width = self.active.width * max(self.pixel_aspect, Fraction(1))
        height = self.active.height / min(self.pixel_aspect, Fraction(1))
        scale = min(math.sqrt(self.working_area / (width * height)), 1)
        return round(width * scale), round(height * scale)

    @property
    def to_source(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the scale and the offset, in x and y, from the working size to the source's pixels."""
        active = self.active
        return np.divide([active.width, active.height], self.working_size), np.array([active.x, active.y])

    @property
    def padding(self) -> int:
        """Give the number of digits in the frame number of a file name."""
        return self.reels[0].sources[0].padding

    @property
    def swapped(self) -> bool:
        return any(reel.swapped for reel in self.reels)

    @property
    def reading(self) -> str:
        """Hash how pictures are made of its files' content."""
        own = {"frame_count", "size", "view_count", "fields", "orientation", "layer"}
        reels = [
            (
                reel.layout,
                reel.swapped,
                reel.colourspace,
                *(one.model_dump(mode="json", include=own) for one in reel.sources),
            )
            for reel in self.reels
        ]
        return fingerprint(reels, str(self.pixel_aspect), self.lut and self.lut.digest)

    def reel_of(self, index: int) -> Reel:
        """Find the reel that has the frame of this index."""
        for reel in self.reels:
            if reel.start <= index < reel.stop:
                return reel
        raise IndexError(f"{self.name} has no frame of index {index}")

    def number(self, index: int) -> int:
        """Convert an index to the user's frame number.

        No two frames share a number, and numbers rise with the index.
        """
        reel = self.reel_of(index)
        return reel.first_number + index - reel.start

    def numbers(self, frames: range) -> str:
        """Write a range of indices as the user's numbers, such as `1001-1048`."""
        return f"{self.number(frames[0])}-{self.number(frames[-1])}"

    def index_of(self, number: int) -> int | None:
        """Convert a frame number to an index, or to None if the film has no such frame."""
        for reel in self.reels:
            if 0 <= number - reel.first_number < reel.frame_count:
                return reel.start + number - reel.first_number
        return None

    def times(self, frames: range) -> list[Fraction] | None:
        """List the seconds after the first at which some frames of one reel are shown, or None for a steady rate."""
        reel = self.reel_of(frames.start)
        if not (isinstance(source := reel.sources[0], Movie) and source.rate):
            return None
        times = source.times(range(frames.start - reel.start, frames.stop - reel.start))
        return times and [time * source.rate / self.rate for time in times]

    def timecode(self, index: int) -> str:
        """Give the timecode of the frame of this index."""
        reel = self.reel_of(index)
        return to_timecode(reel.first_timecode + index - reel.start, self.rate, drop=reel.drop_frame)
