"""A loaded network, and a record of the precisions that some piece of work really ran in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

GRAPHS_VERSION = 2
"""Raise it when a module in `graphs` changes what it computes. Cached conversions and results are then made again."""

_precisions: ContextVar[set[str]] = ContextVar("precisions")


@dataclass(frozen=True)
class Network:
    """A function from float32 arrays to float32 arrays."""

    run: Callable[..., list[np.ndarray]]
    precision: str
    """The device and the number format, as in `cpu bfloat16`."""

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        _precisions.get(set()).add(self.precision)
        return self.run(*inputs)


@contextmanager
def recording_precisions() -> Iterator[set[str]]:
    """Collect the precision of every network that is called meanwhile."""
    token = _precisions.set(used := set[str]())
    try:
        yield used
    finally:
        _precisions.reset(token)
