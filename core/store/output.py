"""What one stage made of one shot, under the fingerprint of what made it.

<path>/<volume>/           an array over the whole shot: a chunk for each frame, a shard for each batch
<path>/<batch>/<column>/   the batch's table
<path>/<batch>/zarr.json   the batch's done marker, which lists its files and is written last
"""

import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, ZstdCodec
from zarr.core.buffer import Buffer
from zarr.storage import MemoryStore

from stereoroto.core.base.disparity import Disparity
from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.base.rig import Rig
from stereoroto.core.store.keys import Keys, Listed

Table = dict[str, np.ndarray]


@dataclass(frozen=True)
class Output:
    keys: Keys
    path: str
    batches: Sequence[range]
    """The shot's batches, in the indices of its basis. All but the last have the same length."""

    @property
    def frames(self) -> range:
        return range(self.batches[0].start, self.batches[-1].stop)

    def marker(self, batch: range) -> dict[str, Any] | None:
        """Read a batch's notes, with the CPU `seconds` that it took, or return None if it is not done."""
        with suppress(ValueError):
            return self.keys.attributes(self._group(batch))
        return None

    def notes(self, batch: range) -> dict[str, Any]:
        """Read the notes of a batch that must be done. Raises DamagedStoreError if it is not."""
        if (notes := self.marker(batch)) is None:
            raise self.lost(batch)
        return notes

    def done(self, batch: range) -> bool:
        """Tell whether a batch has its marker, and every file that the marker lists is as it was written."""
        return self._is_whole(batch, self.keys.listing(self.path))

    def lost(self, batch: range) -> DamagedStoreError:
        return DamagedStoreError(
            f"The store has lost some of {self._group(batch)}; run the film again to make it anew."
        )

    def missing(self) -> list[range]:
        """List the batches that are not done."""
        listing = self.keys.listing(self.path)
        return [batch for batch in self.batches if not self._is_whole(batch, listing)]

    def batch_of(self, frame: int) -> range:
        return self.batches[(frame - self.batches[0].start) // len(self.batches[0])]

    def volume(self, name: str) -> zarr.Array:
        """Open an array over the whole shot. Its first axis counts from the start of the shot."""
        return zarr.open_array(self.keys.zarr_reader, path=f"{self.path}/{name}", mode="r", zarr_format=3)

    def table(self, batch: range) -> Table:
        return {name: self.column(batch, name) for name in self.notes(batch)["columns"]}

    def column(self, batch: range, name: str) -> np.ndarray:
        return np.asarray(self.volume(f"{batch.start:07}/{name}")[...])

    @contextmanager
    def writing(self, batch: range) -> Iterator[PendingBatch]:
        """Collect a batch's output in memory, then write it and mark it done if the block ends without an error.

        Nothing reaches the store until the batch is whole, so a task that runs twice writes the same files twice.
        """
        pending, started = PendingBatch(self, batch), time.process_time()
        yield pending
        if batch == self.batches[0]:
            for group in (self.path.rpartition("/")[0], self.path):
                self.keys.write_group(group)
        files = {}
        for key in pending.files.keys() - {"zarr.json", _marker_key(batch)}:
            self.keys.write(f"{self.path}/{key}", content := pending.files[key].to_bytes())
            files[key] = len(content), zlib.crc32(content)
        notes = {"seconds": time.process_time() - started, "files": files, **pending.notes}
        self.keys.write_group(self._group(batch), notes)

    def _is_whole(self, batch: range, listing: Mapping[str, Listed]) -> bool:
        """Compare a batch's files with its marker. Only one that is newer than the marker need be read."""
        if _marker_key(batch) not in listing or (notes := self.marker(batch)) is None:
            return False
        marked = listing[_marker_key(batch)].changed
        return all(
            key in listing
            and listing[key].size == size
            and (listing[key].changed <= marked or zlib.crc32(self.keys.read(f"{self.path}/{key}") or b"") == checksum)
            for key, (size, checksum) in notes.get("files", {}).items()
        )

    def _group(self, batch: range) -> str:
        return f"{self.path}/{batch.start:07}"


def _marker_key(batch: range) -> str:
    return f"{batch.start:07}/zarr.json"


class PendingBatch:
    """One batch's output, compressed in memory."""

    def __init__(self, output: Output, batch: range) -> None:
        self.files: dict[str, Buffer] = {}
        self.notes: dict[str, Any] = {"columns": []}
        self._output, self._batch, self._store = output, batch, MemoryStore(self.files)
        self._volumes: dict[str, zarr.Array] = {}

    def put(self, name: str, frame: int, values: np.ndarray, dimensions: Sequence[str] = ("y", "x")) -> None:
        """Set one frame of a volume, making the volume if this is its first."""
        if name not in self._volumes:
            self._volumes[name] = zarr.create_array(
                self._store,
                name=name,
                shape=(len(self._output.frames), *values.shape),
                dtype=values.dtype,
                chunks=(1, *values.shape),
                shards=(len(self._output.batches[0]), *values.shape),
                dimension_names=("frame", *dimensions),
                # Disparity's high bytes are smooth and its low bytes noisy, so they compress better apart.
                compressors=BloscCodec(cname="zstd", clevel=3)
                if values.dtype == np.int16
                else ZstdCodec(level=1, checksum=True),
            )
        self._volumes[name][frame - self._output.frames.start] = values

    def tabulate(self, table: Mapping[str, np.ndarray]) -> None:
        """Add columns to the batch's table. They need not all have the same length."""
        rows = len(next(iter(table.values())))
        for name, column in table.items():
            axes = ["row" if len(column) == rows else f"{name}_row", *(f"{name}_{k}" for k in range(1, column.ndim))]
            chunks = tuple(max(size, 1) for size in column.shape)
            path = f"{self._batch.start:07}/{name}"
            zarr.create_array(self._store, name=path, data=column, chunks=chunks, dimension_names=axes)
            self.notes["columns"].append(name)


def overlapping(output: Output, frames: range) -> list[range]:
    """List the output's batches that have any of these frames."""
    return [batch for batch in output.batches if batch.start < frames.stop and frames.start < batch.stop]


def concatenated(tables: Iterable[Table]) -> Table:
    """Concatenate tables that have the same columns."""
    parts = list(tables)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def read_stereo(output: Output, frames: range) -> dict[int, tuple[Rig, Disparity]]:
    """Read the rig and the disparity of those of the frames that have depth."""
    stereo: dict[int, tuple[Rig, Disparity]] = {}
    for batch in overlapping(output, frames):
        if notes := output.notes(batch).get("rig"):
            rig, start, stop = Rig.model_validate(notes), max(batch.start, frames.start), min(batch.stop, frames.stop)
            rows = slice(start - output.frames.start, stop - output.frames.start)
            steps, matches = (np.asarray(output.volume(name)[rows]) for name in ("disparity", "match"))
            stereo |= {start + k: (rig, Disparity(steps[k], matches[k])) for k in range(stop - start)}
    return stereo
