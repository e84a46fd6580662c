"""Where caches go, also for a user who has no home to write in, as on a render node."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Find the folder for whatever can be made again, making it if need be."""
    usual = user_cache_path("stereoroto")
    return usual if _is_writable(usual) else _scratch_folder()


def move_caches_if_homeless() -> None:
    """Have the libraries that would write in the user's home use our cache folder, if that is elsewhere."""
    if (folder := cache_folder()) != (usual := user_cache_path("stereoroto")):
        names = {"NUMBA_CACHE_DIR": "numba", "MPLCONFIGDIR": "matplotlib", "PREFECT_HOME": "prefect"}
        if not os.access(usual.with_name("huggingface"), os.R_OK):  # Models that are there can still be read.
            names["HF_HOME"] = "huggingface"
        for variable, name in names.items():
            os.environ.setdefault(variable, str(folder / name))


@cache
def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        if folder.is_absolute():  # It is not, for a user with no home at all.
            folder.mkdir(parents=True, exist_ok=True)
            return os.access(folder, os.W_OK)
    return False


@cache
def _scratch_folder() -> Path:
    """Make this user's own temporary folder. Caches hold code, so one that someone else could fill is not used."""
    folder = Path(tempfile.gettempdir(), f"stereoroto-cache-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
    return folder if is_private else Path(tempfile.mkdtemp(prefix="stereoroto-cache-"))
