"""A store's results as arrays, read only when they are asked for. Frames go by the numbers that the user sees."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import zarr

from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.disparity import STEPS, Disparity
from stereoroto.core.base.doubts import NOBODY, Doubt
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frames import batches
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.matte import Matte
from stereoroto.core.base.people import Person
from stereoroto.core.base.relabelling import Relabelling
from stereoroto.core.base.rig import Rig
from stereoroto.core.media.film import Eye, Film
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.integrity import lacks_shard
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output, Table, concatenated, read_stereo
from stereoroto.core.store.records import Result
from stereoroto.core.store.scans import read_plate


@dataclass(frozen=True)
class Mattes:
    """One matte through a shot: float32 from 0 to 1, of shape (frame, y, x). Only the frames indexed are read."""

    shot: ShotResult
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
            alphas[row] = self._alpha(frame)[tuple(region)]
        return alphas.reshape(frames.shape + alphas.shape[1:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def _alpha(self, frame: int) -> np.ndarray:
        return self.shot.alpha(frame, self.person, self.eye)


class ShotResult:
    """One result of one shot: its people, their mattes and poses, and its disparity.

    It is read where its pictures now lie. So it has only those of its frames that are still in the shot.
    """

    def __init__(self, store: Store, shot: StoredShot, result: Result) -> None:
        basis, self.store, self.result, self.place = result.basis, store, result, store.place(shot)
        self.film, match = store.film(shot), shot.match_with(basis.scan, basis.frames)
        then = self.film if match and match.is_exact else read_plate(store.keys, basis.scan).film
        self.is_in_place = match is not None and (then.size, then.eyes) == (self.film.size, self.film.eyes)
        """False if it cannot be laid on the shot's present pictures. It then has its old frames and film."""
        self.shift = match.shift if match and self.is_in_place else 0
        """An index in its outputs, less the index in the plate."""
        span = {"start": max(shot.start, basis.start - self.shift), "stop": min(shot.stop, basis.stop - self.shift)}
        if not self.is_in_place:
            self.film, span = then, {"start": basis.start, "stop": basis.stop}
        self.whole, self.shot = shot, shot.model_copy(update=span)
        """The shot as the store has it, and cut down to the frames that the result has."""
        self.outputs: dict[str, Output] = store.outputs(basis, result.fingerprints, result.batch)
        self._volumes: dict[str, zarr.Array] = {}
        self._checked: set[tuple[str, range]] = set()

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
        """Convert a frame's number to its place in the plate, from 0."""
        if frame not in self.frames:
            raise IndexError(f"{self.name} runs from frame {self.frames[0]} to {self.frames[-1]}, and has no {frame}")
        return self.shot.start + frame - self.frames.start

    def number(self, index: int) -> int:
        """Convert an index in its outputs to a frame's number."""
        return index + self._to_number

    @property
    def rows(self) -> slice:
        """Where its frames lie in the arrays of `group`, which still have any that an edit has trimmed off."""
        return slice(self._row(self.frames[0]), self._row(self.frames[-1]) + 1)

    @property
    def batches(self) -> list[range]:
        """Its frames' indices in the plate, in stretches as long as those that it was computed in."""
        return batches(self.shot.frames, self.result.batch)

    @cached_property
    def table(self) -> Table:
        """A row for each person in each frame, with `frame`, `person`, `area` in each eye and `Person`'s fields."""
        frames = self._whole_table["frame"].astype(np.int64) + self._to_number
        rows = (frames >= self.frames.start) & (frames < self.frames.stop)
        return {name: column[rows] for name, column in (self._whole_table | {"frame": frames}).items()}

    @property
    def ids(self) -> list[int]:
        return list(self.names)

    @cached_property
    def names(self) -> dict[int, str]:
        """Everyone in the shot, by id."""
        is_trimmed = len(self.frames) < len(self.result.basis.frames)
        gone = {*self._whole_table["person"].tolist()} - {*self.table["person"].tolist()} if is_trimmed else set()
        return {int(person): name for person, name in self._notes["names"].items() if int(person) not in gone}

    @cached_property
    def classes(self) -> dict[int, str]:
        """The class of everyone and everything in the shot, by id: `person`, `prop`, or one of the detector's."""
        return {person: self._notes.get("classes", {}).get(str(person), PERSON) for person in self.names}

    @cached_property
    def relabelling(self) -> Relabelling:
        """The way from the ids in the stages' outputs to those of the people. It counts frames as the outputs do."""
        return Relabelling.model_validate(self._notes.get("relabelling", {}))

    @property
    def lost_fixes(self) -> list[str]:
        """The keys of the fixes whose people this result does not have."""
        return self._notes["lost"]

    @cached_property
    def doubts(self) -> list[Doubt]:
        """The frames that someone should look at, in order of time."""
        doubts = (Doubt(**one).moved(self._to_number, self.frames) for one in self._notes["doubts"])
        return [one for one in doubts if one and one.person in (NOBODY, *self.names)]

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
        """Read a person's keypoints through the shot as (frame, 17, 3), NaN out of view, and for a thing."""
        track, poses = self.track(person), np.full((len(self.frames), 17, 3), np.nan, np.float32)
        if self.classes[self.id_of(person)] == PERSON:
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
        self.index(frame)
        rows = slice(*np.searchsorted(self.table["frame"], [frame, frame + 1]))
        columns = (self.table[name][rows].tolist() for name in ("person", "box", "rank", "nearness", "confidence"))
        # A result of 0.1.0 marks no rank as unsure.
        sure = self.table.get("rank_sure", np.ones_like(self.table["rank"], bool))[rows].tolist()
        fields = zip(*columns, self.table["keypoints"][rows], sure, strict=True)
        return [Person(person, Box(*box), *others) for person, box, *others in fields]

    def matte(self, frame: int, eye: Eye = "left") -> Matte:
        """Read everyone's coverage of one frame."""
        stored = Matte(*(self._plane(name, frame, eye) for name in ("owner", "other", "share")))
        return self.relabelling.matte(stored, self.index(frame) + self.shift)

    def labels(self, frame: int, eye: Eye = "left") -> np.ndarray:
        """Read who covers most of each pixel, or 0, as uint16 at the source's size."""
        return self.relabelling.labels(self._plane("owner", frame, eye), self.index(frame) + self.shift)

    def disparity(self, frame: int) -> np.ndarray | None:
        """Read x_left − x_right for the left eye at the source's size, or return None if the frame has no depth.

        It is NaN in the bars.
        """
        return self.enlarged(stereo[1]) if (stereo := self.stereo(frame)) else None

    def enlarged(self, disparity: Disparity) -> np.ndarray:
        """Bring one of its disparity maps to the source's size and pixels."""
        steps, active = disparity.steps, self.result.active
        whole = np.full(self.film.size[::-1], np.nan, np.float32)
        # Interpolation would invent depths between a person and the wall behind them.
        enlarged = cv2.resize(steps, (active.width, active.height), interpolation=cv2.INTER_NEAREST_EXACT)
        whole[active.slices] = enlarged * (active.width / steps.shape[1] / STEPS)
        return whole

    def stereo(self, frame: int) -> tuple[Rig, Disparity] | None:
        """Read the rig and the disparity as they were measured, at the working size, or None without depth."""
        index = self.index(frame) + self.shift
        return read_stereo(self._whole("disparity", index), range(index, index + 1)).get(index)

    def group(self, stage: str) -> str:
        """Give the path in the store of a stage's Zarr group, for xarray."""
        return self.outputs[stage].path

    @cached_property
    def _notes(self) -> dict[str, Any]:
        output = self.outputs["people"]
        return output.notes(output.batches[0])

    @cached_property
    def _whole_table(self) -> Table:
        return concatenated(self._whole("people", one.start).table(one) for one in self.outputs["people"].batches)

    @property
    def _to_number(self) -> int:
        """A frame's number, less its index in the outputs."""
        return self.frames.start - self.shot.start - self.shift

    def _row(self, frame: int) -> int:
        return self.index(frame) + self.shift - self.result.basis.start

    def _eye(self, eye: Eye) -> int:
        if eye not in self.film.eyes:
            raise ValueError(f"{self.film.name} has no {eye} eye")
        return self.film.eyes.index(eye)

    def _plane(self, name: str, frame: int, eye: Eye) -> np.ndarray:
        output = self._whole("matte", self.index(frame) + self.shift)
        if name not in self._volumes:
            self._volumes[name] = output.volume(name)
        return np.asarray(self._volumes[name][self._row(frame), self._eye(eye)])

    def _whole(self, stage: str, index: int) -> Output:
        """Give a stage's output, or raise DamagedStoreError. Zarr would read a shard that is missing as zeros."""
        output = self.outputs[stage]
        if (stage, batch := output.batch_of(index)) not in self._checked:
            if not output.done(batch) or (stage == "matte" and lacks_shard(self.outputs, batch)):
                raise output.lost(batch)
            self._checked.add((stage, batch))
        return output


class Opened[S: ShotResult]:
    """A store, opened for reading. Index it by a shot's name, or iterate over the shots that have a result."""

    _kind: type[S]

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.store = Store.open(location)

    @property
    def film(self) -> Film:
        """The film, or a show's first plate. Each shot has its own."""
        return self.store.root.plates[0].film

    def __iter__(self) -> Iterator[S]:
        for shot in self.store.root.shots:
            if result := self.store.record(shot).current:
                yield self._kind(self.store, shot, result)

    def __getitem__(self, name: str) -> S:
        shot = next((shot for shot in self.store.root.shots if shot.name == name), None)
        if shot is None:
            raise KeyError(f"{self.store.root.name} has no shot named {name}")
        return self.result_of(shot)

    def result_of(self, shot: StoredShot) -> S:
        """Open a shot's current result. Raises InputError if it has none."""
        record = self.store.record(shot)
        if record.current is None:
            why = f"it failed: {record.failure.rstrip('.')}" if record.failure else "it has not been run"
            raise InputError(f"The shot {shot.name} has no result, as {why}.")
        return self._kind(self.store, shot, record.current)


class FilmResult(Opened[ShotResult]):
    _kind = ShotResult
