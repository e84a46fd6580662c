"""Finding the shot that a fix is for, and bringing it up to date."""

from collections.abc import Sequence
from contextlib import suppress

from prefect_dask import DaskTaskRunner

from stereoroto.core.base.errors import InputError
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.flows.film import ShotsFailedError, shots_flow


def shot_for(store: Store, name: str | None, frame: int | None) -> StoredShot:
    """Find the one shot that has a name or a frame. A film of one shot needs neither."""
    if not store.root.shots:
        raise InputError(f"No shot in {store.location} has a result yet.")
    shots = store.select(None if frame is None else str(frame), name)
    if len(shots) > 1:
        raise InputError("A fix is for one shot; say which with --shot, or in a film with --frame.")
    return shots[0]


def recompute(store: Store, shots: Sequence[StoredShot], runner: DaskTaskRunner) -> None:
    """Bring some shots up to date. A failure is in the shot's record."""
    with suppress(ShotsFailedError):
        shots_flow.with_options(task_runner=runner)(store.location, [shot.name for shot in shots])
