"""Which worker gets a task, on a farm where only some have a GPU."""

from collections import Counter
from collections.abc import Mapping, Set


class Placement:
    """Gives the networks' tasks to free workers with a GPU, and the rest to free workers with none.

    If no such worker is free, any free one will do. So no task waits for a GPU, and no worker is idle.
    """

    def __init__(self) -> None:
        self._threads: Mapping[str, int] = {}
        self._gpus: Set[str] = set()
        self._given: dict[str, str] = {}

    def knows(self, threads: Mapping[str, int]) -> bool:
        return threads == self._threads

    def update(self, threads: Mapping[str, int], gpus: Set[str]) -> None:
        """Take note of each worker's threads, by its address, and of those that have a GPU."""
        self._threads, self._gpus = threads, gpus

    @property
    def is_mixed(self) -> bool:
        return 0 < len(self._gpus) < len(self._threads)

    def place(self, key: str, *, wants_gpu: bool) -> str | None:
        """Choose a task's worker, or leave that to Dask if all are alike."""
        if not self.is_mixed:
            return None
        busy = Counter(self._given.values())
        self._given[key] = min(
            self._threads, key=lambda one: (busy[one] >= self._threads[one], (one in self._gpus) != wants_gpu)
        )
        return self._given[key]

    def release(self, key: str) -> None:
        self._given.pop(key, None)
