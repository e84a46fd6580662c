"""How much a shot's new result differs from the one before, so that a supervisor knows where to look first."""

from contextlib import suppress

import numpy as np
import scipy

from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.store.records import Change, Result

_SAMPLES = 24
"""The most frames compared."""


def with_change(store: Store, new: ShotResult) -> Result:
    """Add to a new result how far it differs from the shot's current one, if the shot has one."""
    # If someone has deleted the current result, there is nothing to compare, and no reason to fail.
    with suppress(FileNotFoundError, DamagedStoreError):
        before = store.record(new.whole).current
        if before and before.fingerprints == new.result.fingerprints:
            return new.result.model_copy(update={"change": before.change})
        if before and (old := ShotResult(store, new.whole, before)).is_in_place:
            is_renamed = (
                before.fingerprints["pose"] == new.result.fingerprints["pose"] and old.relabelling == new.relabelling
            )
            return new.result.model_copy(
                update={"change": Change(mattes=0, poses=0) if is_renamed else compare(old, new)}
            )
    return new.result


def compare(old: ShotResult, new: ShotResult) -> Change:
    """Measure how far the mattes and the poses differ between two results, on some frames of the left eye.

    People are paired by overlap, so that new ids for the same mattes are no change.
    """
    frames = old.frames[:: -(-len(old.frames) // _SAMPLES)]
    overlap = np.zeros([one.table["person"].max(initial=0) + 1 for one in (old, new)], np.int64)
    for frame in frames:
        pairs = np.ravel_multi_index((old.labels(frame).ravel(), new.labels(frame).ravel()), overlap.shape)
        overlap += np.bincount(pairs, minlength=overlap.size).reshape(overlap.shape)
    rows, columns = scipy.optimize.linear_sum_assignment(overlap[1:, 1:], maximize=True)
    became = {int(was): int(now) for was, now in zip(rows + 1, columns + 1, strict=True) if overlap[was, now]}
    anyone, kept = overlap.sum() - overlap[0, 0], sum(overlap[pair] for pair in became.items())

    moves = []
    for frame in frames:
        people = {person.id: person for person in new.people(frame)}
        for was in old.people(frame):
            if now := people.get(became.get(was.id, 0)):
                distances = np.linalg.norm(now.keypoints[:, :2] - was.keypoints[:, :2], axis=1)
                moves.append(min(distances.mean() / max(now.box.width, now.box.height, 1), 1))
    return Change(mattes=1 - kept / anyone if anyone else 0, poses=np.mean(moves).item() if moves else 0)
