"""One labelled picture as training holds it: a file of arrays at the working size."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from stereoroto.core.backends.classic.body import parts_of
from stereoroto.core.backends.classic.hog import FramePlanes
from stereoroto.core.base.disparity import STEPS, Disparity
from stereoroto.core.base.files import whole_file
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.base.torso import Torso
from stereoroto.core.media.clip_folder import is_in_sight

_SHORTEST = 24
"""The torso, in pixels, under which a person has too little detail to learn from."""


@dataclass(frozen=True)
class Example:
    """A person to learn from."""

    box: Box
    torso: Torso
    parts: np.ndarray
    hidden: np.ndarray
    label: int
    """Their value in the sample's labels, or 0 if they have no mask."""


def is_example(keypoints: np.ndarray) -> bool:
    """Tell whether a person is large enough, and enough in view, to learn from."""
    return bool((torso := Torso.of(keypoints)) and torso.size >= _SHORTEST and is_in_sight(keypoints))


@dataclass(frozen=True)
class Sample:
    """A labelled picture's people. Its pictures stay on the disk until they are asked for."""

    path: Path
    width: int
    has_depth: bool
    ids: np.ndarray
    boxes: np.ndarray
    keypoints: np.ndarray
    """(person, 17, 3), with COCO's 0, 1 and 2."""
    is_mirrored: bool = False

    @staticmethod
    def write(
        path: Path, grey: np.ndarray, disparity: Disparity | None, labels: np.ndarray, **people: np.ndarray
    ) -> None:
        """Write a sample's file. `people` are the arrays `ids`, `boxes` and `keypoints`."""
        arrays = {"grey": grey, "labels": labels, **people} | ({"steps": disparity.steps} if disparity else {})
        with whole_file(path) as partial:
            np.savez(partial, allow_pickle=False, width=grey.shape[1], **arrays)

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(
                path, int(arrays["width"]), "steps" in arrays, arrays["ids"], arrays["boxes"], arrays["keypoints"]
            )

    def mirrored(self) -> Sample:
        """Flip the sample left to right, which also exchanges its people's left and right keypoints."""
        boxes, keypoints = self.boxes.copy(), self.keypoints[:, MIRRORED]
        boxes[:, [2, 0]], keypoints[..., 0] = self.width - self.boxes[:, [0, 2]], self.width - 1 - keypoints[..., 0]
        return replace(self, boxes=boxes, keypoints=keypoints, is_mirrored=not self.is_mirrored)

    def planes(self) -> FramePlanes:
        return FramePlanes(
            self._picture("grey"), self._picture("steps") / np.float32(STEPS) if self.has_depth else None
        )

    def labels(self) -> np.ndarray:
        return self._picture("labels")

    @cached_property
    def examples(self) -> list[Example]:
        return [
            Example(Box(*box), torso, *parts_of(pose * [1, 1, 0.4]), label)
            for label, box, pose in zip(self.ids.tolist(), self.boxes.tolist(), self.keypoints, strict=True)
            if is_example(pose) and (torso := Torso.of(pose))
        ]

    @cached_property
    def torsos(self) -> list[Torso]:
        return list(filter(None, map(Torso.of, self.keypoints)))

    @cached_property
    def unsure(self) -> list[Box]:
        """The boxes around crowds, and around people whose torso is unknown."""
        return [Box(*box) for box, pose in zip(self.boxes.tolist(), self.keypoints, strict=True) if not Torso.of(pose)]

    def _picture(self, name: str) -> np.ndarray:
        with np.load(self.path) as arrays:
            return np.ascontiguousarray(arrays[name][:, :: -1 if self.is_mirrored else 1])
