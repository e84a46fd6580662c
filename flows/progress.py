"""How far a run has got, and how long the rest will take."""

import time
from datetime import timedelta
from types import TracebackType
from typing import Self

from rich import progress
from rich.console import Console
from rich.markup import escape

_LINE_EVERY = 30
"""Seconds between lines, when the output is a log and not a terminal."""


class Progress:
    """A bar on a terminal, or a line now and then in a log. Work is counted in any unit."""

    def __init__(self, title: str, total: float) -> None:
        self._title, self._total, self._done, self._skipped = title, total, 0.0, 0.0
        self._started, self._printed = time.monotonic(), -float("inf")
        self._console = Console(stderr=True, soft_wrap=True)
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[state]}"),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._row = self._bar.add_task(escape(title), total=1, state=self.state)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    @property
    def share(self) -> float:
        return min((self._done + self._skipped) / self._total, 1) if self._total else 1

    @property
    def state(self) -> str:
        """The share that is done and the time left, in words."""
        if not self._done or self.share > 1 - 1e-9:
            return f"{self.share:.0%}"
        left = (time.monotonic() - self._started) * (1 - self.share) * self._total / self._done
        return f"{self.share:.0%}, {timedelta(seconds=round(left))} left"

    def skip(self, amount: float) -> None:
        """Count work that did not have to be done now, and so has no say in the time left."""
        self._skipped += amount
        self._bar.update(self._row, completed=self.share, state=self.state)

    def advance(self, amount: float) -> None:
        """Count work that has just been done."""
        self._done += amount
        self._bar.update(self._row, completed=self.share, state=self.state)
        if not self._console.is_terminal and time.monotonic() - self._printed > _LINE_EVERY:
            self._printed = time.monotonic()
            self._console.print(f"{self._title}: {self.state}", markup=False, highlight=False)
