"""JSON files and single pictures that a user wrote, or that another program did."""

import json

import cv2
import numpy as np
from pydantic import TypeAdapter, ValidationError

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.locations import read_file, refusing_unreadable

_NAMED = 3
"""How many of a file's faults a message names."""


def read_document[T](location: str, form: type[T], *, limit: int) -> T:
    """Read a JSON file of at most `limit` bytes as `form`. Raises InputError, with the place of each fault."""
    with refusing_unreadable(location):
        return parse_document(read_file(location, limit=limit), location, form)


def parse_document[T](content: bytes | str, name: str, form: type[T]) -> T:
    """Parse JSON as `form`. Raises InputError, which calls the document `name`."""
    try:
        return TypeAdapter(form).validate_python(json.loads(content))
    except ValidationError as error:
        faults = [f"{_place(one['loc'])}{one['msg'].removeprefix('Value error, ')}" for one in error.errors()]
        more = f"; and {len(faults) - _NAMED:,} more" if len(faults) > _NAMED else ""
        raise InputError(f"{name} is malformed: {'; '.join(faults[:_NAMED])}{more}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from error


def decode_picture(location: str, flags: int, *, limit: int) -> np.ndarray | None:
    """Read a picture with OpenCV's `flags`, or None if the file holds none. Raises InputError if it is unreadable."""
    with refusing_unreadable(location):
        content = np.frombuffer(read_file(location, limit=limit), np.uint8)
    try:
        return cv2.imdecode(content, flags)
    except cv2.error:  # It is empty, or claims to be enormous.
        return None


def _place(keys: tuple[int | str, ...]) -> str:
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
    return f"at {path}, " if path else ""
