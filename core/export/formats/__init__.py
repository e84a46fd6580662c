"""A file for each export format. Each declares itself as `FORMAT`.

A format is imported when it is first used, so that the command line can list them without loading their libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stereoroto.core.base.errors import InputError

if TYPE_CHECKING:
    from stereoroto.core.export.format import Format

NAMES = (
    "cryptomatte",
    "exr",
    "foreground",
    "png",
    "prores",
    "roto",
    "fxs",
    "fusion",
    "blender",
    "coco",
    "mot",
    "otio",
    "preview",
    "dataset",
)


def load_format(name: str) -> Format:
    """Import the declaration of one of `NAMES`."""
    return import_module(f"{__name__}.{name}").FORMAT


def known_format(typed: str) -> str:
    """Return the name of the format that a user typed, in any case. Raises InputError if there is none."""
    if (format := typed.strip().lower()) not in NAMES:
        raise InputError(f"There is no format called {typed}; there are {', '.join(NAMES)}.")
    return format
