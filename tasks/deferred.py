"""Declaring a Prefect task without importing Prefect, which takes seconds that brief work in one process can spare."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import prefect


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    options: Mapping[str, Any]

    @cached_property
    def in_prefect(self) -> prefect.Task:
        """The store's markers or the folder that is written to are the cache, so Prefect keeps no results."""
        import prefect
        from prefect.cache_policies import NO_CACHE

        return prefect.task(cache_policy=NO_CACHE, persist_result=False, **self.options)(self.function)


def task(**options: Any) -> Callable[[Callable[..., Any]], Task]:
    """Make a function a task. The options are Prefect's."""
    return lambda function: Task(function, options)
