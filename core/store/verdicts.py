"""What a supervisor has said of a shot, short of approving it.

verdicts/<shot>/note      why it is sent back
verdicts/<shot>/<hash>    a doubt that has been dismissed

Each has a key of its own, so they need no lock.
"""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from stereoroto.core.base.doubts import Doubt
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import writable
from stereoroto.core.store.reading import ShotResult

LONGEST_NOTE = 500
_NOTE = "note"


@dataclass(frozen=True)
class Verdicts:
    """One shot's verdicts, as they are when first asked for."""

    store: Store
    shot: StoredShot

    @property
    def note(self) -> str | None:
        content = self.store.keys.read(self._key(_NOTE)) if _NOTE in self._names else None
        return content.decode() if content else None

    def dismissed(self, result: ShotResult) -> list[Doubt]:
        """Pick those of a result's doubts that have been dismissed."""
        return [one for one in result.doubts if _name_of(result, one) in self._names] if self.has_dismissed else []

    @property
    def has_dismissed(self) -> bool:
        return bool(self._names - {_NOTE})

    def set_note(self, note: str | None) -> None:
        """Send the shot back with a note, or take that back."""
        self._set(_NOTE, note.encode() if note else None)

    def set_dismissed(self, result: ShotResult, doubt: Doubt, *, dismissed: bool) -> None:
        self._set(_name_of(result, doubt), doubt.reason.encode() if dismissed else None)

    def _set(self, name: str, content: bytes | None) -> None:
        with writable(self.store.location):
            if content:
                self.store.keys.write(self._key(name), content)
            elif name in self._names:
                self.store.keys.remove_file(self._key(name))

    @cached_property
    def _names(self) -> set[str]:
        return set(self.store.keys.names(f"verdicts/{self.shot.id}"))

    def _key(self, name: str) -> str:
        return f"verdicts/{self.shot.id}/{name}"


def checked_note(typed: str) -> str:
    """Put a note on one line. Raises InputError if it is empty or too long."""
    note = " ".join("".join(" " if unicodedata.category(one) in ("Cc", "Cs") else one for one in typed).split())
    if not 0 < len(note) <= LONGEST_NOTE:
        raise InputError(f"A note says what is wrong, in up to {LONGEST_NOTE} characters.")
    return note


def _name_of(result: ShotResult, doubt: Doubt) -> str:
    """Name a doubt so that it is the same after a fix elsewhere in the shot, and another after a new model."""
    frames = [result.index(frame) + result.shift for frame in (doubt.first, doubt.last)]
    return fingerprint(result.result.fingerprints["track"], doubt.reason, doubt.person, frames)
