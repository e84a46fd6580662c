"""The truth and a result as a user names them. A store is read as the clip folder that it would be exported as."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.people import Person
from stereoroto.core.media.clip_folder import IGNORE, Clip, coded_disparity, person_row
from stereoroto.core.media.film import Eye
from stereoroto.core.media.locations import locate
from stereoroto.core.store.reading import FilmResult, ShotResult

_PARTS = "labels_left, alpha_left, people.json or boxes.txt"


@dataclass(frozen=True)
class StoredClip(Clip):
    """A store, read as the clip folder that it would be exported as."""

    shots: tuple[ShotResult, ...]

    def frames(self, part: str) -> list[int]:
        film = self.shots[0].film
        return list(range(film.frame_count)) if part.endswith("_left") or len(film.eyes) == 2 else []

    def picture(self, part: str, frame: int) -> np.ndarray:
        for shot, ids in zip(self.shots, self._ids, strict=True):
            if frame in shot.shot.frames:
                number = shot.film.number(frame)
                if part == "disparity":
                    return coded_disparity(shot.disparity(number), shot.film.size)
                eye: Eye = "left" if part.endswith("_left") else "right"
                return ~shot.matte(number, eye).alpha(0) if part.startswith("alpha") else ids[shot.labels(number, eye)]
        raise InputError(f"The truth has frame {frame}, counted from 0, and {self.folder} has no result for it.")

    @cached_property
    def people(self) -> dict[tuple[int, int], dict[str, Any]]:
        size = self.shots[0].film.size
        return {(frame, name): person_row(frame, name, person, size) for frame, name, person in self._everyone}

    @cached_property
    def listed(self) -> dict[int, list[tuple[int, Box, bool]]]:
        listed = dict[int, list[tuple[int, Box, bool]]]()
        for frame, name, person in self._everyone:
            listed.setdefault(frame, []).append((name, person.box, True))
        return listed

    @cached_property
    def _everyone(self) -> list[tuple[int, int, Person]]:
        return [
            (shot.index(number), int(ids[person.id]), person)
            for shot, ids in zip(self.shots, self._ids, strict=True)
            for number in shot.frames
            for person in shot.people(number)
        ]

    @cached_property
    def _ids(self) -> np.ndarray:
        """Make a table for each shot, from its own ids to those that no two shots share."""
        people = [(k, person) for k, shot in enumerate(self.shots) for person in shot.ids]
        if len(people) >= IGNORE:
            raise InputError(f"{self.folder} has {len(people)} people, and at most {IGNORE - 1} can be scored.")
        ids = np.zeros((len(self.shots), 2**16), np.uint8)
        for name, place in enumerate(people, 1):
            ids[place] = name
        return ids


def open_pair(truth: Path, result: str) -> tuple[Clip, Clip]:
    """Open the truth and a result as clips. Raises InputError unless both hold something to compare."""
    true, location = Clip(truth.expanduser()), locate(result)
    if not _has_labels(true):
        raise InputError(f"{truth} is not a clip folder with {_PARTS}; the truth comes first.")
    if "://" not in location and not Path(location, "zarr.json").exists():
        if not _has_labels(found := Clip(Path(location))):
            raise InputError(f"{result} is neither a store nor a clip folder with {_PARTS}.")
        return true, found
    stored = FilmResult(location)
    if len(stored.store.root.plates) > 1:
        raise InputError(f"{location} has many plates; export one as a dataset, and score that.")
    if not (shots := tuple(map(stored.result_of, stored.store.root.shots))):
        raise InputError(f"No shot in {location} has a result yet.")
    return true, StoredClip(Path(location), shots)


def _has_labels(clip: Clip) -> bool:
    return bool(clip.frames("labels_left") or clip.frames("alpha_left") or clip.people or clip.listed)
