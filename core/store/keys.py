"""A store's files by key, on a local disk or at any fsspec URL."""

import json
import os
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from zarr.abc.store import Store
from zarr.core.buffer import cpu, default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import FsspecStore, LocalStore

T = TypeVar("T")


class Keys:
    """The files of one store, by their paths within it.

    Each write is atomic: a reader sees the old content or the new. Whatever goes wrong is an OSError.
    """

    def __init__(self, location: str) -> None:
        self.folder = None if "://" in location else Path(location)
        # A cached listing would miss other workers' output.
        self.zarr: Store = (
            LocalStore(self.folder) if self.folder else FsspecStore.from_url(location, {"use_listings_cache": False})
        )
        # Opening a LocalStore makes its folder, so one that is only read must say so.
        self.zarr_reader = self.zarr.with_read_only(True)

    def read(self, key: str) -> bytes | None:
        """Read a file, or return None if it does not exist."""
        try:
            if self.folder:
                return (self.folder / key).read_bytes()
            content = _awaited(self.zarr_reader.get(key, default_buffer_prototype()))
        except FileNotFoundError:
            return None
        return None if content is None else content.to_bytes()

    def write(self, key: str, content: bytes) -> None:
        if self.folder:
            _write_durably(self.folder / key, content)
        else:
            _awaited(self.zarr.set(key, cpu.Buffer.from_bytes(content)))

    def names(self, folder: str) -> list[str]:
        """List the names in a folder, or none if it does not exist."""
        try:
            if self.folder:
                return sorted(path.name for path in (self.folder / folder).iterdir())
            # Some object stores list a folder as an entry of itself.
            return sorted(filter(None, _awaited(_gathered(self.zarr_reader.list_dir(folder)))))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def size(self, folder: str) -> int:
        """Count the bytes of everything in a folder."""
        return _awaited(self.zarr_reader.getsize_prefix(f"{folder}/"))

    def remove(self, folder: str) -> None:
        """Remove a folder and everything in it."""
        _awaited(self.zarr.delete_dir(folder))

    def remove_file(self, key: str) -> None:
        _awaited(self.zarr.delete(key))

    def each(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """Map a function that reads over some items, many at once on an object store, where each request is slow."""
        with ThreadPoolExecutor(1 if self.folder else 16) as pool:
            return list(pool.map(function, items))

    def attributes(self, group: str) -> dict[str, Any] | None:
        """Read a Zarr group's attributes, or return None if there is no such group."""
        content = self.read(metadata_key(group))
        return None if content is None else json.loads(content).get("attributes", {})

    def write_group(self, group: str, attributes: dict[str, Any] | None = None) -> None:
        """Write a Zarr group's metadata, replacing any attributes that it had."""
        metadata = {"zarr_format": 3, "node_type": "group", "attributes": attributes or {}}
        self.write(metadata_key(group), json.dumps(metadata, allow_nan=False).encode())


def metadata_key(group: str) -> str:
    """Name the file that holds a Zarr group's metadata."""
    return f"{group}/zarr.json".lstrip("/")


def _write_durably(path: Path, content: bytes) -> None:
    """Write a file atomically, and wait for the disk.

    Zarr's own write does not wait, so after a power cut a done marker could outlive its data.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _awaited(request: Coroutine[Any, Any, T]) -> T:
    """Wait for a request to the store, and turn any error of it into an OSError."""
    try:
        return sync(request)
    except OSError:
        raise
    except Exception as error:  # Each object store's client has errors of its own.
        raise ConnectionError(str(error).rstrip(".")) from error


async def _gathered(names: AsyncIterator[str]) -> list[str]:
    return [name async for name in names]
