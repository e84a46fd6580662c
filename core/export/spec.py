"""What an export is to hold, and where each of its files goes."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frames import runs
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.parts import PARTS, WHOLE
from stereoroto.core.base.people import CHOSEN, EVERYONE, Person
from stereoroto.core.export.choosing import Height, chosen_people
from stereoroto.core.export.escaping import escape_for_path
from stereoroto.core.media.film import Eye, Film, Reel
from stereoroto.core.media.plates import Plates, read_plates
from stereoroto.core.pipeline.manifests import part_owner
from stereoroto.core.pipeline.requests import Shot


class ExportSpec(Frozen):
    """What to export, and where. Its fields, by name, are part of the fingerprint in every manifest."""

    format: str
    folder: str
    template: str
    """A path in the folder, with fields in braces."""
    eyes: tuple[Eye, ...]
    people: tuple[str, ...] = ()
    """Names or ids. With none, everyone is chosen."""
    min_size: Height | None = None
    largest: int | None = None
    parts: bool = False
    tolerance: float | None = None
    """For splines, in place of the shot's setting."""

    @property
    def chooses(self) -> bool:
        """Tell whether it may leave someone out."""
        return bool(self.people or self.min_size or self.largest)


@dataclass(frozen=True)
class Excerpt:
    """Some frames of one shot, with the people and the eyes that an export asks for."""

    spec: ExportSpec
    shot: Shot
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
        ids = chosen_people(self.shot, self.spec.people, self.spec.min_size, self.spec.largest)
        return {person: self.shot.names[person] for person in ids}

    @cached_property
    def parts(self) -> dict[tuple[int, int], str]:
        """Map each person and part that has a matte of its own to its title, such as Anna left hand."""
        shown = self.shot.parts_in_view if self.spec.parts else {}
        titles = {
            (person, part): f"{name} {PARTS[part].replace('_', ' ')}"
            for person, name in self.names.items()
            for part in shown.get(person, ())
            if shown[person] != [WHOLE]
        }
        if taken := {*titles.values()} & {*self.names.values()}:
            raise InputError(f"In {self.shot.name}, {min(taken)} is both a name and a part; rename them.")
        return titles

    @property
    def owners(self) -> dict[str, str]:
        """Map the title of each person's and each part's matte to its owner, as a manifest has it."""
        parts = {title: part_owner(self.names[person], part) for (person, part), title in self.parts.items()}
        return {name: name for name in self.names.values()} | parts

    @property
    def combined_name(self) -> str:
        """Name the matte that holds all the chosen people."""
        return CHOSEN if self.spec.chooses else EVERYONE

    def people(self, frame: int) -> list[Person]:
        """List the chosen people who are in a frame."""
        return [person for person in self.shot.people(frame) if person.id in self.names]

    def labels(self, frame: int, eye: Eye) -> np.ndarray:
        """Read a frame's labels, with everyone who is not chosen as background."""
        labels = self.shot.labels(frame, eye)
        return labels * np.isin(labels, list(self.names)) if self.spec.chooses else labels

    def patches(self, frame: int, eye: Eye) -> Iterator[tuple[str, Patch]]:
        """Yield the title and the coverage in 255ths of each chosen person and part, and last the people's sum."""
        total = np.zeros(self.film.size[::-1], np.uint8)
        people, nothing = self.shot.matte(frame, eye).alphas(), Patch(Box(0, 0, 0, 0), total[:0, :0])
        for person, name in self.names.items():
            yield name, (alpha := people.get(person, nothing))
            total[alpha.box.slices] += alpha.values
        if self.parts:
            parts = {(person, part): alpha for person, part, alpha in self.shot.parts(frame, eye, list(self.names))}
            yield from ((title, parts.get(key, nothing)) for key, title in self.parts.items())
        yield self.combined_name, Patch(Box.of(total), total)

    def alphas(self, frame: int, eye: Eye, titles: Container[str] | None = None) -> Iterator[tuple[str, np.ndarray]]:
        """Yield `patches`, or those with these titles, as whole pictures."""
        for title, alpha in self.patches(frame, eye):
            if titles is None or title in titles:
                yield title, alpha.over(Box(0, 0, *self.film.size), 0)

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
