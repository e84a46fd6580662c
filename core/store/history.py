"""A shot's results over time: approving one, sending it back, and going back to an earlier one.

These write records, so the caller holds the store's lock.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from stereoroto.core.base.errors import InputError
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.records import Record
from stereoroto.core.store.verdicts import Verdicts, checked_note


def lock_shots(store: Store, shots: Sequence[StoredShot]) -> None:
    """Mark the shots' results as approved, so that no run replaces them. If one has no result, none is locked."""
    if lacking := [shot.name for shot in shots if store.record(shot).current is None]:
        raise InputError(f"The shot {lacking[0]} has no result to lock, so nothing was locked.")
    for shot in shots:
        store.amend(shot, locked=True, failure=None)
        Verdicts(store, shot).set_note(None)


def send_back(
    store: Store, shots: Sequence[StoredShot], typed: str, hold: Callable[[], AbstractContextManager[None]]
) -> None:
    """Give shots a note of what is wrong. `hold` takes the store's lock, which is needed only if one is approved."""
    note = checked_note(typed)
    if approved := [shot for shot in shots if store.record(shot).locked]:
        with hold():
            unlock_shots(store, approved)
    for shot in shots:
        Verdicts(store, shot).set_note(note)


def unlock_shots(store: Store, shots: Sequence[StoredShot]) -> None:
    for shot in shots:
        store.amend(shot, locked=False)


def roll_back(store: Store, shots: Sequence[StoredShot]) -> None:
    """Make each shot's previous result the current one. If one has no earlier result, none is rolled back.

    The shots are locked too, or the next run would switch them forward again.
    """
    records = {shot: _rolled_back(shot, store.record(shot)) for shot in shots}
    for shot, record in records.items():
        store.write_record(shot, record)


def _rolled_back(shot: StoredShot, record: Record) -> Record:
    current = record.current
    older = [one for one in record.earlier if current and one.finished < current.finished]
    if not current or not older:
        raise InputError(f"The shot {shot.name} has no earlier result, so nothing was rolled back.")
    others = [one for one in (current, *record.earlier) if one is not older[0]]
    earlier = tuple(sorted(others, key=lambda one: one.finished, reverse=True))
    return Record(current=older[0], earlier=earlier, locked=True)
