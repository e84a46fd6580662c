"""What a back end gives the pipeline: a detector, a tracker, a pose estimator or a matter. Each says what it needs.

Making one is cheap. It loads its models when it is first run, and a worker keeps them between tasks.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from pydantic import Field

from stereoroto.core.base.detection import PERSON, Detection, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frozen import Frozen, Tables
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.matte import Matte
from stereoroto.core.base.tracks import Track
from stereoroto.core.matting.views import View
from stereoroto.core.models.cardboard import Exemplar
from stereoroto.core.models.weights import EDGES, Weights, resolve
from stereoroto.core.pose.estimation import PoseSample
from stereoroto.core.pose.subject import KeypointModel
from stereoroto.core.tracking.linking import Links, TrackedShot
from stereoroto.core.tracking.segmenter import Segmenter


@dataclass(frozen=True)
class Needs:
    """What a method is given, beside the left eye's pictures of one batch."""

    depth: bool = False
    """Disparity, where the film has it."""
    next_frame: bool = False
    """The first frame of the next batch, on which tracks are joined."""
    detections: bool = False
    props: bool = False
    """Detections of what people wear and carry, beside those of people."""
    right_eye: bool = False
    """A second run, on the right eye, for whoever the left cannot vouch for."""
    tracks: bool = False
    """Everyone's keyframes, after the artist's fixes."""


class Method(Protocol):
    @property
    def needs(self) -> Needs: ...

    def ingredients(self) -> dict[str, Any]:
        """List the settings and models that decide its output, each by the name that `status` gives a change in it."""

    def check(self) -> None:
        """Raise InputError if its models cannot be loaded."""


class Detector(Method, Protocol):
    def detect(self, footage: Footage) -> list[Detection]:
        """Find boxes around people on some of the frames, in order of time."""

    def recognise(self, picture: np.ndarray, mask: Patch, label: str = PERSON) -> float:
        """Score whether a mask, seen alone, is of a class. A detector that cannot tell says 1."""

    def at_interval(self, frames: int) -> Detector:
        """Make the same detector, looking once in so many frames."""


class Tracker(Method, Protocol):
    def track(self, footage: Footage, detections: Sequence[Detection], recognise: Recognise) -> list[Track]:
        """Draw each person on keyframes of one batch. `recognise` is the detector's."""

    def link(self, shot: TrackedShot) -> Links:
        """Tell which tracks of a shot's batches are one person."""

    def segmenter(self) -> Segmenter:
        """Load what draws and follows an artist's clicks."""


class PoseEstimator(Method, Protocol):
    @property
    def mirrorings(self) -> Sequence[np.ndarray]:
        """The ways in which it may mistake left for right, each as a permutation of the keypoints."""

    def estimate(
        self, footage: Footage, masks: Mapping[int, Mapping[int, Patch]], tracks: Mapping[int, Track]
    ) -> list[PoseSample]:
        """Estimate everyone's pose on some of their frames. `masks` are by person, then by frame."""

    def keypoint_model(self) -> KeypointModel:
        """Load what finds one person's keypoints in one picture."""


class Matter(Method, Protocol):
    def other_views(self, frame: int, eye: int, frames: range, eyes: int) -> list[tuple[int, int]]:
        """Choose the frames and eyes that it is to be shown beside one, from a shot's."""

    def matte(self, own: View, others: Sequence[View], order: Sequence[int]) -> Matte:
        """Make the soft edges of one view, at the source's size. `order` has its people from front to back."""


class NoDetector:
    """The detector of a tracker that needs no detections."""

    needs = Needs()

    def ingredients(self) -> dict[str, Any]:
        return {}

    def check(self) -> None:
        pass

    def detect(self, footage: Footage) -> list[Detection]:
        return []

    def recognise(self, picture: np.ndarray, mask: Patch, label: str = PERSON) -> float:
        return 1

    def at_interval(self, frames: int) -> NoDetector:
        return self


@dataclass(frozen=True)
class Methods:
    """The four that a run uses. They may come from different back ends."""

    detector: Detector
    tracker: Tracker
    pose: PoseEstimator
    matter: Matter


class Setup(Frozen):
    """A run's settings, with each model pinned to its content."""

    settings: Tables
    detector: Weights | None
    """None if nothing is to be detected."""
    segmenter: Weights
    pose: Weights
    matte: Weights = Field(default_factory=lambda: resolve(EDGES))
    """A recipe of 0.1.0 names none."""
    exemplar: Exemplar | None = None


@dataclass(frozen=True)
class Backend:
    """A way of finding people that takes the place of the networks when a setup calls for it."""

    take_over: Callable[[Setup, Methods], Methods]
    """Put its own methods in place of those chosen so far, wherever the setup calls for them."""
    settings: Mapping[str, type[Frozen]] = field(default_factory=dict)
    """Its tables in the settings file, by name."""
