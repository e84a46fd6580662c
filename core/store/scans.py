"""The scans of a store's plates, by which their frames are known again.

scans/<scan>/zarr.json   the plate as it was then
scans/data/<key>         some of its frames as `scanning.FRAME`, or the measurements from which its shots are found

A chunk's key comes from its files' stamps, so a chunk that is there need not be read from the footage again.
"""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.media.film import Film
from stereoroto.core.media.scanning import FRAME, VERSION
from stereoroto.core.media.stamps import frame_stamps, hash64
from stereoroto.core.store.catalogue import Plate
from stereoroto.core.store.keys import Keys

DATA = "scans/data"
_CHUNK = 240


def chunk_frames(film: Film) -> list[range]:
    return [range(start, min(start + _CHUNK, film.frame_count)) for start in range(0, film.frame_count, _CHUNK)]


def chunk_keys(name: str, film: Film) -> Iterator[str]:
    """Name the chunks of a plate's files as they are now. Where those lie has no say."""
    files = [posixpath.basename(source.file_of(0)) for reel in film.reels for source in reel.sources]
    for frames in chunk_frames(film):
        yield fingerprint(VERSION, name, files, film.reading, frames.start, frame_stamps(film, frames).tolist())


def scan_name(name: str, film: Film, frames: np.ndarray) -> str:
    """Name a plate's pictures. Two plates never share a scan, so that a fix on one is not a fix on the other."""
    return fingerprint(name, pictures_hash(film, frames))


def pictures_hash(film: Film, frames: np.ndarray) -> str:
    """Hash all that the stages are shown of some scanned frames."""
    return fingerprint(film.active, hash64(frames["hash"].tobytes()))


def read_frames(keys: Keys, plate: Plate, frames: range | None = None) -> np.ndarray:
    """Read some of a plate's scanned frames, or all. Raises DamagedStoreError if they are lost."""
    frames, parts = range(plate.film.frame_count) if frames is None else frames, []
    first, spans = frames.start // _CHUNK, chunk_frames(plate.film)
    for place in range(first, frames[-1] // _CHUNK + 1):
        content = keys.read(f"{DATA}/{plate.chunks[place]}") if plate.chunks else None
        if content is None or len(content) != len(spans[place]) * FRAME.itemsize:
            raise DamagedStoreError(f"The store has lost the scan of {plate.film.name}; run the film again.")
        parts.append(content)
    return np.frombuffer(b"".join(parts), FRAME)[frames.start - first * _CHUNK :][: len(frames)]


def read_plate(keys: Keys, scan: str) -> Plate:
    """Read a plate as it was in one scan. Raises DamagedStoreError if that is lost."""
    try:
        return Plate.model_validate(keys.attributes(f"scans/{scan}"))
    except ValueError as error:
        raise DamagedStoreError(f"The store has lost scans/{scan}.") from error


def read_plates(keys: Keys, scans: Iterable[str]) -> Iterator[Plate]:
    """Read the plates of those of some scans that are still there."""
    for scan in sorted(scans):
        with suppress(DamagedStoreError):
            yield read_plate(keys, scan)


def write_plate(keys: Keys, plate: Plate) -> None:
    keys.write_group("scans")
    keys.write_group(f"scans/{plate.scan}", plate.model_dump(mode="json"))
