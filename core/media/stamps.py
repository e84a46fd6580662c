"""Telling that a file has changed without reading it: by its size and its times of change."""

from functools import cache
from pathlib import Path

import mmh3
import numpy as np

from stereoroto.core.media.film import Film
from stereoroto.core.media.locations import file_system

_REMOTE_FACTS = "size", "ETag", "etag", "LastModified", "last_modified", "updated", "mtime", "created"


def stamp(location: str) -> int:
    """Hash a file's size and times to 64 bits, or give 0 if it is not there.

    On a disk, that includes the time of its last change of status, which no copy or `touch` can put back.
    """
    try:
        if "://" in location:
            system, path = file_system(location)
            system.invalidate_cache(path)
            info = system.info(path)
            facts = [info.get(name) for name in _REMOTE_FACTS]
        else:
            status = Path(location).stat()
            facts = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    except FileNotFoundError:
        return 0
    return hash64(repr(facts).encode())


def frame_stamps(film: Film, frames: range) -> np.ndarray:
    """Stamp the files of each of some frames, as uint64."""
    once, stamps = cache(stamp), []
    for index in frames:
        reel = film.reel_of(index)
        stamps.append(hash64(repr([once(one.file_of(index - reel.start)) for one in reel.sources]).encode()))
    return np.array(stamps, np.uint64)


def hash64(content: bytes | memoryview) -> int:
    return mmh3.mmh3_x64_128_utupledigest(content)[0]
