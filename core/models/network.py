"""A loaded network, and a record of the precisions that some piece of work really ran in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

GRAPHS_VERSION = 4
"""Raise it when a module in `graphs` changes what it computes. Cached conversions and results are then made again."""

Embedding = Any
"""An output that only other networks read. It stays on its device, and may be sliced and reshaped but not read."""

_precisions: ContextVar[set[str]] = ContextVar("precisions")


@dataclass(frozen=True)
class Network:
    """A function from arrays and embeddings to float32 arrays or embeddings. An input that is a list is joined."""

    run: Callable[[Sequence[Sequence[Any]]], list[list[Any]]]
    precision: str
    """The device and the number format, as in `cpu bfloat16`."""

    def __call__(self, *inputs: Any) -> list[Any]:
        return self.batch([inputs])[0]

    def batch(self, calls: Sequence[Sequence[Any]]) -> list[list[Any]]:
        """Run it on each set of inputs. A GPU takes those of one size together, and is waited for only at the end."""
        if calls:
            _precisions.get(set()).add(self.precision)
        return self.run(calls)


@contextmanager
def recording_precisions() -> Iterator[set[str]]:
    """Collect the precision of every network that is called meanwhile."""
    token = _precisions.set(used := set[str]())
    try:
        yield used
    finally:
        _precisions.reset(token)
