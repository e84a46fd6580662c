"""What an export is to hold, and where each of its files goes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from stereoroto.core.base.frames import runs
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.people import CHOSEN, EVERYONE, Person
from stereoroto.core.export.escaping import escape_for_path
from stereoroto.core.media.film import Eye, Film, Reel
from stereoroto.core.media.plates import Plates, read_plates
from stereoroto.core.store.reading import ShotResult


class ExportSpec(Frozen):
    """What to export, and where. Its fields, by name, are part of the fingerprint in every manifest."""

    format: str
    folder: str
    template: str
    """A path in the folder, with fields in braces."""
    eyes: tuple[Eye, ...]
    people: tuple[str, ...] = ()
    """Names or ids. With none, everyone is chosen."""


@dataclass(frozen=True)
class Excerpt:
    """Some frames of one shot, with the people and the eyes that an export asks for."""

    spec: ExportSpec
    shot: ShotResult
    frames: Sequence[int]
    """Frame numbers, rising."""

    @property
    def film(self) -> Film:
        return self.shot.film

    @property
    def reel(self) -> Reel:
        return self.film.reel_of(self.shot.shot.start)

    @property
    def eyes(self) -> tuple[Eye, ...]:
        """List the chosen eyes that the shot has. A show may have mono plates among stereo ones."""
        return tuple(eye for eye in self.spec.eyes if eye in self.film.eyes)

    @cached_property
    def names(self) -> dict[int, str]:
        """Map the id of each chosen person to their name."""
        wanted = {one.casefold() for one in self.spec.people}
        everyone = self.shot.names.items()
        return {person: name for person, name in everyone if not wanted or wanted & {str(person), name.casefold()}}

    @property
    def combined_name(self) -> str:
        """Name the matte that holds all the chosen people."""
        return CHOSEN if self.spec.people else EVERYONE

    def people(self, frame: int) -> list[Person]:
        """List the chosen people who are in a frame."""
        return [person for person in self.shot.people(frame) if person.id in self.names]

    def labels(self, frame: int, eye: Eye) -> np.ndarray:
        """Read a frame's labels, with everyone who is not chosen as background."""
        labels = self.shot.labels(frame, eye)
        return labels * np.isin(labels, list(self.names)) if self.spec.people else labels

    def alphas(self, frame: int, eye: Eye) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each chosen person's name and coverage in 255ths, and last their sum."""
        matte = self.shot.matte(frame, eye)
        total = np.zeros_like(matte.share)
        for person, name in self.names.items():
            alpha = matte.alpha(person)
            total += alpha
            yield name, alpha
        yield self.combined_name, total

    def plates(self, *, raw: bool = False) -> Iterator[tuple[int, Plates]]:
        """Yield each frame's number and pictures: for display, or `raw` as the files have them."""
        for run in runs(np.array(self.frames)):
            numbers = self.frames[run]
            start = self.shot.index(numbers[0])
            pictures = read_plates(self.film, range(start, start + len(numbers)), eyes=self.eyes, raw=raw)
            yield from zip(numbers, pictures, strict=True)

    def timecode(self, frame: int) -> str:
        return self.film.timecode(self.shot.index(frame))

    def file(self, *, eye: str = "", person: str = "", frame: int | str = 0) -> str:
        """Fill in the template, to give a path within the export's folder. A `frame` that is text stands for any."""
        number = frame if isinstance(frame, str) else f"{frame:0{self.film.padding}}"
        return self.spec.template.format(**self._fields, eye=eye, person=escape_for_path(person), frame=number)

    def path(self, *, eye: str = "", person: str = "", frame: int = 0) -> Path:
        """Give the full path of one of the export's files."""
        return Path(self.spec.folder, self.file(eye=eye, person=person, frame=frame))

    @cached_property
    def _fields(self) -> dict[str, str]:
        return {
            "film": escape_for_path(self.film.name),
            "shot": escape_for_path(self.shot.name),
            "format": self.spec.format,
        }
