"""Models of the real shapes with random weights, for a machine that the real ones cannot reach.

What the tracker does next depends on what the networks answer. So they are run for their time, and a rendered clip's
true labels answer in their place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import transformers

from stereoroto.core.backends.neural.backend import NeuralDetector, NeuralTracker
from stereoroto.core.base.detection import PERSON, Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.tracking.segmenter import TOP_LEFT, Crop, Memory, Outline, Prompt, Query, Segmenter, View

Truth = Mapping[int, np.ndarray]
"""Each picture's true labels, by its `id`."""


def random_models(folder: Path) -> dict[str, Path]:
    """Save a detector and a segmenter of the default models' shapes."""
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    names = dict(enumerate([PERSON, *map(str, range(90))]))
    detector = transformers.DetrForObjectDetection(transformers.DetrConfig(backbone_config=backbone, id2label=names))
    for part in (detector, transformers.DetrImageProcessor()):
        part.save_pretrained(folder / "detector")
    transformers.Sam2VideoModel(transformers.Sam2VideoConfig()).save_pretrained(folder / "segmenter")
    return {kind: folder / kind for kind in ("detector", "segmenter")}


@dataclass(frozen=True)
class ToldDetector(NeuralDetector):
    truth: Truth

    def detect(self, footage: Footage) -> list[Detection]:
        super().detect(footage)
        shown = {at: self.truth[id(footage.pictures[at])] for at in spaced(footage.frames, self.settings.every)}
        return [Detection(at, box, 0.995) for at, labels in shown.items() for box in regions(labels).values()]

    def recognise(self, picture: np.ndarray, mask: Patch, label: str = PERSON) -> float:
        super().recognise(picture, mask, label)
        return 1


@dataclass(frozen=True)
class ToldTracker(NeuralTracker):
    truth: Truth

    def segmenter(self) -> Segmenter:
        return _ToldSegmenter(super().segmenter(), self.truth)


class _ToldSegmenter(Segmenter):
    """An outline's pointer is filled with its person's label."""

    def __init__(self, sam: Segmenter, truth: Truth) -> None:
        self._sam, self._truth, self._labels = sam, truth, dict[int, np.ndarray]()

    def encode(self, crops: Sequence[Crop]) -> list[View]:
        views = self._sam.encode(crops)
        self._labels |= {id(view): self._truth[id(crop.picture)] for view, crop in zip(views, crops, strict=True)}
        return views

    def narrowed(self, view: View, window: Box) -> View:
        self._labels[id(narrow := self._sam.narrowed(view, window))] = self._labels[id(view)]
        return narrow

    def answer(self, prompts: Sequence[Prompt]) -> list[list[Outline]]:
        return list(map(self._drawn, self._sam.answer(prompts), map(self._meant, prompts), strict=True))

    def recall(self, queries: Sequence[Query]) -> list[list[Outline]]:
        return list(
            map(self._drawn, self._sam.recall(queries), (one.memories[0].pointer[0] for one in queries), strict=True)
        )

    def memorise(self, outlines: Sequence[Outline], places: Sequence[np.ndarray]) -> list[Memory]:
        return self._sam.memorise(outlines, places)

    def _meant(self, prompt: Prompt) -> int:
        labels, corners = self._labels[id(prompt.view)], np.ravel(prompt.points).astype(int).tolist()
        if prompt.kinds[0] != TOP_LEFT:
            return labels[corners[1], corners[0]] or -1
        boxes = regions(labels)
        return max(boxes, key=lambda person: boxes[person].iou(Box(*corners[:4])))

    def _drawn(self, outlines: Sequence[Outline], person: int) -> list[Outline]:
        first = outlines[0]
        inside = self._labels[id(first.view)][first.view.window.slices] == person
        coarse = cv2.resize(16 * inside.astype(np.float32) - 8, first.coarse.shape[::-1], interpolation=cv2.INTER_AREA)
        pointer = np.full_like(first.pointer, person)
        return [Outline(first.view, coarse, pointer, 0.9, bool(inside.any())) for _ in outlines]
