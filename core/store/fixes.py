"""An artist's fixes in the store.

fixes/<number>-<first>-<last>-<scan>-<hash>/zarr.json   the fix. It is written last
fixes/<number>-<first>-<last>-<scan>-<hash>/picture/    a region's coverage in 255ths, at the source's size
fixes/numbers/<number>                                  taken by whoever creates it

A fix goes by the frames of the scan that it was made on, and belongs to whichever shots now show them. Each has keys of
its own, so two artists need no lock; and none is ever removed. One of format 1 is named <number>-<frame>-<hash>.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import count

import numpy as np
import zarr

from stereoroto.core.base.errors import DamagedStoreError, InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.fixes.kinds import Fix, Name
from stereoroto.core.fixes.moving import frames_of, moved
from stereoroto.core.store.catalogue import FORMAT, StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import StoreBusyError, writable
from stereoroto.core.store.reading import ShotResult

_KEY = re.compile(r"(?P<number>\d+)-(?P<first>\d+)(-(?P<last>\d+)-(?P<scan>[0-9a-f]+))?-[0-9a-f]+")


class Entry(Frozen):
    """A fix as the store keeps it."""

    number: int
    """Fixes count from 1 through the store, in the order in which they were made."""
    fix: Fix
    made: datetime
    undone: bool = False
    scan: str | None = None
    """In which its frames count. One of format 1 has none."""

    @property
    def key(self) -> str:
        """The name of its folder under `fixes/`."""
        frames = frames_of(self.fix)
        place = f"{min(frames):07}-{max(frames):07}-{self.scan}" if self.scan else f"{self.fix.frame:07}"
        return f"{self.number:06}-{place}-{fingerprint(self.made.isoformat(), self.fix.summary)}"


@dataclass(frozen=True)
class Fixes:
    """A store's fixes. They are listed once, and each is read when a shot first wants it."""

    store: Store

    def of(self, shot: StoredShot) -> list[Entry]:
        """List the fixes on a shot's pictures in the order in which they were made, the undone ones too."""
        near = {
            key for match in shot.matches for key, frames in self._by_scan.get(match.scan, ()) if match.count(frames)
        }
        return [entry for entry in self.read(sorted(near)) if self.lands_on(entry, shot)]

    def unplaced(self) -> list[Entry]:
        """List the fixes that count, but whose pictures are in no shot."""
        placed = {entry.key for shot in self.store.root.shots for entry in self.of(shot)}
        return [entry for entry in self.read([key[0] for key in self.keys if key[0] not in placed]) if not entry.undone]

    def lands_on(self, entry: Entry, shot: StoredShot) -> bool:
        scan = scan_of(self.store, entry)
        return moved(entry.fix, lambda frame: next(places(shot, scan, frame), (None,))[0]) is not None

    @property
    def scans(self) -> set[str]:
        """Those on which fixes were made."""
        return set(self._by_scan)

    @cached_property
    def keys(self) -> list[re.Match[str]]:
        return [key for name in self.store.keys.names("fixes") if (key := _KEY.fullmatch(name))]

    @cached_property
    def _by_scan(self) -> dict[str, list[tuple[str, range]]]:
        found = dict[str, list[tuple[str, range]]]()
        for key in self.keys:
            if key["scan"]:
                found.setdefault(key["scan"], []).append((key[0], range(int(key["first"]), int(key["last"]) + 1)))
            for entry in () if key["scan"] else self.read([key[0]]):
                frames = frames_of(entry.fix)
                found.setdefault(scan_of(self.store, entry), []).append((key[0], range(min(frames), max(frames) + 1)))
        return found

    @cached_property
    def _entries(self) -> dict[str, Entry | None]:
        return {}

    def read(self, keys: Sequence[str]) -> list[Entry]:
        """Read some fixes, leaving out any whose writing was cut short."""
        self._entries.update({key: _read_entry(self.store, key) for key in keys if key not in self._entries})
        return [entry for key in keys if (entry := self._entries[key])]


def places(shot: StoredShot, scan: str, frame: int) -> Iterator[tuple[int, bool]]:
    """Yield where a shot shows a frame of a scan, and whether as the same bits."""
    there = range(frame, frame + 1)
    return ((frame - one.shift, one.is_exact) for one in shot.matches if one.scan == scan and one.count(there))


def scan_of(store: Store, entry: Entry) -> str:
    return entry.scan or (store.root.former.scan if store.root.former else "")


def read_entry(store: Store, key: str) -> Entry:
    if (entry := _read_entry(store, key)) is None:
        raise DamagedStoreError(f"The store has lost fixes/{key}.")
    return entry


