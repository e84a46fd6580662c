"""What a task is given, and what its stages read through: the shot's pictures and the earlier stages' output."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from stereoroto.core.backends.protocols import Needs
from stereoroto.core.base.footage import Footage
from stereoroto.core.media.film import Eye
from stereoroto.core.media.plates import Plates, read_plates, to_working
from stereoroto.core.media.scanning import check_unchanged
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output, read_stereo
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.store.records import Result
from stereoroto.core.store.scans import read_frames

if TYPE_CHECKING:
    from stereoroto.core.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Job:
    """One shot's work. It is small, since it travels with every task."""

    store: str
    shot: StoredShot
    recipe: Recipe
    result: Result | None = None
    """What the stages on request are made from. The shot then has just the frames that this has."""

    def outputs(self, store: Store) -> dict[str, Output]:
        """Find where each of its stages' output lies, by name."""
        if self.result is None:
            return self.recipe.outputs(store, self.shot.basis)
        prints = self.recipe.requested_prints(
            self.shot.basis, self.result, ShotResult(store, self.shot, self.result).relabelling
        )
        return store.outputs(self.shot.basis, prints, self.recipe.settings.batch)

    @property
    def frames(self) -> range:
        """The shot's frames as its stages count them: where they lay when they were first computed."""
        return self.shot.basis.frames

    def in_plate(self, frames: range) -> range:
        """Find where some of those frames lie in the plate now."""
        shift = self.frames.start - self.shot.start
        return range(frames.start - shift, frames.stop - shift)


class StageContext:
    """A job, opened. It keeps the pictures that it has read, so the stages of one task decode each frame once."""

    def __init__(self, job: Job) -> None:
        cv2.setNumThreads(1)
        self.job, self.recipe, self.settings = job, job.recipe, job.recipe.settings
        self.store, self.methods = Store.open(job.store), job.recipe.methods
        self._plate = self.store.plate(job.shot)
        self.film = self._plate.film.model_copy(update={"working_area": self.settings.media.pixels})
        self._pictures: dict[tuple[str, int], np.ndarray] = {}
        self._footage: dict[tuple[range, bool], Footage] = {}
        self._shot_results: dict[Callable[..., Any], Any] = {}
        self._unchecked: set[range] = set()

    @cached_property
    def outputs(self) -> dict[str, Output]:
        """Each stage's output, by name."""
        return self.job.outputs(self.store)

    @cached_property
    def result(self) -> ShotResult:
        """What a stage on request reads."""
        assert self.job.result
        return ShotResult(self.store, self.job.shot, self.job.result)

    def plates(self, frames: range, eyes: Sequence[Eye] | None = None) -> Iterator[Plates]:
        """Read frames at the source's size."""
        self._unchecked.add(frames)
        self._check(frames)
        return read_plates(self.film, self.job.in_plate(frames), eyes=eyes)

    def check_pictures(self) -> None:
        """Raise FootageChangedError unless all that has been read is what was scanned. Nothing is kept before this."""
        while self._unchecked:
            self._check(self._unchecked.pop())

    def _check(self, frames: range) -> None:
        if self._plate.chunks:
            frames = self.job.in_plate(frames)
            check_unchanged(self.film, frames, read_frames(self.store.keys, self._plate, frames)["stamp"])

    def once[T](self, work: Callable[[StageContext], T]) -> T:
        """Do work that spans the shot the first time that a batch asks for it, and keep its result for the others."""
        if work not in self._shot_results:
            self._shot_results[work] = work(self)
        return self._shot_results[work]

    def forget_shot_work(self) -> None:
        """Let go of what `once` has kept, which may refer to this context and so keep its pictures too."""
        self._shot_results.clear()

    def clipped(self, start: int, stop: int) -> range:
        """Cut a range of frames down to the shot, since nothing is read across a cut."""
        return range(max(start, self.job.frames.start), min(stop, self.job.frames.stop))

    def pictures(self, frames: range, eye: int = 0) -> dict[int, np.ndarray]:
        """Read one eye at the working size. Packed eyes come from one decoding, so the right keeps the left too."""
        eyes = self.film.eyes[: eye + 1]
        if missing := [frame for frame in frames if (eyes[-1], frame) not in self._pictures]:
            span = range(missing[0], missing[-1] + 1)
            wanted = [one for one in eyes if any((one, frame) not in self._pictures for frame in span)]
            for frame, plates in zip(span, self.plates(span, wanted), strict=True):
                for one, plate in zip(wanted, plates, strict=True):
                    self._pictures[one, frame] = to_working(self.film, plate)
        return {frame: self._pictures[eyes[-1], frame] for frame in frames}

    def forget_pictures(self) -> None:
        self._pictures.clear()
        self.forget_footage()

    def forget_footage(self) -> None:
        """Let go of what was derived from the pictures, and keep those."""
        self._footage.clear()

    def footage(self, frames: range, depth: range) -> Footage:
        """Read the left eye, with disparity on the frames of `depth`."""
        return Footage(self.pictures(frames), read_stereo(self.outputs["disparity"], depth))

    def right_footage(self, frames: range, left: Footage) -> Footage:
        """Read the right eye, with the left's exposure where the rig is known."""
        pictures, rig = self.pictures(frames, 1), None
        for frame in frames:
            rig = (
                left.stereo[frame][0]
                if frame in left.stereo
                else rig or next((one for one, _ in left.stereo.values()), None)
            )
            pictures[frame] = rig.exposed(pictures[frame]) if rig else pictures[frame]
        return Footage(pictures)

    def footage_for(self, needs: Needs, batch: range) -> Footage:
        """Read what a method needs of one batch."""
        frames = self.clipped(batch.start, batch.stop + 1) if needs.next_frame else batch
        if (frames, needs.depth) not in self._footage:
            footage = self.footage(frames, batch if needs.depth else range(0))
            if batch.stop in frames and footage.stereo:
                # The next batch may not have begun, so its first frame's disparity is measured here too.
                rig, seam = footage.stereo[batch.start][0], range(batch.stop, batch.stop + 1)
                disparity = estimate_disparity(footage.pictures[batch.stop], self.pictures(seam, 1)[batch.stop], rig)
                footage = Footage(footage.pictures, {**footage.stereo, batch.stop: (rig, disparity)})
            self._footage[frames, needs.depth] = footage
        return self._footage[frames, needs.depth]

    def footage_alone(self, batch: range) -> Footage:
        """Read a batch and the next frame, and let go of the others. It is for a stage that walks the whole shot."""
        self.forget_pictures()
        return self.footage(self.clipped(batch.start, batch.stop + 1), batch)
