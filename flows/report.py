"""What `run` and `status` print."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stereoroto.core.store.status import ShotStatus
from stereoroto.flows.film import Summary

_STYLES = {"done": "green", "stale": "yellow", "failed": "red", "waiting": "dim"}
_MOST_ROWS = 20
"""A run's summary lists every shot of a short film, and only the troubled ones of a long."""


def print_status(console: Console, film: str, shots: Sequence[ShotStatus]) -> None:
    _print_shots(console, shots)
    console.print(Text(f"{film}: {_counts(shots)}."))


def print_summary(console: Console, summary: Summary, seconds: float) -> None:
    shots = summary.shots
    _print_shots(console, shots if len(shots) <= _MOST_ROWS else summary.failed)
    kept = len(shots) - len(summary.computed)
    console.print(
        Text(
            f"{summary.film}: {_counts(shots)}, in {timedelta(seconds=round(seconds))}."
            + (f" {kept} needed no work." if kept else "")
        )
    )


def _print_shots(console: Console, shots: Sequence[ShotStatus]) -> None:
    table = Table("shot", "frames", "state", "people", "CPU s a frame", box=None, pad_edge=False)
    for shot in shots:
        cost = f"{sum(shot.seconds.values()) / (shot.last - shot.first + 1):.2f}" if shot.seconds else ""
        people = "" if shot.people is None else str(shot.people)
        table.add_row(Text(shot.name), f"{shot.first}-{shot.last}", Text(shot.state, _STYLES[shot.state]), people, cost)
    if shots:
        console.print(table)
    for shot in shots:
        if shot.reason:
            console.print(Text(f"{shot.name}: {shot.reason}"), soft_wrap=True)


def _counts(shots: Sequence[ShotStatus]) -> str:
    states = ", ".join(f"{count} {state}" for state, count in Counter(shot.state for shot in shots).items())
    frames = sum(shot.last - shot.first + 1 for shot in shots)
    size = f"{len(shots):,} shot{'s' * (len(shots) != 1)} of {frames:,} frame{'s' * (frames != 1)}"
    return f"{size}, {states}" if shots else "no shots have been found yet"
