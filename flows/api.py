"""The Python API. `stereoroto` exports these names."""

import os
from collections.abc import Sequence

from stereoroto.core.pipeline.choices import Choices
from stereoroto.core.pipeline.settings import Settings
from stereoroto.flows.request import TIMEOUT, Prepared, Request, claimed, prepare
from stereoroto.flows.summary import Summary, summary_if_idle

Path = str | os.PathLike[str]


def run(
    left: Path,
    right: Path | None = None,
    *,
    store: Path,
    settings: Settings | None = None,
    reels: Sequence[Path | tuple[Path, Path]] = (),
    cuts: Path | None = None,
    reset: bool = False,
    frames: str | None = None,
    shots: str | None = None,
    first: str | None = None,
    timeout: float = TIMEOUT,
    exports: Sequence[str] = (),
    export_to: Path | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Summary:
    """Bring a store up to date with a film, or with a folder, glob or list of plates. Failed shots are in the summary.

    `reels` follow a film's first. With no `settings` or `cuts`, the store's are kept, unless it is `reset`.
    Raises InputError before any work, and RunStoppedError if the disk fills, or the store or the scheduler is gone.
    Workers are spawned processes, so a script must call this under `if __name__ == "__main__":`.
    """
    pairs = [(left, right), *(reel if isinstance(reel, tuple) else (reel, None) for reel in reels)]
    request = Request(
        reels=tuple((os.fspath(one), _optional(other)) for one, other in pairs),
        store=os.fspath(store),
        choices=Choices.of(settings) if settings else Choices(),
        reset=reset,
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
    """Do as `run` does, for a request."""
    return carry_out(prepare(request), scheduler, workers)


def carry_out(prepared: Prepared, scheduler: str | None, workers: int | None) -> Summary:
    """Do what a prepared request asks. A store that is up to date needs no engine, and none is imported."""
    if idle := summary_if_idle(prepared):
        with claimed(prepared) as held:
            if held is prepared:
                return idle
        return carry_out(held, scheduler, workers)

    from stereoroto.flows.film import run_on_engine

    return run_on_engine(prepared, scheduler, workers)


def _optional(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)
