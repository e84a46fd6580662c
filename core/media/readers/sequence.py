"""What is known of an image sequence. OpenImageIO is loaded only to read one."""

import posixpath
from collections.abc import Iterator
from typing import Literal

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.readers.source import Source, Views


class ImageSequence(Source):
    """Numbered pictures in one folder, which is its `location`."""

    kind: Literal["sequence"] = "sequence"
    head: str
    tail: str
    """A file is named by `head`, its padded number and `tail`."""
    odd_names: tuple[tuple[int, str], ...] = ()
    """Frames whose files are spelt otherwise, such as one with its suffix in capitals."""
    layer: str | None = None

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
        from stereoroto.core.media.readers.stills import open_still

        for frame in frames:
            try:
                with open_still(self.file_of(frame)) as still:
                    views = still.views(self.layer)
            except FileNotFoundError, ValueError, InputError:
                yield None
                continue
            fits = len(views) == self.view_count and all(view.shape[1::-1] == self.size for view in views)
            yield views if fits else None
