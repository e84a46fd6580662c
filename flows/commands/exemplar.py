"""`stereoroto exemplar`."""

from pathlib import Path
from typing import Annotated

import typer

from stereoroto.core.base.errors import InputError

exemplar = typer.Typer(help="Describe one performer, for `run --exemplar` to follow.", no_args_is_help=True)

_JOINTS = "With a picture: COCO's 17 keypoints as JSON, or a file of it. Each is [x, y] or [x, y, v], in pixels."
Source = Annotated[str, typer.Argument(help="A picture of the whole performer, or a store.")]
Joints = Annotated[str | None, typer.Option(help=_JOINTS.replace("[", r"\["), metavar="JSON")]
Person = Annotated[str | None, typer.Option(help="With a store: who, by name or id.")]
Frame = Annotated[int | None, typer.Option(help="With a store: the frame's number.")]
File = Annotated[Path, typer.Option("--output", "-o", help="The exemplar's file.", metavar="FILE")]


@exemplar.command()
def make(source: Source, *, output: File, joints: Joints = None, person: Person = None, frame: Frame = None) -> None:
    """Build the cardboard model of a performer, and draw it beside the file."""
    _save(source, output, joints, person, frame, add=False)


@exemplar.command()
def add(source: Source, *, output: File, joints: Joints = None, person: Person = None, frame: Frame = None) -> None:
    """Add a further picture to an exemplar: another side of the performer, another light or a hard pose."""
    _save(source, output, joints, person, frame, add=True)


def _save(source: str, output: Path, joints: str | None, person: str | None, frame: int | None, *, add: bool) -> None:
    from stereoroto.core.backends.exemplar.files import from_picture, save_exemplar
    from stereoroto.core.export.performer import from_store

    if joints is not None and person is None and frame is None:
        performer = from_picture(source, joints)
    elif joints is None and person is not None and frame is not None:
        performer = from_store(source, person, frame)
    else:
        raise InputError("Give a picture with --joints, or a store with --person and --frame.")
    drawing = save_exemplar(performer, output.expanduser(), add=add)
    print(f"The exemplar is {output}. Check that its cards lie on the performer in {drawing}")
