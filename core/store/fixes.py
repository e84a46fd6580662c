"""An artist's fixes in the store.

fixes/<number>-<frame>-<hash>/zarr.json   the fix. It is written last
fixes/<number>-<frame>-<hash>/picture/    a region's coverage in 255ths, at the source's size

A fix goes by its frame and not by its shot, so it outlasts a new cut list. Each has keys of its own, so two artists
need no lock; and none is ever removed.
"""

import re
from datetime import UTC, datetime

import numpy as np
import zarr

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.fixes.kinds import Fix
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import writable

_KEY = re.compile(r"(?P<number>\d+)-(?P<frame>\d+)-[0-9a-f]+")


class Entry(Frozen):
    """A fix as the store keeps it."""

    number: int
    """Fixes count from 1 through the film, in the order in which they were made."""
    fix: Fix
    made: datetime
    undone: bool = False

    @property
    def key(self) -> str:
        """The name of its folder under `fixes/`."""
        return f"{self.number:06}-{self.fix.frame:07}-{fingerprint(self.made.isoformat(), self.fix.summary)}"


def shot_fixes(store: Store, shot: Shot) -> list[Entry]:
    """List the fixes on a shot's frames in the order in which they were made, the undone ones too."""
    return _read_entries(store, [key[0] for key in _keys(store) if int(key["frame"]) in shot.frames])


def read_fix(store: Store, key: str) -> Fix:
    return Entry.model_validate(store.keys.attributes(f"fixes/{key}")).fix


def read_picture(store: Store, key: str) -> np.ndarray:
    """Read a region's coverage in 255ths, at the source's size."""
    return np.asarray(zarr.open_array(store.keys.zarr_reader, path=f"fixes/{key}/picture", mode="r", zarr_format=3))


def add_fix(store: Store, shot: Shot, fix: Fix, picture: np.ndarray | None = None) -> Entry:
    """Store a fix, with its picture if it is a region. Raises InputError if the shot is locked."""
    _check_unlocked(store, shot)
    number = 1 + max((int(key["number"]) for key in _keys(store)), default=0)
    entry = Entry(number=number, fix=fix, made=datetime.now(UTC))
    with writable(store.location):
        store.keys.write_group("fixes")
        if picture is not None:
            files: dict[str, zarr.core.buffer.Buffer] = {}
            zarr.create_array(
                zarr.storage.MemoryStore(files), data=picture, chunks=picture.shape, dimension_names=("y", "x")
            )
            for name, content in files.items():
                store.keys.write(f"fixes/{entry.key}/picture/{name}", content.to_bytes())
        _write(store, entry)
    return entry


def set_undone(store: Store, number: int | None, *, undone: bool) -> tuple[Shot, Entry]:
    """Undo or redo a fix, and return it with its shot. With no number, take the latest that is in the other state."""
    entries = _read_entries(store, [key[0] for key in _keys(store) if number in (None, int(key["number"]))])
    if not entries and number is not None:
        raise InputError(f"There is no fix {number}; `stereoroto correct STORE list` lists them.")
    if not (entry := next((one for one in reversed(entries) if one.undone != undone), None)):
        state = "undone already" if undone else "not undone"
        raise InputError("There is no fix to undo." if number is None else f"Fix {number} is {state}.")
    if not (shot := next((one for one in store.root.shots if entry.fix.frame in one.frames), None)):
        raise InputError(f"Fix {entry.number} is on a frame that is no longer in any shot.")
    _check_unlocked(store, shot)
    with writable(store.location):
        _write(store, entry := entry.model_copy(update={"undone": undone}))
    return shot, entry


def _keys(store: Store) -> list[re.Match[str]]:
    return [key for name in store.keys.names("fixes") if (key := _KEY.fullmatch(name))]


def _read_entries(store: Store, keys: list[str]) -> list[Entry]:
    """Read these fixes, leaving out any whose writing was cut short."""
    return [Entry.model_validate(found) for key in keys if (found := store.keys.attributes(f"fixes/{key}"))]


def _write(store: Store, entry: Entry) -> None:
    store.keys.write_group(f"fixes/{entry.key}", entry.model_dump(mode="json"))


def _check_unlocked(store: Store, shot: Shot) -> None:
    if store.record(shot).locked:
        raise InputError(f"The shot {shot.name} is locked as approved; unlock it with `stereoroto shots` first.")
