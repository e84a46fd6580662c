"""The classic models as a detector, a tracker and a pose estimator. Each takes the slot that names such a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from stereoroto.core.backends.classic.estimator import PartsEstimator
from stereoroto.core.backends.classic.grabcut import GrabCut
from stereoroto.core.backends.classic.model import ClassicModels
from stereoroto.core.backends.classic.settings import PartsSettings
from stereoroto.core.backends.classic.tracking import PartsTracker
from stereoroto.core.backends.protocols import Backend, Methods, Needs, PoseEstimator, Setup
from stereoroto.core.base.detection import PERSON, Detection, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.frozen import Tables
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.matte import Matte
from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.base.tracks import Track
from stereoroto.core.matting.band import soften
from stereoroto.core.matting.settings import MatteSettings
from stereoroto.core.matting.views import View
from stereoroto.core.models.weights import Weights
from stereoroto.core.pose.estimation import PoseSample, PoseSettings, estimate_poses
from stereoroto.core.pose.subject import KeypointModel
from stereoroto.core.tracking.linking import Links, TrackedShot, link_tracks
from stereoroto.core.tracking.segmenter import Segmenter
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings


@dataclass(frozen=True)
class ClassicDetector:
    weights: Weights
    every: int

    needs = Needs(depth=True, next_frame=True)

    def ingredients(self) -> dict[str, Any]:
        return {"detect settings": self.every, "detector": self.weights.digest}

    def check(self) -> None:
        _load(self.weights)

    def detect(self, footage: Footage) -> list[Detection]:
        models, frames = _load(self.weights), spaced(footage.frames, self.every)
        return [found for frame in frames for found in models.detect(footage, frame)]

    def recognise(self, picture: np.ndarray, mask: Patch, label: str = PERSON) -> float:
        return 1  # It knows only whole, upright people in their surroundings.

    def at_interval(self, frames: int) -> ClassicDetector:
        return replace(self, every=frames)


@dataclass(frozen=True)
class ClassicTracker:
    weights: Weights
    pose: PoseEstimator
    """Its masks are laid on this estimator's poses."""
    settings: Tables

    needs = Needs(depth=True, next_frame=True, detections=True)

    def ingredients(self) -> dict[str, Any]:
        table = self.settings.table
        own = {"track settings": table(TrackSettings), "parts settings": table(PartsSettings)}
        return own | {"segmenter": self.weights.digest} | self.pose.ingredients()

    def check(self) -> None:
        _load(self.weights)

    def track(self, footage: Footage, detections: Sequence[Detection], recognise: Recognise) -> list[Track]:
        table, masks = self.settings.table, _load(self.weights).masks
        tracker = PartsTracker(footage, self.pose.keypoint_model(), masks, table(PartsSettings), table(PoseSettings))
        return tracker.track(detections, table(TrackSettings).threshold)

    def link(self, shot: TrackedShot) -> Links:
        return link_tracks(shot)

    def segmenter(self) -> Segmenter:
        return GrabCut()


@dataclass(frozen=True)
class ClassicPoses:
    weights: Weights
    settings: PoseSettings
    has_tracked: bool
    """Whether the tracker laid its masks on this model's poses. Asked again, the model would only say the same."""

    mirrorings = (MIRRORED,)

    @property
    def needs(self) -> Needs:
        return Needs(depth=True, tracks=self.has_tracked)

    def ingredients(self) -> dict[str, Any]:
        return {"pose settings": self.settings, "pose model": self.weights.digest}

    def check(self) -> None:
        _load(self.weights)

    def estimate(
        self, footage: Footage, masks: Mapping[int, Mapping[int, Patch]], tracks: Mapping[int, Track]
    ) -> list[PoseSample]:
        return estimate_poses(self.keypoint_model, footage, masks, tracks, self.settings)

    def keypoint_model(self) -> KeypointModel:
        return PartsEstimator(_load(self.weights))


@lru_cache(maxsize=3)
def _load(weights: Weights) -> ClassicModels:
    return ClassicModels.load(weights.folder())


@dataclass(frozen=True)
class BandMatter:
    """Soft edges on a narrow band, with no network."""

    sweeps: int

    needs = Needs()

    def ingredients(self) -> dict[str, Any]:
        return {"matte settings": self.sweeps, "matte model": "classic"}

    def check(self) -> None:
        pass

    def other_views(self, frame: int, eye: int, frames: range, eyes: int) -> list[tuple[int, int]]:
        return [(other, eye) for other in (frame - 1, frame + 1) if other in frames]

    def matte(self, own: View, others: Sequence[View], order: Sequence[int]) -> Matte:
        return soften(own.labels, [other.labels for other in others], own.picture.source, self.sweeps)


def _take_over(setup: Setup, methods: Methods) -> Methods:
    """Put the classic methods into each slot whose model is a folder of classic models."""
    table, (detector, tracker, pose) = setup.settings.table, (methods.detector, methods.tracker, methods.pose)
    if setup.detector and setup.detector.is_classic:
        detector = ClassicDetector(setup.detector, table(DetectSettings).every)
    if setup.pose.is_classic:
        pose = ClassicPoses(setup.pose, table(PoseSettings), has_tracked=setup.segmenter.is_classic)
    if setup.segmenter.is_classic:
        detector = detector.at_interval(table(PartsSettings).every)
        tracker = ClassicTracker(setup.segmenter, pose, setup.settings)
    sweeps = table(MatteSettings).sweeps
    return Methods(
        detector, tracker, pose, BandMatter(sweeps) if setup.matte.is_classic or not sweeps else methods.matter
    )


CLASSIC = Backend(_take_over, settings={"parts": PartsSettings})
