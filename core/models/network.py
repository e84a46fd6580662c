"""A loaded network, and a record of those that some piece of work has called."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

GRAPHS_VERSION = 6
"""Raise it when a module in `graphs` changes what it computes. Cached conversions and results are then made again."""

Embedding = Any
"""An output that only other networks read. It stays on its device, and may be sliced and reshaped but not read."""

_called: ContextVar[set[Network]] = ContextVar("called")


@dataclass(frozen=True)
class Network:
    """A function from arrays and embeddings to float32 arrays or embeddings, all with a first axis of length 1.

    An input that is a list is joined along its second axis.
    """

    run: Callable[[Sequence[Sequence[Any]]], list[list[Any]]]
    precision: str
    """The device and the number format, as in `cpu bfloat16`."""
    release: Callable[[], None] = lambda: None
    """Frees the memory in which it works, which has grown to fit its largest input."""

    def __call__(self, *inputs: Any) -> list[Any]:
        return self.batch([inputs])[0]

    def batch(self, calls: Sequence[Sequence[Any]]) -> list[list[Any]]:
        """Run it on each set of inputs. A GPU takes them together, and is waited for only at the end."""
        if calls:
            _called.get(set()).add(self)
        return self.run(calls)


@contextmanager
def using_networks() -> Iterator[set[Network]]:
    """Collect the networks that are called meanwhile, and free their working memory at the end."""
    token = _called.set(called := set[Network]())
    try:
        yield called
    finally:
        _called.reset(token)
        for network in called:
            network.release()
