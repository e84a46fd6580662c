"""What an edit did to a store, and what it has left without a place, in lines for the user."""

from collections.abc import Iterator

from stereoroto.core.store.catalogue import Root, StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.layout import Store


def edit_notes(before: Root, store: Store) -> Iterator[str]:
    """Tell what has become of each shot since an earlier root."""
    if not before.shots:
        return
    old, living = {shot.id: shot for shot in before.shots}, {shot.id for shot in store.root.shots}
    returned = {shot.id for shot in before.retired}
    for shot in store.root.shots:
        if shot.id not in old:
            what = "has come back" if shot.id in returned else "is split off another" if shot.is_split else "is new"
            yield f"{shot.name} {what}."
        elif changes := list(_changes(old[shot.id], shot)):
            yield f"{shot.name} {' and '.join(changes)}."
    yield from (f"{shot.name} is no longer in the edit." for shot in before.shots if shot.id not in living)


def _changes(was: StoredShot, shot: StoredShot) -> Iterator[str]:
    if was.name != shot.name:
        yield f"was {was.name}"
    match = shot.match_with(was.scan, was.frames)
    if not (match and match.is_exact):
        yield "has changed pictures"
    elif match.count(was.frames) < len(shot.frames):
        yield "is longer"
    elif len(shot.frames) < len(was.frames):
        yield "is split" if shot.is_split and not was.is_split else "is trimmed"
    elif match.shift:
        yield "has moved"


def unapplied(store: Store) -> Iterator[str]:
    """List the approvals and the fixes whose pictures are in no shot."""
    for shot in store.root.retired:
        if store.record(shot).locked:
            yield f"The approval of {shot.name} is not applied, as no shot is that one now. Its result is kept."
    for entry in Fixes(store).unplaced():
        yield f"Fix {entry.number} is not applied, as its pictures are in no shot: {entry.fix.summary}."