def read_picture(store: Store, key: str) -> np.ndarray:
    """Read a region's coverage in 255ths, at the size of the source that it was made on."""
    picture = zarr.open_array(store.keys.zarr_reader, path=f"fixes/{key}/picture", mode="r", zarr_format=3)
    if read_entry(store, key).scan and not picture.nchunks_initialized:
        raise DamagedStoreError(f"The store has lost the picture of fixes/{key}; undo that fix.")
    return np.asarray(picture)


def add_fix(store: Store, shot: StoredShot, fix: Fix, picture: np.ndarray | None = None) -> Entry:
    """Store a fix, with its picture if it is a region. Raises InputError if the shot is locked."""
    _check_unlocked(store, shot)
    _migrate(store)
    with writable(store.location):
        store.keys.write_group("fixes")
        numbers = count(1 + max((int(key["number"]) for key in Fixes(store).keys), default=0))
        number = next(number for number in numbers if store.keys.create(f"fixes/numbers/{number:06}"))
        entry = Entry(number=number, fix=fix, made=datetime.now(UTC), scan=shot.scan)
        if picture is not None:
            files: dict[str, zarr.core.buffer.Buffer] = {}
            zarr.create_array(
                zarr.storage.MemoryStore(files),
                data=picture,
                chunks=picture.shape,
                dimension_names=("y", "x"),
                config={"write_empty_chunks": True},
            )
            for name, content in files.items():
                store.keys.write(f"fixes/{entry.key}/picture/{name}", content.to_bytes())
        _write(store, entry)
    return entry


def set_undone(store: Store, number: int | None, *, undone: bool) -> tuple[list[StoredShot], Entry]:
    """Undo or redo a fix, and return it with its shots. With no number, take the latest that is in the other state."""
    fixes = Fixes(store)
    keys = [key[0] for key in fixes.keys if number in (None, int(key["number"]))]
    entries = [entry for key in keys if (entry := _read_entry(store, key))]
    if not entries and number is not None:
        raise InputError(f"There is no fix {number}; `stereoroto correct STORE list` lists them.")
    if not (entry := next((one for one in reversed(entries) if one.undone != undone), None)):
        state = "undone already" if undone else "not undone"
        raise InputError("There is no fix to undo." if number is None else f"Fix {number} is {state}.")
    shots = [shot for shot in store.root.shots if fixes.lands_on(entry, shot)]
    for shot in shots:
        _check_unlocked(store, shot)
    _migrate(store)
    with writable(store.location):
        _write(store, entry := entry.model_copy(update={"undone": undone}))
    return shots, entry


def _migrate(store: Store) -> None:
    """Bring a store to the present format before a fix is written. A run that holds it has done so already."""
    if store.root.format != FORMAT:
        with suppress(StoreBusyError), Store.held(store.location) as held:
            held.save()


def _read_entry(store: Store, key: str) -> Entry | None:
    try:
        return Entry.model_validate(found) if (found := store.keys.attributes(f"fixes/{key}")) else None
    except ValueError as error:
        raise InputError(f"fixes/{key} in the store {store.location} is damaged; restore it, or remove it.") from error


def _write(store: Store, entry: Entry) -> None:
    store.keys.write_group(f"fixes/{entry.key}", entry.model_dump(mode="json"))


def _check_unlocked(store: Store, shot: StoredShot) -> None:
    if store.record(shot).locked:
        raise InputError(f"The shot {shot.name} is locked as approved; unlock it with `stereoroto shots` first.")


def waiting_fixes(shot: ShotResult, known: Fixes | None = None) -> list[Entry]:
    """List the fixes that have been made, undone or redone in a shot, and that its result does not know of yet."""
    recipe, fixes = shot.result.recipe, (known or Fixes(shot.store)).of(shot.whole)
    if not recipe:  # A result of format 1 does not list its fixes.
        return [one for one in fixes if not one.undone and one.made >= shot.result.finished]
    applied = {key for kind in ("fixes", "relabels", "names") for key in recipe.get(kind, ())}
    return [one for one in fixes if one.undone == (one.key in applied)]


def pending_names(shot: ShotResult, known: Fixes | None = None) -> list[str]:
    """List the names that have been given in a shot, and that its result does not know of yet."""
    waiting = (entry.fix for entry in waiting_fixes(shot, known) if not entry.undone)
    return [name for fix in waiting if (name := fix.name if isinstance(fix, Name) else getattr(fix, "prop", None))]
