"""A shot's results over time: approving one, going back to one, and clearing out the rest.

Each of these writes records, so its caller holds the store's lock.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stereoroto.core.errors import InputError
from stereoroto.core.media.shots import Shot
from stereoroto.core.store.changes import changes_output
from stereoroto.core.store.fixes import shot_recipe
from stereoroto.core.store.keys import metadata_key
from stereoroto.core.store.layout import Record, Store, shot_path
from stereoroto.core.store.recipe import STAGES


def lock_shots(store: Store, shots: Sequence[Shot]) -> None:
    """No run replaces a locked shot's result."""
    if lacking := [shot.name for shot in shots if store.record(shot).current is None]:
        raise InputError(f"The shot {lacking[0]} has no result to lock, so nothing was locked.")
    for shot in shots:
        store.amend(shot, locked=True, failure=None)


def unlock_shots(store: Store, shots: Sequence[Shot]) -> None:
    for shot in shots:
        store.amend(shot, locked=False)


def roll_back(store: Store, shots: Sequence[Shot]) -> None:
    """One step. The shots are locked too, or the next run would switch them forward again."""
    records = {shot: _rolled_back(shot, store.record(shot)) for shot in shots}
    for shot, record in records.items():
        store.write_record(shot, record)


def _rolled_back(shot: Shot, record: Record) -> Record:
    current = record.current
    older = [one for one in record.earlier if current and one.finished < current.finished]
    if not current or not older:
        raise InputError(f"The shot {shot.name} has no earlier result, so nothing was rolled back.")
    others = [one for one in (current, *record.earlier) if one is not older[0]]
    earlier = tuple(sorted(others, key=lambda one: one.finished, reverse=True))
    return Record(current=older[0], earlier=earlier, locked=True)


@dataclass(frozen=True)
class Cleared:
    outputs: int
    size: int
    """Bytes."""


def clean(store: Store, *, keep: int = 0, dry_run: bool = False) -> Cleared:
    """Remove stage outputs that no shot needs, with `keep` earlier results left to roll back to.

    Unfinished work that the next run would resume stays, and so does a locked shot that has left the shot table.
    """
    sizes = []
    for path in _unneeded(store, keep, forget=not dry_run):
        sizes.append(store.keys.size(path))
        if not dry_run:
            # Markers first: if this is cut short, what is left must not pass for done.
            for batch in filter(str.isdigit, store.keys.names(path)):
                store.keys.remove_file(metadata_key(f"{path}/{batch}"))
            store.keys.remove(path)
    return Cleared(len(sizes), sum(sizes))


def _unneeded(store: Store, keep: int, *, forget: bool) -> Iterator[str]:
    """With `forget`, a record lets go of a result before any of its paths is given."""
    listed = {shot_path(shot): shot for shot in store.root.shots}
    for folder in _groups(store, "shots"):
        start, stop = map(int, folder.removeprefix("shots/").split("-"))
        shot = listed.get(folder) or Shot(name="", start=start, stop=stop)
        record = store.record(shot)
        wanted = folder in listed or record.locked
        left = record.model_copy(update={"earlier": record.earlier[:keep]}) if wanted else Record()
        if forget and left != record:
            store.write_record(shot, left)
        prints = [result.fingerprints for result in (left.current, *left.earlier) if result]
        if folder in listed:
            prints.append(shot_recipe(store, shot, store.root.recipe).fingerprints(shot))
        needed = {f"{folder}/{stage}/{name}" for one in prints for stage, name in one.items()}
        for stage in STAGES:
            yield from (path for path in _groups(store, f"{folder}/{stage}") if path not in needed)
    yield from (path for path in _groups(store, "changes") if path != changes_output(store).path)


def _groups(store: Store, folder: str) -> list[str]:
    """Ours are named by frames or fingerprints. Anything else in the folder is left alone."""
    return [f"{folder}/{name}" for name in store.keys.names(folder) if not name.strip("0123456789abcdef-")]
