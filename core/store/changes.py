"""The measurements from which shots are found, kept so that a rerun need not decode the film for them."""

import numpy as np

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frames import batches
from stereoroto.core.media.editorial.shots import Shot, find_shots, measure_changes
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output

VERSION = 1
_RANGE = 1000
"""The frames that one task measures. Each also decodes the hundred before its own."""


def changes_output(store: Store) -> Output:
    """Locate the measurements of the store's film, whether or not they have been made."""
    path = f"changes/{fingerprint(store.film.identity, VERSION)}"
    return Output(store.keys, path, batches(range(store.film.frame_count), _RANGE))


def write_changes(store: Store, frames: range) -> None:
    """Measure how the picture changes over one batch of `changes_output`, and store that."""
    with changes_output(store).writing(frames) as pending:
        pending.tabulate({"changes": measure_changes(store.film, frames)})


def found_shots(store: Store) -> list[Shot]:
    """Find the film's shots from the stored measurements, which must all be done."""
    output = changes_output(store)
    return find_shots(store.film, np.concatenate([output.table(batch)["changes"] for batch in output.batches]))
