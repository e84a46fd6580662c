"""The Python API. `stereoroto` exports these names."""

import os
from collections.abc import Sequence

from stereoroto.core.settings import Settings
from stereoroto.flows.engine import engine
from stereoroto.flows.film import ShotsFailedError, Summary, film_flow
from stereoroto.flows.request import Request, prepare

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
    scheduler: str | None = None,
    workers: int | None = None,
) -> Summary:
    """Bring a film's store up to date. `reels` follow the first. Raises InputError; failed shots are in the summary.

    Workers are spawned processes, so a script must call this under `if __name__ == "__main__":`.
    """
    pairs = [(left, right), *(reel if isinstance(reel, tuple) else (reel, None) for reel in reels)]
    request = Request(
        reels=tuple((os.fspath(one), None if other is None else os.fspath(other)) for one, other in pairs),
        store=os.fspath(store),
        settings=settings or Settings(),
        cuts=None if cuts is None else os.fspath(cuts),
        frames=frames,
        shots=shots,
    )
    prepared = prepare(request)
    with engine(scheduler, workers) as runner:
        try:
            return film_flow.with_options(task_runner=runner)(request, prepared)
        except ShotsFailedError as error:
            return error.summary
