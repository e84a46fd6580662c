"""A store's results as arrays, read only when they are asked for. Frames go by the numbers that the user sees."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import zarr

from stereoroto.core.base.disparity import STEPS, Disparity
from stereoroto.core.base.doubts import Doubt
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.matte import Matte
from stereoroto.core.base.people import Person
from stereoroto.core.base.rig import Rig
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.film import Eye, Film
from stereoroto.core.store.layout import Result, Store, shot_path
from stereoroto.core.store.output import Output, Table, concatenated, read_stereo


@dataclass(frozen=True)
class Mattes:
    """One matte through a shot: float32 from 0 to 1, of shape (frame, y, x). Only the frames indexed are read."""

    shot: "ShotResult"
    person: int | None
    eye: Eye

    dtype = np.dtype(np.float32)
    ndim = 3

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), *self.shot.film.size[::-1]

    def __len__(self) -> int:
        return len(self.shot.frames)

    def __getitem__(self, key: Any) -> np.ndarray:
        rows, *region = key if isinstance(key, tuple) else (key,)
        frames = np.array(self.shot.frames)[rows]
        alphas = np.empty((frames.size, *np.broadcast_to(0, self.shape[1:])[tuple(region)].shape), self.dtype)
        for row, frame in enumerate(frames.ravel().tolist()):
            alphas[row] = self.shot.alpha(frame, self.person, self.eye)[tuple(region)]
        return alphas.reshape(frames.shape + alphas.shape[1:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


class ShotResult:
    """One result of one shot: its people, their mattes and poses, and its disparity."""

    def __init__(self, store: Store, shot: Shot, result: Result) -> None:
        self.film, self.shot, self.result = store.film, shot, result
        self.outputs: dict[str, Output] = store.outputs(shot, result.fingerprints, result.batch)
        self._volumes: dict[str, zarr.Array] = {}

    @property
    def name(self) -> str:
        return self.shot.name

    @property
    def frames(self) -> range:
        first = self.film.number(self.shot.start)
        return range(first, first + len(self.shot.frames))

    @property
    def edition(self) -> str:
        """A hash that differs between any two results."""
        return fingerprint(self.result.fingerprints)

    def index(self, frame: int) -> int:
        """Convert a frame's number to its place in the film, from 0."""
        return self.shot.start + self._row(frame)

    @cached_property
    def table(self) -> Table:
        """A row for each person in each frame, with `frame`, `person`, `area` in each eye and `Person`'s fields."""
        output = self.outputs["people"]
        table = concatenated(map(output.table, output.batches))
        return table | {"frame": table["frame"].astype(np.int64) + self.frames.start - self.shot.start}

    @property
    def ids(self) -> list[int]:
        return list(self.names)

    @cached_property
    def names(self) -> dict[int, str]:
        """Everyone in the shot, by id."""
        return {int(person): name for person, name in self._notes["names"].items()}

    @property
    def lost_fixes(self) -> list[str]:
        """The keys of the fixes whose people this result does not have."""
        return self._notes["lost"]

    @cached_property
    def doubts(self) -> list[Doubt]:
        """The frames that someone should look at, in order of time."""
        shift = self.frames.start - self.shot.start
        stored = self._notes["doubts"]
        return [Doubt(**one | {"first": one["first"] + shift, "last": one["last"] + shift}) for one in stored]

    def id_of(self, person: int | str) -> int:
        """Find a person's id from their name or their id. Raises InputError if nobody has it."""
        for identity, name in self.names.items():
            if str(person).strip().casefold() in (str(identity), name.casefold()):
                return identity
        known = ", ".join(f"{identity} ({name})" for identity, name in self.names.items())
        raise InputError(f"Nobody in {self.name} has the name or id {person}; it has {known or 'no people'}.")

    def track(self, person: int | str) -> Table:
        """Pick one person's rows of the table."""
        rows = self.table["person"] == self.id_of(person)
        return {name: column[rows] for name, column in self.table.items()}

    def poses(self, person: int | str) -> np.ndarray:
        """Read a person's keypoints through the shot as (frame, 17, 3), NaN where they are not in view."""
        track, poses = self.track(person), np.full((len(self.frames), 17, 3), np.nan, np.float32)
        poses[track["frame"] - self.frames.start] = track["keypoints"]
        return poses

    def mattes(self, person: int | str | None = None, eye: Eye = "left") -> Mattes:
        """Open one person's matte through the shot, or everyone's together."""
        self._eye(eye)
        return Mattes(self, None if person is None else self.id_of(person), eye)

    def alpha(self, frame: int, person: int | str | None = None, eye: Eye = "left") -> np.ndarray:
        """Read one frame of a person's matte, or of everyone's together, as float32 from 0 to 1."""
        matte = self.matte(frame, eye)
        return (255 - matte.alpha(0) if person is None else matte.alpha(self.id_of(person))) / np.float32(255)

    def people(self, frame: int) -> list[Person]:
        """List the people in a frame, from front to back."""
        self._row(frame)
        rows = slice(*np.searchsorted(self.table["frame"], [frame, frame + 1]))
        columns = (self.table[name][rows].tolist() for name in ("person", "box", "rank", "nearness", "confidence"))
        # A result of 0.1.0 marks no rank as unsure.
        sure = self.table.get("rank_sure", np.ones_like(self.table["rank"], bool))[rows].tolist()
        fields = zip(*columns, self.table["keypoints"][rows], sure, strict=True)
        return [Person(person, Box(*box), *others) for person, box, *others in fields]

    def matte(self, frame: int, eye: Eye = "left") -> Matte:
        """Read everyone's coverage of one frame, as it is stored."""
        at = self._row(frame), self._eye(eye)
        return Matte(*(np.asarray(self._volume("matte", name)[at]) for name in ("owner", "other", "share")))

    def labels(self, frame: int, eye: Eye = "left") -> np.ndarray:
        """Read who covers most of each pixel, or 0, as uint16 at the source's size."""
        return np.asarray(self._volume("matte", "owner")[self._row(frame), self._eye(eye)])

    def disparity(self, frame: int) -> np.ndarray | None:
        """Read x_left − x_right for the left eye at the source's size, or return None if the frame has no depth.

        It is NaN in the bars.
        """
        if (stereo := self.stereo(frame)) is None:
            return None
        steps, active = stereo[1].steps, self.result.active
        whole = np.full(self.film.size[::-1], np.nan, np.float32)
        # Interpolation would invent depths between a person and the wall behind them.
        enlarged = cv2.resize(steps, (active.width, active.height), interpolation=cv2.INTER_NEAREST_EXACT)
        whole[active.slices] = enlarged * (active.width / steps.shape[1] / STEPS)
        return whole

    def stereo(self, frame: int) -> tuple[Rig, Disparity] | None:
        """Read the rig and the disparity as they were measured, at the working size, or None without depth."""
        index = self.index(frame)
        return read_stereo(self.outputs["disparity"], range(index, index + 1)).get(index)

    def group(self, stage: str) -> str:
        """Give the path in the store of a stage's Zarr group, for xarray."""
        return f"{shot_path(self.shot)}/{stage}/{self.result.fingerprints[stage]}"

    @cached_property
    def _notes(self) -> dict[str, Any]:
        output = self.outputs["people"]
        return output.notes(output.batches[0])

    def _row(self, frame: int) -> int:
        if frame not in self.frames:
            raise IndexError(f"{self.name} runs from frame {self.frames[0]} to {self.frames[-1]}, and has no {frame}")
        return frame - self.frames.start

    def _eye(self, eye: Eye) -> int:
        if eye not in self.film.eyes:
            raise ValueError(f"{self.film.name} has no {eye} eye")
        return self.film.eyes.index(eye)

    def _volume(self, stage: str, name: str) -> zarr.Array:
        if name not in self._volumes:
            self._volumes[name] = self.outputs[stage].volume(name)
        return self._volumes[name]


class FilmResult:
    """A store, opened for reading. Index it by a shot's name, or iterate over the shots that have a result."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.store = Store.open(location)

    @property
    def film(self) -> Film:
        return self.store.film

    def __iter__(self) -> Iterator[ShotResult]:
        for shot in self.store.root.shots:
            if result := self.store.record(shot).current:
                yield ShotResult(self.store, shot, result)

    def __getitem__(self, name: str) -> ShotResult:
        shot = next((shot for shot in self.store.root.shots if shot.name == name), None)
        if shot is None:
            raise KeyError(f"{self.film.name} has no shot named {name}")
        return self.result_of(shot)

    def result_of(self, shot: Shot) -> ShotResult:
        """Open a shot's current result. Raises InputError if it has none."""
        record = self.store.record(shot)
        if record.current is None:
            why = f"it failed: {record.failure.rstrip('.')}" if record.failure else "it has not been run"
            raise InputError(f"The shot {shot.name} has no result, as {why}.")
        return ShotResult(self.store, shot, record.current)
