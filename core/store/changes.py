"""The measurements from which shots are found, kept so that a rerun need not decode the film for them."""

import numpy as np

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frames import batches
from stereoroto.core.media.editorial.shots import Shot, find_shots
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output

VERSION = 1
_RANGE = 1000
"""Frames in a task. Each also decodes the hundred before its own."""


def changes_output(store: Store) -> Output:
    path = f"changes/{fingerprint(store.film.identity, VERSION)}"
    return Output(store.keys, path, batches(range(store.film.frame_count), _RANGE))


def found_shots(store: Store) -> list[Shot]:
    output = changes_output(store)
    return find_shots(store.film, np.concatenate([output.table(batch)["changes"] for batch in output.batches]))
