"""What an export is to hold, and where each of its files goes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.people import CHOSEN, EVERYONE, Person
from stereoroto.core.export.spelling import in_path
from stereoroto.core.media.film import Eye, Film
from stereoroto.core.media.plates import Plates, read_plates
from stereoroto.core.store.reading import ShotResult


class Order(Frozen):
    format: str
    folder: str
    template: str
    """A path in the folder, with fields in braces."""
    eyes: tuple[Eye, ...]
    people: tuple[str, ...] = ()
    """Names or ids. With none, everyone is chosen."""


@dataclass(frozen=True)
class Clip:
    """Some frames of one shot, with the people and the eyes that an order asks for."""

    order: Order
    shot: ShotResult
    frames: Sequence[int]
    """By their numbers, rising."""

    @property
    def film(self) -> Film:
        return self.shot.film

    @cached_property
    def names(self) -> dict[int, str]:
        """Of the chosen people, by id."""
        wanted = {one.casefold() for one in self.order.people}
        everyone = self.shot.names.items()
        return {person: name for person, name in everyone if not wanted or wanted & {str(person), name.casefold()}}

    @property
    def together(self) -> str:
        """The name of the matte that holds them all."""
        return CHOSEN if self.order.people else EVERYONE

    def people(self, frame: int) -> list[Person]:
        return [person for person in self.shot.people(frame) if person.id in self.names]

    def labels(self, frame: int, eye: Eye) -> np.ndarray:
        labels = self.shot.labels(frame, eye)
        return labels * np.isin(labels, list(self.names)) if self.order.people else labels

    def alphas(self, frame: int, eye: Eye) -> Iterator[tuple[str, np.ndarray]]:
        """Each person's name and coverage in 255ths, and last their sum."""
        matte = self.shot.matte(frame, eye)
        total = np.zeros_like(matte.share)
        for person, name in self.names.items():
            alpha = matte.alpha(person)
            total += alpha
            yield name, alpha
        yield self.together, total

    def plates(self) -> Iterator[tuple[int, Plates]]:
        """Of a clip whose frames are consecutive."""
        start = self.shot.index(self.frames[0])
        pictures = read_plates(self.film, range(start, start + len(self.frames)), eyes=self.order.eyes)
        return zip(self.frames, pictures, strict=True)

    def timecode(self, frame: int) -> str:
        return self.film.timecode(self.shot.index(frame))

    def file(self, *, eye: str = "", person: str = "", frame: int | str = 0) -> str:
        """From the order's folder. A `frame` that is text stands for any."""
        number = frame if isinstance(frame, str) else f"{frame:0{self.film.padding}}"
        return self.order.template.format(**self._fields, eye=eye, person=in_path(person), frame=number)

    def path(self, *, eye: str = "", person: str = "", frame: int = 0) -> Path:
        return Path(self.order.folder, self.file(eye=eye, person=person, frame=frame))

    @cached_property
    def _fields(self) -> dict[str, str]:
        return {"film": in_path(self.film.name), "shot": in_path(self.shot.name), "format": self.order.format}
