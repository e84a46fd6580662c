"""An exemplar as a tracker and a pose estimator. It finds its performer itself, and so needs no detector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.backends.protocols import Backend, Methods, Needs, NoDetector, PoseEstimator, Setup, Tracker
from stereoroto.core.base.detection import Detection, Recognise
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Patch
from stereoroto.core.base.skeleton import ARMS_MIRRORED, LEGS_MIRRORED
from stereoroto.core.base.tracks import Track
from stereoroto.core.models.cardboard import Exemplar
from stereoroto.core.pose.estimation import PoseSample, PoseSettings, estimate_poses
from stereoroto.core.pose.subject import KeypointModel
from stereoroto.core.tracking.linking import Links, TrackedShot
from stereoroto.core.tracking.segmenter import Segmenter


@dataclass(frozen=True)
class ExemplarTracker:
    exemplar: Exemplar
    settings: ExemplarSettings
    for_fixes: Tracker
    """Its segmenter draws an artist's fixes."""

    needs = Needs(depth=True)

    def ingredients(self) -> dict[str, Any]:
        own = {"exemplar": self.exemplar, "exemplar settings": self.settings.model_dump(exclude={"file"})}
        return own | {name: self.for_fixes.ingredients()[name] for name in ("track settings", "segmenter")}

    def check(self) -> None:
        """Check nothing: the exemplar has been read already, and no other model is loaded until there is a fix."""

    def track(self, footage: Footage, detections: Sequence[Detection], recognise: Recognise) -> list[Track]:
        from stereoroto.core.backends.exemplar.following import follow_performer

        return follow_performer(self.exemplar, footage, self.settings)

    def link(self, shot: TrackedShot) -> Links:
        """Make every batch's track the same person, however long they were gone."""
        return Links({(place, 0): 1 for place in range(len(shot.batches))})

    def segmenter(self) -> Segmenter:
        return self.for_fixes.segmenter()


@dataclass(frozen=True)
class ExemplarPoses:
    """The poses that the tracker found with its masks."""

    settings: PoseSettings
    for_fixes: PoseEstimator
    """It poses whoever an artist adds."""

    mirrorings = (ARMS_MIRRORED, LEGS_MIRRORED)
    """The cardboard model exchanges the arms or the legs alone."""

    @property
    def needs(self) -> Needs:
        return replace(self.for_fixes.needs, tracks=True)

    def ingredients(self) -> dict[str, Any]:
        return self.for_fixes.ingredients()

    def check(self) -> None:
        """Check nothing, as no model is loaded until there is a fix."""

    def estimate(
        self, footage: Footage, masks: Mapping[int, Mapping[int, Patch]], tracks: Mapping[int, Track]
    ) -> list[PoseSample]:
        return estimate_poses(self.keypoint_model, footage, masks, tracks, self.settings)

    def keypoint_model(self) -> KeypointModel:
        return self.for_fixes.keypoint_model()


def _take_over(setup: Setup, methods: Methods) -> Methods:
    """Replace the methods that find people if the setup has an exemplar. The earlier ones are kept for fixes."""
    if setup.exemplar is None:
        return methods
    table = setup.settings.table
    tracker = ExemplarTracker(setup.exemplar, table(ExemplarSettings), methods.tracker)
    return Methods(NoDetector(), tracker, ExemplarPoses(table(PoseSettings), methods.pose), methods.matter)


EXEMPLAR = Backend(_take_over, settings={"exemplar": ExemplarSettings})
