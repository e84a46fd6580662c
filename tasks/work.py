"""What a task is given, and what it opens from that."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from stereoroto.core.footage import Footage
from stereoroto.core.media.film import Film
from stereoroto.core.media.plates import read_plates, to_working
from stereoroto.core.media.shots import Shot
from stereoroto.core.parts.estimator import PartsEstimator
from stereoroto.core.parts.model import Classic
from stereoroto.core.people.estimators import Estimator, load_estimator
from stereoroto.core.people.following import Follower
from stereoroto.core.people.grabcut import GrabCut
from stereoroto.core.people.runtime import Network, Runtime, load_networks
from stereoroto.core.people.segmenter import Sam, Segmenter
from stereoroto.core.people.weights import Weights
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output
from stereoroto.core.store.recipe import Recipe, Stage
from stereoroto.core.store.tables import read_stereo


@dataclass(frozen=True)
class Job:
    """One shot's work. It is small, since it travels with every task."""

    store: str
    shot: Shot
    recipe: Recipe


class Bench:
    """A job, opened. It keeps the pictures that it has read, so the stages of one task decode each frame once."""

    def __init__(self, job: Job) -> None:
        cv2.setNumThreads(1)
        self.job, self.recipe, self.settings = job, job.recipe, job.recipe.settings
        self.store = Store.open(job.store)
        if (self.film.identity, self.film.working_area) != (job.recipe.footage, self.settings.media.pixels):
            raise RuntimeError("Another run has taken the store over, for other footage or another working size.")
        self._pictures: dict[tuple[str, int], np.ndarray] = {}
        self._tracked: dict[range, Footage] = {}

    @property
    def film(self) -> Film:
        return self.store.film

    @cached_property
    def outputs(self) -> dict[Stage, Output]:
        return self.store.outputs(self.job.shot, self.recipe.fingerprints(self.job.shot), self.settings.batch)

    def clipped(self, start: int, stop: int) -> range:
        """Nothing is read across a cut."""
        return range(max(start, self.job.shot.start), min(stop, self.job.shot.stop))

    def pictures(self, frames: range, eye: int = 0) -> dict[int, np.ndarray]:
        """At the working size. Packed eyes come from one decoding, so both are kept when the right is asked for."""
        eyes = self.film.eyes[: eye + 1]
        if missing := [frame for frame in frames if (eyes[-1], frame) not in self._pictures]:
            span = range(missing[0], missing[-1] + 1)
            wanted = [one for one in eyes if any((one, frame) not in self._pictures for frame in span)]
            for frame, plates in zip(span, read_plates(self.film, span, eyes=wanted), strict=True):
                for one, plate in zip(wanted, plates, strict=True):
                    self._pictures[one, frame] = to_working(self.film, plate)
        return {frame: self._pictures[eyes[-1], frame] for frame in frames}

    def forget_pictures(self) -> None:
        self._pictures.clear()
        self._tracked.clear()

    def footage(self, frames: range, depth: range) -> Footage:
        """The left eye, with disparity on the frames of `depth`."""
        return Footage(self.pictures(frames), read_stereo(self.outputs["disparity"], depth))

    def tracked_footage(self, batch: range) -> Footage:
        """With the next batch's first frame. Its disparity is measured again, as that batch may not have begun."""
        if batch not in self._tracked:
            footage = self.footage(self.clipped(batch.start, batch.stop + 1), batch)
            if batch.stop in footage.pictures and footage.stereo:
                rig, seam = footage.stereo[batch.start][0], range(batch.stop, batch.stop + 1)
                disparity = estimate_disparity(footage.pictures[batch.stop], self.pictures(seam, 1)[batch.stop], rig)
                footage = Footage(footage.pictures, {**footage.stereo, batch.stop: (rig, disparity)})
            self._tracked[batch] = footage
        return self._tracked[batch]

    def follower(self, batch: range) -> Follower:
        """Tracks run on to the first frame of the next batch, where they are linked."""
        footage = self.footage(self.clipped(batch.start, batch.stop + 1), batch)
        return Follower(segmenter_for(self.recipe), footage, self.settings.track)

    def detector(self, weights: Weights) -> Network:
        return _detector(weights, self.settings.runtime)

    def estimator(self) -> Estimator:
        return _estimator(self.recipe.pose, self.settings.runtime)


def segmenter_for(recipe: Recipe) -> Segmenter:
    return _segmenter(recipe.segmenter, recipe.settings.runtime)


# A worker keeps one model of each kind between tasks.
@lru_cache(maxsize=1)
def _detector(weights: Weights, runtime: Runtime) -> Network:
    return load_networks("detector", weights, runtime)["detect"]


@lru_cache(maxsize=1)
def _segmenter(weights: Weights, runtime: Runtime) -> Segmenter:
    return GrabCut() if weights.is_classic else Sam(load_networks("segmenter", weights, runtime))


@lru_cache(maxsize=1)
def _estimator(weights: Weights, runtime: Runtime) -> Estimator:
    return PartsEstimator(classic_models(weights)) if weights.is_classic else load_estimator(weights, runtime)


@lru_cache(maxsize=3)
def classic_models(weights: Weights) -> Classic:
    return Classic.load(weights.folder())
