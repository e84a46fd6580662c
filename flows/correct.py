"""Bringing a shot up to date after a fix."""

from collections.abc import Sequence
from contextlib import suppress

from prefect_dask import DaskTaskRunner

from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.flows.film import ShotsFailedError, shots_flow


def recompute(store: Store, shots: Sequence[StoredShot], runner: DaskTaskRunner) -> None:
    """Bring some shots up to date. A failure is in the shot's record. The caller holds the store's lock."""
    with suppress(ShotsFailedError):
        shots_flow.with_options(task_runner=runner)(store.location, [shot.name for shot in shots])
