"""The formats, and the orders that they can fill."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from string import Formatter

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.people import EVERYONE
from stereoroto.core.export.annotations import write_coco, write_mot
from stereoroto.core.export.cryptomatte import write_cryptomatte
from stereoroto.core.export.dataset import check_dataset, write_dataset
from stereoroto.core.export.exr import write_exr
from stereoroto.core.export.mattes import write_png, write_prores
from stereoroto.core.export.order import Clip, Order
from stereoroto.core.export.preview import write_preview
from stereoroto.core.export.timeline import write_otio
from stereoroto.core.media.film import Film
from stereoroto.core.media.locations import local_folder

Writer = Callable[[Sequence[Clip]], None]


@dataclass(frozen=True)
class Format:
    template: str
    """The usual one. Its fields say what the format has a file for."""
    write: Writer
    has_script: bool = False
    """Whether Nuke can read it."""
    continuous: bool = False
    """Whether it runs through from a shot's first chosen frame to its last."""
    beside: tuple[str, ...] = ()
    """The suffixes of further files of the same name."""
    resumes: bool = True
    """Whether its template names all of its files, so that it can be told to be whole."""
    check: Callable[[Sequence[Clip]], None] = lambda clips: None
    """Raises InputError if it cannot take them."""

    def has(self, field: str) -> bool:
        return f"{{{field}}}" in self.template

    def files(self, clip: Clip) -> dict[str, str]:
        """Each file that it writes for a clip, and whose it is."""
        files = {
            clip.file(eye=eye, person=name, frame=frame): name
            for name in [*(clip.names.values() if self.has("person") else ()), clip.together]
            for eye in clip.order.eyes[: None if self.has("eye") else 1]
            for frame in clip.frames[: None if self.has("frame") else 1]
        }
        further = {str(PurePosixPath(file).with_suffix(end)): EVERYONE for end in self.beside for file in files}
        return files | further


def _singly(write: Callable[[Clip], None]) -> Writer:
    return lambda clips: write(*clips)


FORMATS = {
    "cryptomatte": Format("{shot}/cryptomatte/{shot}_{eye}.{frame}.exr", _singly(write_cryptomatte), has_script=True),
    "exr": Format("{shot}/exr/{shot}.{frame}.exr", _singly(write_exr), has_script=True),
    "png": Format("{shot}/png/{person}_{eye}/{shot}_{person}_{eye}.{frame}.png", _singly(write_png), has_script=True),
    "prores": Format(
        "{shot}/prores/{shot}_{person}_{eye}.mov", _singly(write_prores), has_script=True, continuous=True
    ),
    "coco": Format("{shot}/coco/{shot}_{eye}.json", _singly(write_coco)),
    "mot": Format("{shot}/mot/{shot}_{eye}.txt", _singly(write_mot), beside=(".csv",)),
    "otio": Format("shots.otio", write_otio, continuous=True),
    "preview": Format("preview.mp4", write_preview, continuous=True),
    "dataset": Format("people.json", write_dataset, continuous=True, resumes=False, check=check_dataset),
}


def place_order(
    film: Film,
    format: str,
    folder: str | os.PathLike[str],
    *,
    template: str | None = None,
    eye: str | None = None,
    people: Sequence[str | int] = (),
) -> Order:
    """From what a user typed. Raises InputError."""
    format = known_format(format)
    eyes = tuple(one for one in film.eyes if eye is None or eye.strip().lower() in (one, "both"))
    if not eyes:
        raise InputError(f"{film.name} has no {eye} eye; it has {' and '.join(film.eyes)}.")
    return Order(
        format=format,
        folder=str(local_folder(folder)),
        template=FORMATS[format].template if template is None else _checked(template, format, film),
        eyes=eyes,
        people=tuple(str(person).strip() for person in people),
    )


def known_format(typed: str) -> str:
    if (format := typed.strip().lower()) not in FORMATS:
        raise InputError(f"There is no format called {typed}; there are {', '.join(FORMATS)}.")
    return format


def _checked(template: str, format: str, film: Film) -> str:
    usual = FORMATS[format]
    if format == "dataset":
        raise InputError("A dataset's files have fixed names, so it takes no --path.")
    needed = {field for field in ("eye", "person", "frame") if usual.has(field)}
    allowed = needed | {"film", "format"} | ({"shot"} if usual.has("shot") else set())
    try:
        parts = [part[1:] for part in Formatter().parse(template) if part[1] is not None]
    except ValueError as error:
        raise InputError(f"The path {template} has a brace without its pair.") from error
    if any(field not in allowed or digits or conversion for field, digits, conversion in parts):
        raise InputError(f"The path of {format} files can have only {_braced(allowed)}, and {template} has more.")
    if lacking := needed - {part[0] for part in parts} - ({"eye"} if len(film.eyes) == 1 else set()):
        raise InputError(f"The path {template} needs {_braced(lacking)}, or one file would overwrite another.")
    if any(not part or part.startswith(".") or "\\" in part or "\0" in part for part in template.split("/")):
        raise InputError(f"The path {template} must lead down from the folder, by names that do not start with a dot.")
    suffix = PurePosixPath(usual.template).suffix
    return template if template.lower().endswith(suffix) else template + suffix


def _braced(fields: set[str]) -> str:
    return ", ".join(f"{{{field}}}" for field in sorted(fields))
