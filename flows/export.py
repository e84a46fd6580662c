"""Deliveries from a store."""

import os
from pathlib import Path

from stereoroto.core.deliver.dataset import write_dataset
from stereoroto.core.deliver.preview import write_preview
from stereoroto.core.errors import InputError
from stereoroto.core.media.selection import select_shots
from stereoroto.core.store.reading import FilmResult

_WRITERS = {"dataset": write_dataset, "preview": write_preview}


def export(
    store: str | os.PathLike[str],
    *,
    format: str,
    output: str | os.PathLike[str],
    frames: str | None = None,
    shots: str | None = None,
) -> Path:
    """Write the film, or the chosen shots, into a folder. Returns what to open."""
    if format not in _WRITERS:
        raise InputError(f"There is no format called {format}; there are {' and '.join(_WRITERS)}.")
    result = FilmResult(store)
    if frames is None and shots is None:
        chosen = list(result)
    else:
        chosen = list(map(result.result_of, select_shots(result.film, list(result.store.root.shots), frames, shots)))
    if not chosen:
        raise InputError(f"No shot in {result.store.location} has a result yet.")
    try:
        Path(output).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {output} cannot be made: {error.strerror}.") from error
    return _WRITERS[format](chosen, Path(output))
