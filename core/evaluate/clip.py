"""A clip folder, which holds either the truth or a result. docs/deliver.md describes it."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

IGNORE = 255


@dataclass(frozen=True)
class Clip:
    folder: Path

    def footage(self) -> list[Path]:
        """A movie or a folder of frames for each eye."""
        names = ("left.mp4", "left", "right.mp4", "right")
        return [self.folder / name for name in names if (self.folder / name).exists()]

    def frames(self, part: str) -> list[int]:
        """Those for which `labels_left`, `labels_right` or `disparity` has a picture."""
        return sorted(int(path.stem) for path in (self.folder / part).glob("*.png"))

    def picture(self, part: str, frame: int) -> np.ndarray:
        return cv2.imdecode(np.fromfile(self.folder / part / f"{frame:06}.png", np.uint8), cv2.IMREAD_UNCHANGED)

    @cached_property
    def people(self) -> dict[tuple[int, int], dict[str, Any]]:
        """By frame and person."""
        path = self.folder / "people.json"
        return {(row["frame"], row["person"]): row for row in json.loads(path.read_bytes())} if path.exists() else {}
