"""Fingerprints: a name for each stage's output that changes when anything that it depends on does."""

import hashlib
import json
import math
from typing import Any, Literal, Self, get_args

from stereoroto.core.frozen import Frozen
from stereoroto.core.media.shots import Shot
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
"""Raise a stage's version with any change to the code that changes its output."""


class Recipe(Frozen):
    """All that decides a film's result, with each model pinned to its content."""

    footage: str
    """The film's identity."""
    settings: Settings
    detector: Weights
    segmenter: Weights
    pose: Weights
    fixes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """The keys of one shot's fixes: those that change mattes, and those that only name people."""

    @classmethod
    def resolved(cls, footage: str, settings: Settings) -> Self:
        models: dict[str, Any] = {job: resolve(source) for job, source in settings.models}
        return cls(footage=footage, settings=settings, **models)

    def ingredients(self, stage: Stage) -> dict[str, Any]:
        """What a stage itself depends on, by the name that a user would give for a change in it."""
        settings, precision = self.settings, self.settings.runtime.precision
        own: dict[Stage, dict[str, Any]] = {
            "disparity": {},
            "detect": {"detect settings": (settings.detect, precision), "detector": self.detector.digest},
            "track": {"track settings": settings.track, "segmenter": self.segmenter.digest},
            "link": {},
            "correct": {"fixes": self.fixes},
            "cut": {"cut settings": settings.cut},
            "pose": {"pose settings": settings.pose, "pose model": self.pose.digest},
            "matte": {"matte settings": settings.matte},
            "people": {"names": self.names},
        }
        sizes = {"batch size": settings.batch, "working size": settings.media.pixels}
        return {"source": self.footage, **sizes, "program": VERSIONS[stage], **own[stage]}

    def fingerprints(self, shot: Shot) -> dict[Stage, str]:
        prints: dict[Stage, str] = {}
        for stage in STAGES:
            inputs = [prints[before] for before in INPUTS[stage]]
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
