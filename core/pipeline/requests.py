"""The stages that are computed only when they are asked for, and reading a store with them.

They are made from a shot's result and are no part of it. So they need no lock, and an approved shot can have them too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.parts import PARTS, PartMap, parts_called
from stereoroto.core.base.shapes import Shape
from stereoroto.core.media.film import Eye
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import Job
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.stages import ON_REQUEST
from stereoroto.core.pipeline.steps import Step, perform
from stereoroto.core.store.catalogue import Basis, StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.lock import writable
from stereoroto.core.store.output import Output
from stereoroto.core.store.reading import Mattes, Opened, ShotResult
from stereoroto.core.store.records import Result


@dataclass(frozen=True)
class PartMattes(Mattes):
    shot: Shot
    part: str

    def _alpha(self, frame: int) -> np.ndarray:
        return self.shot.alpha(frame, self.person, self.eye, part=self.part)


class Shot(ShotResult):
    """A shot's result, with its parts and shapes. Those that it lacks are computed here when they are read."""

    def __init__(self, store: Store, shot: StoredShot, result: Result, tolerance: float | None = None) -> None:
        super().__init__(store, shot, result)
        self._tolerance, self._done = tolerance, dict[str, Output]()
        self._part_maps = lru_cache(maxsize=1)(
            lambda batch: tables.unpack_part_maps(self.requested("parts").table(batch))
        )

    @cached_property
    def job(self) -> Job:
        """The work on the frames that the result has now, with the settings that the shot has now."""
        if not self.is_in_place:
            raise InputError(f"The result of {self.name} is of other pictures; run the shot again first.")
        frames = {"start": self.shot.start + self.shift, "stop": self.shot.stop + self.shift}
        basis, recipe = Basis(**dict(self.result.basis) | frames), Recipe.of(self.store, self.whole)
        if self._tolerance is not None:
            shapes = recipe.settings.shapes.model_copy(update={"tolerance": self._tolerance})
            recipe = recipe.model_copy(update={"settings": recipe.settings.model_copy(update={"shapes": shapes})})
        return Job(self.store.location, self.shot.model_copy(update={"basis": basis}), recipe, self.result)

    def steps_for(self, stage: str) -> list[Step]:
        """List the steps that lead to one of the stages on request."""
        inputs = (step for name in ON_REQUEST[stage].inputs if name in ON_REQUEST for step in self.steps_for(name))
        return [*inputs, Step((stage,), ON_REQUEST[stage].whole_shot)]

    def lacks(self, stage: str) -> bool:
        return bool(self.job.outputs(self.store)[stage].missing())

    def requested(self, stage: str) -> Output:
        """Give a stage's output, first computing whatever it lacks."""
        if stage not in self._done:
            for step in self.steps_for(stage) if self.lacks(stage) else ():
                for frames in step.task_frames(self.job):
                    with writable(self.store.location):
                        perform(self.job, step, frames)
            self._done[stage] = self.job.outputs(self.store)[stage]
        return self._done[stage]

    def mattes(self, person: int | str | None = None, eye: Eye = "left", part: str | None = None) -> Mattes:
        """Open one person's matte through the shot, or everyone's together, or just one `part` of it."""
        whole = super().mattes(person, eye)
        return PartMattes(self, whole.person, eye, part) if part is not None and parts_called(part) else whole

    def alpha(
        self, frame: int, person: int | str | None = None, eye: Eye = "left", part: str | None = None
    ) -> np.ndarray:
        """Read one frame of a person's matte, or of everyone's together, or of one `part`, as float32 from 0 to 1."""
        if part is None:
            return super().alpha(frame, person, eye)
        wanted, total = parts_called(part), np.zeros(self.film.size[::-1], np.uint8)
        for _, own, alpha in self.parts(frame, eye, self.ids if person is None else [self.id_of(person)]):
            total[alpha.box.slices] += alpha.values if own in wanted else np.uint8(0)
        return total / np.float32(255)

    def parts(self, frame: int, eye: Eye, people: list[int]) -> Iterator[tuple[int, int, Patch]]:
        """Yield the person, the place in `PARTS` and the coverage in 255ths of each part of some people on a frame."""
        index = self.index(frame) + self.shift
        maps: dict[tuple[int, int, int], PartMap] = self._part_maps(self.requested("parts").batch_of(index))
        for person, alpha in self.matte(frame, eye).alphas().items():
            if person in people:
                yield from ((person, *part) for part in maps[index, self._eye(eye), person].divide(alpha.values))

    @cached_property
    def parts_in_view(self) -> dict[int, list[int]]:
        """The places in `PARTS` of those that each person ever shows."""
        output = self.requested("parts")
        seen = {(person, part) for batch in output.batches for person, part in output.notes(batch)["seen"]}
        return {person: [part for part in range(len(PARTS)) if (person, part) in seen] for person in self.ids}

    def shapes(self, person: int | str, eye: Eye = "left") -> list[Shape]:
        """Read a person's splines, from back to front."""
        own, shift = self._shapes.get(self.id_of(person), []), self.number(0)
        shapes = (pair[self._eye(eye)] for pair in own)
        return [
            replace(one, keys=[key + shift for key in one.keys], frames=[at + shift for at in one.frames])
            for one in shapes
        ]

    def group(self, stage: str) -> str:
        """Give the path in the store of a stage's Zarr group, for xarray. The matte's has the people's present ids."""
        if stage == "matte" and self.relabelling.steps:
            return self.requested("relabelled").path
        return self.requested(stage).path if stage in ON_REQUEST else super().group(stage)

    @cached_property
    def _shapes(self) -> dict[int, list[tuple[Shape, Shape]]]:
        first = (output := self.requested("shapes")).batches[0]
        return tables.unpack_shapes(output.notes(first)["shapes"], output.table(first), float(self.film.pixel_aspect))


class Results(Opened[Shot]):
    """A store, opened for reading. Index it by a shot's name, or iterate over the shots that have a result."""

    _kind = Shot
