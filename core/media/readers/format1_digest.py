"""The hash by which store format 1 knew a source. It samples a large one, so it serves only to migrate a store."""

import hashlib
from array import array

import numpy as np

from stereoroto.core.media.locations import file_system
from stereoroto.core.media.readers.movie import Movie
from stereoroto.core.media.readers.movie_decoding import opened
from stereoroto.core.media.readers.movie_index import listed_timestamps
from stereoroto.core.media.readers.sequence import ImageSequence

_BUDGET, _HEADER = 2**30, 2048
_SAMPLES, _SAMPLE = 4096, 16_384


def format1_digest(source: Movie | ImageSequence) -> str:
    system, _ = file_system(source.location)
    if isinstance(source, ImageSequence):
        paths = [file_system(source.file_of(frame))[1] for frame in range(source.frame_count)]
        sizes = [system.size(path) for path in paths]
        digest, share = hashlib.sha256(repr(sizes).encode()), max(_BUDGET // len(paths), _HEADER)
        is_whole = sum(sizes) <= _BUDGET
        for path, size in zip(paths, sizes, strict=True):
            for start, length in [(0, size)] if is_whole else [(0, _HEADER), (max(size - share, 0) // 2, share)]:
                digest.update(system.cat_file(path, start, min(start + length, size)) if size else b"")
        return digest.hexdigest()
    with opened(source.location) as (container, stream):
        if len(listed_timestamps(container, stream)):
            path = file_system(source.location)[1]
            digest = hashlib.sha256(array("q", (entry.size for entry in stream.index_entries)))
            for start in np.linspace(0, system.size(path) - _SAMPLE, _SAMPLES).clip(0).astype(np.int64).tolist():
                digest.update(system.cat_file(path, start, start + _SAMPLE))
        else:
            digest = hashlib.sha256()
            for packet in container.demux(stream):
                digest.update(packet if packet.size else b"")
    return digest.hexdigest()
