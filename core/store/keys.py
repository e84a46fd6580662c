"""A store's files by key, on a local disk or at any fsspec URL."""

import json
from collections.abc import AsyncIterator
from typing import Any

from zarr.abc.store import Store
from zarr.core.buffer import cpu, default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import FsspecStore, LocalStore


class Keys:
    """Each write is atomic: a reader sees the old content or the new."""

    def __init__(self, location: str) -> None:
        # fsspec's own local files are not written atomically, and a cached listing would miss other workers' output.
        self.zarr: Store = (
            FsspecStore.from_url(location, {"use_listings_cache": False}) if "://" in location else LocalStore(location)
        )
        # Opening a LocalStore makes its folder, so one that is only read must say so.
        self.zarr_reader = self.zarr.with_read_only(True)

    def read(self, key: str) -> bytes | None:
        try:
            content = sync(self.zarr_reader.get(key, default_buffer_prototype()))
        except FileNotFoundError:
            return None
        return None if content is None else content.to_bytes()

    def write(self, key: str, content: bytes) -> None:
        sync(self.zarr.set(key, cpu.Buffer.from_bytes(content)))

    def names(self, folder: str) -> list[str]:
        return sorted(sync(_gathered(self.zarr_reader.list_dir(folder))))

    def remove(self, folder: str) -> None:
        sync(self.zarr.delete_dir(folder))

    def attributes(self, group: str) -> dict[str, Any] | None:
        """None if there is no such group."""
        content = self.read(_metadata(group))
        return None if content is None else json.loads(content).get("attributes", {})

    def write_group(self, group: str, attributes: dict[str, Any] | None = None) -> None:
        metadata = {"zarr_format": 3, "node_type": "group", "attributes": attributes or {}}
        self.write(_metadata(group), json.dumps(metadata, allow_nan=False).encode())


def _metadata(group: str) -> str:
    return f"{group}/zarr.json".lstrip("/")


async def _gathered(names: AsyncIterator[str]) -> list[str]:
    return [name async for name in names]
