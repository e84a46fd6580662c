"""What the commands print about shots."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stereoroto.core.pipeline.forecast import ShotForecast, in_bytes
from stereoroto.core.pipeline.status import ShotStatus, by_change

if TYPE_CHECKING:
    from stereoroto.flows.summary import Summary

_STYLES = {"done": "green", "stale": "yellow", "failed": "red", "waiting": "dim"}
_MOST_ROWS = 20
"""A run's summary lists every shot of a short film, and only the troubled and the most changed ones of a long."""


def print_status(console: Console, film: str, shots: Sequence[ShotStatus]) -> None:
    """Print a table of the shots, and a line that counts them by state."""
    _print_shots(console, shots)
    _say(console, f"{film}: {_counts(shots)}.")


def print_notes(console: Console, notes: Sequence[str]) -> None:
    for note in notes:
        _say(console, note)


def print_summary(console: Console, summary: Summary, seconds: float) -> None:
    """Print how a run ended: its shots, the most changed of them, its exports and its time."""
    shots, computed = summary.shots, set(summary.computed)
    _print_shots(console, shots if len(shots) <= _MOST_ROWS else [shot for shot in shots if shot.state != "done"])
    redone = [shot for shot in shots if shot.name in computed and shot.state == "done"]
    print_changes(console, by_change(redone)[:_MOST_ROWS])
    print_notes(console, [*summary.notes, *summary.exports])
    kept = f" {len(shots) - len(computed):,} needed no work." if len(computed) < len(shots) else ""
    _say(console, f"{summary.film}: {_counts(shots)}, in {_duration(seconds)}.{kept}")


def print_changes(console: Console, shots: Sequence[ShotStatus]) -> None:
    """Print how far each shot's result differs from the one before."""
    rows = [(shot.name, _frames(shot), *shot.change.in_words.values()) for shot in shots if shot.change]
    _print_table(console, ("shot", "frames", "mattes changed", "poses moved"), rows)


def print_forecast(console: Console, film: str, needs: Sequence[ShotForecast], workers: int) -> None:
    """Print what a run would compute and why, with its time on so many workers and its size."""
    rows = [
        (need.shot.name, _frames(need.shot), ", ".join(need.frames) or "none", need.shot.reason or "not done yet")
        for need in needs
    ]
    _print_table(console, ("shot", "frames", "stages to compute", "why"), rows)
    if not needs:
        return _say(console, f"{film}: nothing would be computed.")
    seconds, size = sum(need.seconds for need in needs), sum(need.size for need in needs)
    return _say(
        console,
        f"{film}: {plural(sum(need.shot.length for need in needs), 'frame')} would take about"
        f" {_duration(seconds / workers)} on {plural(workers, 'worker')}, and {in_bytes(size)}.",
    )


def plural(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 shot" or "1,200 shots"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _print_shots(console: Console, shots: Sequence[ShotStatus]) -> None:
    rows = [
        (
            shot.name,
            _frames(shot),
            Text(shot.label, _STYLES[shot.state]),
            "" if shot.people is None else str(shot.people),
            f"{sum(shot.seconds.values()) / shot.length:.2f}" if shot.seconds else "",
        )
        for shot in shots
    ]
    _print_table(console, ("shot", "frames", "state", "people", "CPU s a frame"), rows)
    for shot in shots:
        if shot.reason:
            _say(console, f"{shot.name}: {shot.reason}")
        if shot.sent_back:
            _say(console, f"{shot.name} is sent back: {shot.sent_back}")
        if shot.dismissed:
            _say(console, f"{shot.name}: {plural(shot.dismissed, 'doubt')} dismissed")


def _print_table(console: Console, heads: Sequence[str], rows: Sequence[Sequence[str | Text]]) -> None:
    table = Table(*heads, box=None, pad_edge=False)
    for row in rows:
        # As Text, a name with brackets in it is not taken for markup.
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    if rows:
        console.print(table)


def _say(console: Console, line: str) -> None:
    console.print(Text(line), soft_wrap=True)


def _frames(shot: ShotStatus) -> str:
    return f"{shot.first}-{shot.last}" if shot.length else ""


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def _counts(shots: Sequence[ShotStatus]) -> str:
    states = Counter("locked" if shot.locked else shot.state for shot in shots)
    states.update("sent back" for shot in shots if shot.sent_back)
    size = f"{plural(len(shots), 'shot')} of {plural(sum(shot.length for shot in shots), 'frame')}"
    counts = (f"{count:,} {state}" for state, count in states.items())
    return ", ".join([size, *counts]) if shots else "no shots have been found yet"
