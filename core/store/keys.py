"""A store's files by key, on a local disk or at any fsspec URL."""

import json
import os
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from zarr.abc.store import Store
from zarr.core.buffer import cpu, default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import FsspecStore, LocalStore

from stereoroto.core.media.locations import file_system


class Listed(NamedTuple):
    """A file in a listing."""

    size: int
    changed: float
    """In seconds since the epoch."""


class Keys:
    """The files of one store, by their paths within it.

    Each write is atomic: a reader sees the old content or the new. Whatever goes wrong is an OSError.
    """

    def __init__(self, location: str) -> None:
        self._location = location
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

    def create(self, key: str) -> bool:
        """Make an empty file, and tell whether it was this call that made it."""
        try:
            if self.folder:
                (self.folder / key).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / key).touch(exist_ok=False)
            else:
                system, path = file_system(self._location)
                system.pipe_file(f"{path}/{key}", b"", mode="create")
        except FileExistsError:
            return False
        return True

    def listing(self, folder: str) -> dict[str, Listed]:
        """List every whole file in a folder and below it, by its path from there."""
        if self.folder:
            return dict(_walked(os.fspath(self.folder / folder), ""))
        system, path = file_system(f"{self._location}/{folder}")
        system.invalidate_cache(path)
        try:
            found = system.find(path, detail=True)
        except Exception as error:  # Each object store's client has errors of its own.
            raise ConnectionError(str(error).rstrip(".")) from error
        return {name.removeprefix(f"{path}/"): Listed(one["size"], _changed(one)) for name, one in found.items()}

    def names(self, folder: str) -> list[str]:
        """List the names in a folder, or none if it does not exist."""
        try:
            if self.folder:
                return sorted(path.name for path in (self.folder / folder).iterdir())
            # Some object stores list a folder as an entry of itself.
            return sorted(filter(None, _awaited(_gathered(self.zarr_reader.list_dir(folder)))))
        except FileNotFoundError, NotADirectoryError:
            return []

    def size(self, folder: str) -> int:
        """Count the bytes of everything in a folder."""
        return _awaited(self.zarr_reader.getsize_prefix(f"{folder}/"))

    def remove(self, folder: str) -> None:
        """Remove a folder and everything in it."""
        _awaited(self.zarr.delete_dir(folder))

    def remove_file(self, key: str) -> None:
        _awaited(self.zarr.delete(key))

    def each[T](self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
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


class UnwrittenKeys(Keys):
    """A store's files, with whatever is written kept in memory until it is committed, if it ever is."""

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._pending: dict[str, bytes] = {}

    def read(self, key: str) -> bytes | None:
        return self._pending[key] if key in self._pending else super().read(key)

    def write(self, key: str, content: bytes) -> None:
        self._pending.pop(key, None)
        self._pending[key] = content

    def commit(self) -> None:
        """Make the writes, each where the last to its file came."""
        for key, content in self._pending.items():
            super().write(key, content)


def _walked(folder: str, prefix: str) -> Iterator[tuple[str, Listed]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from _walked(entry.path, f"{prefix}{entry.name}/")
            elif not (entry.name.endswith(".partial") or entry.name.startswith(".")):
                yield prefix + entry.name, Listed(entry.stat().st_size, entry.stat().st_mtime)


def _changed(info: dict[str, Any]) -> float:
    """Read an object's time of change. One that is not told counts as long ago."""
    time = info.get("LastModified") or info.get("mtime") or info.get("last_modified") or 0
    return time.timestamp() if isinstance(time, datetime) else float(time)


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


def _awaited[T](request: Coroutine[Any, Any, T]) -> T:
    """Wait for a request to the store, and turn any error of it into an OSError."""
    try:
        return sync(request)
    except OSError:
        raise
    except Exception as error:  # Each object store's client has errors of its own.
        raise ConnectionError(str(error).rstrip(".")) from error


async def _gathered(names: AsyncIterator[str]) -> list[str]:
    return [name async for name in names]
