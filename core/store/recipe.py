"""Fingerprints: a name for each stage's output that changes when anything that it depends on does."""

import hashlib
import json
import math
from typing import Any, Literal, Self, get_args

from stereoroto.core.exemplar.cardboard import Exemplar, load_exemplar
from stereoroto.core.frozen import Frozen
from stereoroto.core.media.shots import Shot
from stereoroto.core.people.detector import DetectSettings
from stereoroto.core.people.weights import Weights, resolve
from stereoroto.core.settings import Settings

Stage = Literal["disparity", "detect", "track", "link", "correct", "cut", "pose", "matte", "people"]
STAGES: tuple[Stage, ...] = get_args(Stage)

INPUTS: dict[Stage, tuple[Stage, ...]] = {
    "disparity": (),
    "detect": (),
    "track": ("disparity", "detect"),
    "link": ("track",),
    "correct": ("link",),
    "cut": ("correct",),
    "pose": ("cut",),
    "matte": ("cut",),
    "people": ("pose",),
}
VERSIONS: dict[Stage, int] = dict.fromkeys(STAGES, 1)
"""Raise a stage's version when its code changes so that stored results are worth redoing. That reruns every film."""


class Recipe(Frozen):
    """All that decides a film's result, with each model pinned to its content."""

    footage: str
    """The film's identity."""
    settings: Settings
    detector: Weights | None
    """None if the run follows an exemplar."""
    segmenter: Weights
    pose: Weights
    exemplar: Exemplar | None = None
    fixes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """The keys of one shot's fixes: those that change mattes, and those that only name people."""

    @classmethod
    def resolved(cls, footage: str, settings: Settings) -> Self:
        exemplar = None if settings.exemplar.file is None else load_exemplar(settings.exemplar.file)
        detector = None if exemplar else resolve(settings.models.detector)
        models = {
            "detector": detector,
            "segmenter": resolve(settings.models.segmenter),
            "pose": resolve(settings.models.pose),
        }
        return cls.model_validate({"footage": footage, "settings": settings, "exemplar": exemplar, **models})

    @property
    def detect_settings(self) -> DetectSettings:
        every = self.settings.parts.every if self.segmenter.is_classic else self.settings.detect.every
        return self.settings.detect.model_copy(update={"every": every})

    def inputs(self, stage: Stage) -> tuple[Stage, ...]:
        sees_depth = stage == "detect" and self.detector and self.detector.is_classic
        return ("disparity",) if sees_depth else INPUTS[stage]

    def ingredients(self, stage: Stage) -> dict[str, Any]:
        """What a stage itself depends on, by the name that a user would give for a change in it."""
        settings, precision = self.settings, self.settings.runtime.precision
        finding: dict[str, Any] = {}
        tracking: dict[str, Any] = {"track settings": settings.track, "segmenter": self.segmenter.digest}
        posing = {"pose settings": settings.pose, "pose model": self.pose.digest}
        if self.detector:
            finding = {"detect settings": (self.detect_settings, precision), "detector": self.detector.digest}
            tracking |= {"parts settings": settings.parts, **posing} if self.segmenter.is_classic else {}
        else:
            tracking |= {"exemplar": self.exemplar, "exemplar settings": settings.exemplar.model_dump(exclude={"file"})}
        own: dict[Stage, dict[str, Any]] = {
            "disparity": {},
            "detect": finding,
            "track": tracking,
            "link": {},
            "correct": {"fixes": self.fixes},
            "cut": {"cut settings": settings.cut},
            "pose": posing,
            "matte": {"matte settings": settings.matte},
            "people": {"names": self.names},
        }
        sizes = {"batch size": settings.batch, "working size": settings.media.pixels}
        return {"source": self.footage, **sizes, "program": VERSIONS[stage], **own[stage]}

    def fingerprints(self, shot: Shot) -> dict[Stage, str]:
        prints: dict[Stage, str] = {}
        for stage in STAGES:
            inputs = [prints[before] for before in self.inputs(stage)]
            prints[stage] = fingerprint(stage, shot.start, shot.stop, self.ingredients(stage), inputs)
        return prints

    def ingredient_prints(self, shot: Shot) -> dict[str, str]:
        parts = {name: part for stage in STAGES for name, part in self.ingredients(stage).items()}
        return {name: fingerprint(part) for name, part in (parts | {"program": VERSIONS}).items()}


def fingerprint(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=lambda model: model.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def batches(frames: range, most: int) -> list[range]:
    """Even batches, so that a shot just over the size does not end in a scrap."""
    size = math.ceil(len(frames) / math.ceil(len(frames) / most))
    return [frames[start : start + size] for start in range(0, len(frames), size)]
