"""Sharing a machine's GPUs among its workers. Each worker that gets a seat on a card keeps its models there."""

import ctypes.util
import importlib
import itertools
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

_MEMORY_A_SEAT, _MOST_SEATS = 4 * 10**9, 8
_BFLOAT16, _FLOAT16 = (8, 0), (7, 0)
"""The compute capabilities from which a card has tensor cores for these."""


@dataclass(frozen=True)
class Card:
    device: str
    """As torch names it."""
    uuid: str
    memory: int
    capability: tuple[int, int]

    @property
    def seats(self) -> int:
        return min(max(self.memory // _MEMORY_A_SEAT, 1), _MOST_SEATS)

    @property
    def fastest_precision(self) -> str:
        return "bfloat16" if self.capability >= _BFLOAT16 else "float16" if self.capability >= _FLOAT16 else "float32"


@cache
def usable_cards() -> list[Card]:
    """List the cards that this build of torch has code for."""
    # Importing torch takes seconds and half a gigabyte, which a machine with no driver is spared.
    if not ctypes.util.find_library("cuda") or not (cuda := importlib.import_module("torch").cuda).is_available():
        return []
    oldest = min(
        (divmod(int(name.partition("_")[2].rstrip("af")), 10) for name in cuda.get_arch_list()), default=(0, 0)
    )
    facts = map(cuda.get_device_properties, range(cuda.device_count()))
    cards = (Card(f"cuda:{k}", str(one.uuid), one.total_memory, (one.major, one.minor)) for k, one in enumerate(facts))
    return [card for card in cards if card.capability >= oldest]


def own_card(*, insist: bool = False) -> Card | None:
    """Give the card on which this process has a seat, or None if all are taken. To `insist` adds seats."""
    seat = _own_seat(beyond=False) or (_own_seat(beyond=True) if insist else None)
    return seat[0] if seat else None


@cache
def _own_seat(*, beyond: bool) -> tuple[Card, FileLock] | None:
    return take_seat(usable_cards(), Path(tempfile.gettempdir()), beyond=beyond)


def take_seat(cards: Sequence[Card], folder: Path, *, beyond: bool = False) -> tuple[Card, FileLock] | None:
    """Take the first free seat, filling the cards evenly. Its lock frees it when the process ends."""
    for card, number in _seats(cards, beyond=beyond):
        with suppress(Timeout):
            lock = FileLock(folder / f"stereoroto-{os.getuid()}-{card.uuid}-{number}.lock", thread_local=False)
            lock.acquire(blocking=False)
            return card, lock
    return None


def _seats(cards: Sequence[Card], *, beyond: bool) -> Iterator[tuple[Card, int]]:
    numbers = itertools.count() if beyond and cards else range(_MOST_SEATS)
    return ((card, number) for number in numbers for card in cards if beyond or number < card.seats)
