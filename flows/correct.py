"""Finding the shot that a fix is for, and bringing it up to date."""

from prefect_dask import DaskTaskRunner

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.selection import select_shots
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.pipeline.status import ShotStatus
from stereoroto.core.store.layout import Store
from stereoroto.flows.film import ShotsFailedError, shots_flow


def shot_for(store: Store, name: str | None, frame: int | None) -> Shot:
    """Find the one shot that has a name or a frame. A film of one shot needs neither."""
    if not store.root.shots:
        raise InputError(f"No shot in {store.location} has a result yet.")
    shots = select_shots(store.film, list(store.root.shots), None if frame is None else str(frame), name)
    if len(shots) > 1:
        raise InputError("A fix is for one shot; say which with --shot or --frame.")
    return shots[0]


def recompute(store: Store, shot: Shot, runner: DaskTaskRunner) -> ShotStatus:
    """Bring one shot up to date, and return its status even if it failed."""
    try:
        return shots_flow.with_options(task_runner=runner)(store.location, [shot.name]).shots[0]
    except ShotsFailedError as error:
        return error.summary.shots[0]
