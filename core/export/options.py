"""From the options that a user typed to an `ExportSpec`."""

import os
from collections.abc import Sequence
from pathlib import PurePosixPath
from string import Formatter

from stereoroto.core.base.errors import InputError
from stereoroto.core.export.choosing import Height
from stereoroto.core.export.formats import known_format, load_format
from stereoroto.core.export.spec import ExportSpec
from stereoroto.core.media.locations import local_folder
from stereoroto.core.shapes.settings import COARSEST, FINEST
from stereoroto.core.store.layout import Store


def parse_spec(
    store: Store,
    format: str,
    folder: str | os.PathLike[str],
    *,
    template: str | None = None,
    eye: str | None = None,
    people: Sequence[str | int] = (),
    min_size: str | float | None = None,
    largest: int | None = None,
    parts: bool = False,
    tolerance: float | None = None,
) -> ExportSpec:
    """Check an export's options against the store, and fill in the defaults. Raises InputError."""
    format = known_format(format)
    known = max((plate.film.eyes for plate in store.root.plates), key=len, default=("left",))
    eyes = tuple(one for one in known if eye is None or eye.strip().lower() in (one, "both"))
    if not eyes:
        raise InputError(f"{store.root.name} has no {eye} eye; it has {' and '.join(known)}.")
    if largest is not None and largest < 1:
        raise InputError(f"--largest takes a count of people, such as 2, and not {largest}.")
    if tolerance is not None and not FINEST <= tolerance <= COARSEST:
        raise InputError(f"The tolerance is from {FINEST} to {COARSEST} pixels, and not {tolerance}.")
    return ExportSpec(
        format=format,
        folder=str(local_folder(folder)),
        template=load_format(format).template if template is None else _checked_template(template, format, len(known)),
        eyes=eyes,
        people=tuple(str(person).strip() for person in people),
        min_size=None if min_size is None else Height.parse(min_size),
        largest=largest,
        parts=parts and load_format(format).takes_parts,
        tolerance=tolerance if load_format(format).splines else None,
    )


def check_options(formats: Sequence[str], *, parts: bool, tolerance: float | None) -> None:
    """Raise InputError for an option that none of some formats can use."""
    own = [load_format(known_format(format)) for format in formats]
    if parts and not any(one.takes_parts or one.splines for one in own):
        raise InputError("Only cryptomatte, exr and png take --parts.")
    if tolerance is not None and not any(one.splines for one in own):
        raise InputError("Only roto, fxs, fusion and blender take --tolerance.")


def _checked_template(template: str, format: str, eyes: int) -> str:
    """Check the template given with --path, and add the format's suffix if it lacks it."""
    usual = load_format(format)
    if usual.fixed_layout:
        raise InputError(f"A {format}'s files have fixed names, so it takes no --path.")
    needed = {field for field in ("eye", "person", "frame") if usual.has(field)}
    allowed = needed | {"film", "format"} | ({"shot"} if usual.has("shot") else set())
    try:
        parts = [part[1:] for part in Formatter().parse(template) if part[1] is not None]
    except ValueError as error:
        raise InputError(f"The path {template} has a brace without its pair.") from error
    if any(field not in allowed or digits or conversion for field, digits, conversion in parts):
        raise InputError(f"The path of {format} files can have only {_braced(allowed)}, and {template} has more.")
    if lacking := needed - {part[0] for part in parts} - ({"eye"} if eyes == 1 else set()):
        raise InputError(f"The path {template} needs {_braced(lacking)}, or one file would overwrite another.")
    if any(not part or part.startswith(".") or "\\" in part or "\0" in part for part in template.split("/")):
        raise InputError(f"The path {template} must lead down from the folder, by names that do not start with a dot.")
    suffix = PurePosixPath(usual.template).suffix
    return template if template.lower().endswith(suffix) else template + suffix


def _braced(fields: set[str]) -> str:
    return ", ".join(f"{{{field}}}" for field in sorted(fields))
