"""The Python API. `stereoroto` exports these names."""

import os
from collections.abc import Sequence

from stereoroto.core.pipeline.settings import Settings
from stereoroto.core.pipeline.status import film_status
from stereoroto.core.store.lock import holding
from stereoroto.flows.engine import check_engine, engine
from stereoroto.flows.film import ShotsFailedError, Summary, save_claim, update_flow
from stereoroto.flows.request import TIMEOUT, Request, check_resources, prepare

Path = str | os.PathLike[str]


def run(
    left: Path,
    right: Path | None = None,
    *,
    store: Path,
    settings: Settings | None = None,
    reels: Sequence[Path | tuple[Path, Path]] = (),
    cuts: Path | None = None,
    frames: str | None = None,
    shots: str | None = None,
    first: str | None = None,
    timeout: float = TIMEOUT,
    exports: Sequence[str] = (),
    export_to: Path | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Summary:
    """Bring a film's store up to date. `reels` follow the first. Failed shots are in the summary.

    Raises InputError before any work, and RunStoppedError if the disk fills, or the store or the scheduler is gone.
    Workers are spawned processes, so a script must call this under `if __name__ == "__main__":`.
    """
    pairs = [(left, right), *(reel if isinstance(reel, tuple) else (reel, None) for reel in reels)]
    request = Request(
        reels=tuple((os.fspath(one), _optional(other)) for one, other in pairs),
        store=os.fspath(store),
        settings=settings or Settings(),
        cuts=_optional(cuts),
        frames=frames,
        shots=shots,
        first=first,
        timeout=timeout,
        exports=tuple(exports),
        export_to=_optional(export_to),
    )
    return run_request(request, scheduler, workers)


def run_request(request: Request, scheduler: str | None = None, workers: int | None = None) -> Summary:
    """Do as `run` does, for a request. A store that is up to date needs no engine, and none is started."""
    prepared = prepare(request)
    check_engine(scheduler, workers)
    check_resources(prepared)
    with holding(prepared.store.location):
        save_claim(prepared)
        if prepared.has_shots and not request.exports:
            shots = film_status(prepared.store, prepared.shots)
            if not any(shot.wants_work for shot in shots):
                return Summary(film=prepared.store.film.name, shots=tuple(shots))
        with engine(scheduler, workers) as runner:
            try:
                return update_flow.with_options(task_runner=runner)(request, prepared.has_shots)
            except ShotsFailedError as error:
                return error.summary


def _optional(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)
