"""The networks as a detector, a tracker and a pose estimator. They are the default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from stereoroto.core.backends.neural.classes import Classes
from stereoroto.core.backends.neural.detector import detect, score_cut_out
from stereoroto.core.backends.neural.keypoints import check_keypoint_model, load_keypoint_model
from stereoroto.core.backends.neural.matting import NeuralMatter
from stereoroto.core.backends.neural.sam import Sam
from stereoroto.core.backends.protocols import Methods, Needs, NoDetector, Setup
from stereoroto.core.base.detection import PERSON, Detection, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.base.tracks import Track
from stereoroto.core.matting.settings import MatteSettings
from stereoroto.core.models.runtime import Runtime, check_networks, computed_by, load_networks
from stereoroto.core.models.weights import Weights
from stereoroto.core.pose.estimation import PoseSample, PoseSettings, estimate_poses
from stereoroto.core.pose.subject import KeypointModel
from stereoroto.core.tracking.linking import Links, TrackedShot, link_tracks
from stereoroto.core.tracking.segmenter import Segmenter
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings
from stereoroto.core.tracking.sweeps import follow, track_people

# A worker keeps a detector, a segmenter and a pose model between tasks.
_networks = lru_cache(maxsize=2)(load_networks)
_keypoint_model = lru_cache(maxsize=1)(load_keypoint_model)


def neural_methods(setup: Setup) -> Methods:
    table, runtime = setup.settings.table, setup.settings.table(Runtime)
    return Methods(
        NeuralDetector(setup.detector, runtime, table(DetectSettings)) if setup.detector else NoDetector(),
        NeuralTracker(setup.segmenter, runtime, table(TrackSettings)),
        NeuralPoses(setup.pose, runtime, table(PoseSettings)),
        NeuralMatter(setup.matte, runtime, table(MatteSettings)),
    )


@dataclass(frozen=True)
class NeuralDetector:
    weights: Weights
    runtime: Runtime
    settings: DetectSettings

    needs = Needs(next_frame=True)

    def ingredients(self) -> dict[str, Any]:
        return {"detect settings": self.settings, "detector": self.weights.digest, **computed_by(self.runtime)}

    def check(self) -> None:
        check_networks("detector", self.weights, self.runtime)
        _classes(self.weights).check(self.settings.find)

    def detect(self, footage: Footage) -> list[Detection]:
        network = _networks("detector", self.weights, self.runtime)["detect"]
        pictures = {frame: footage.pictures[frame] for frame in spaced(footage.frames, self.settings.every)}
        return detect(network, pictures, self.settings, _classes(self.weights))

    def recognise(self, picture: np.ndarray, mask: Patch, label: str = PERSON) -> float:
        network = _networks("detector", self.weights, self.runtime)["detect"]
        return score_cut_out(network, picture, mask, _classes(self.weights), label)

    def at_interval(self, frames: int) -> NeuralDetector:
        return replace(self, settings=self.settings.model_copy(update={"every": frames}))


@dataclass(frozen=True)
class NeuralTracker:
    weights: Weights
    runtime: Runtime
    settings: TrackSettings

    needs = Needs(depth=True, next_frame=True, detections=True, props=True, right_eye=True)

    def ingredients(self) -> dict[str, Any]:
        return {"track settings": self.settings, "segmenter": self.weights.digest, **computed_by(self.runtime)}

    def check(self) -> None:
        check_networks("segmenter", self.weights, self.runtime)

    def track(self, footage: Footage, detections: Sequence[Detection], recognise: Recognise) -> list[Track]:
        return track_people(self.segmenter(), footage, detections, recognise, self.settings)

    def link(self, shot: TrackedShot) -> Links:
        return link_tracks(shot, partial(follow, self.segmenter(), settings=self.settings))

    def segmenter(self) -> Segmenter:
        return Sam(_networks("segmenter", self.weights, self.runtime))


@dataclass(frozen=True)
class NeuralPoses:
    """Poses from a network. None are taken from the tracker, since a network does better on the cut's masks."""

    weights: Weights
    runtime: Runtime
    settings: PoseSettings

    needs = Needs()
    mirrorings = (MIRRORED,)
    """A network mistakes a whole front for a back."""

    def ingredients(self) -> dict[str, Any]:
        return {"pose settings": self.settings, "pose model": self.weights.digest, **computed_by(self.runtime)}

    def check(self) -> None:
        check_keypoint_model(self.weights, self.runtime)

    def estimate(
        self, footage: Footage, masks: Mapping[int, Mapping[int, Patch]], tracks: Mapping[int, Track]
    ) -> list[PoseSample]:
        return estimate_poses(self.keypoint_model, footage, masks, {}, self.settings)

    def keypoint_model(self) -> KeypointModel:
        return _keypoint_model(self.weights, self.runtime)


@lru_cache(maxsize=1)
def _classes(weights: Weights) -> Classes:
    return Classes.of(weights.folder())
