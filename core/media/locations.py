"""Paths and fsspec URLs. A location is always one file or folder, never a glob."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import fsspec

from stereoroto.core.base.errors import InputError

_SECRETS = re.compile(r"(?<=://)[^/@:]*:[^/]*@|\?.*")


def locate(typed: str | os.PathLike[str]) -> str:
    """Turn a typed path or URL into a location that every worker can open. Raises InputError."""
    location = os.fspath(typed).removeprefix("file://")
    if not location:
        raise InputError("A path is empty.")
    if "://" not in location:
        # Links are kept: a sequence of numbered links is named by the links, not by what they point to.
        return os.path.abspath(Path(location).expanduser())  # noqa: PTH100
    if _SECRETS.search(location):
        raise InputError(
            f"{_SECRETS.sub('', location)} has a password or a query in its URL, which would be saved in the store;"
            " give credentials through the environment or fsspec's configuration."
        )
    try:
        file_system(location)
    except (ImportError, ValueError, OSError) as error:
        raise InputError(f"{location} cannot be opened: {error}.") from error
    return location.rstrip("/")


def file_system(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """Give a location's fsspec file system, and its path there."""
    return fsspec.url_to_fs(location) if "://" in location else (fsspec.filesystem("file"), location)


def open_file(location: str) -> IO[bytes]:
    system, path = file_system(location)
    return system.open(path, "rb")


def read_file(location: str, *, limit: int | None = None) -> bytes:
    """Read a whole file. Raises InputError if it has more than `limit` bytes."""
    with open_file(location) as file:
        content = file.read(-1 if limit is None else limit + 1)
    if limit is not None and len(content) > limit:
        raise InputError(f"{location} is larger than the limit of {limit // 2**20} MB.")
    return content


@contextmanager
def local_file(location: str, content: bytes | None = None) -> Iterator[str]:
    """Give a path to a file, or to `content` under its suffix, for a library that reads only from a disk."""
    if content is None and "://" not in location:
        yield location
        return
    with tempfile.NamedTemporaryFile(suffix=Path(location).suffix) as copy:
        copy.write(read_file(location) if content is None else content)
        copy.flush()
        yield copy.name


@contextmanager
def refusing_unreadable(location: str) -> Iterator[None]:
    """Turn an OSError into an InputError. Use it before the work starts: later on, a failed read is worth a retry."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{location} does not exist.") from error
    except OSError as error:
        raise InputError(f"{location} cannot be read: {error.strerror or error}.") from error


def local_folder(typed: str | os.PathLike[str]) -> Path:
    """Resolve an output folder without making it. Raises InputError if it is a URL or cannot be written to."""
    if "://" in os.fspath(typed).removeprefix("file://"):
        raise InputError("The output must be a folder on a disk that the workers share, and not a URL.")
    folder = Path(locate(typed))
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Nothing can be written in {folder}, as {nearest} is a file or is read-only.")
    return folder
