"""Loops that numba compiles. It is imported only when one is run, since commands that run none should start at once."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Declare a loop, with the options of `numba.njit`."""
    return cast(Callable[[F], F], partial(_Loop, options=options))


class _Loop:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        return numba.njit(**self._options)(self._function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._dispatcher(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        """Pass for numba's own function, so that one loop can call another."""
        return getattr(self._dispatcher, name)
