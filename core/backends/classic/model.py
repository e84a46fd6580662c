"""A folder of classic models: one safetensors file, which holds arrays and nothing that can run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stereoroto.core.backends.classic.detector import PartsDetector
from stereoroto.core.backends.classic.hog import FEATURES, Features, FramePlanes
from stereoroto.core.backends.classic.masks import Masks
from stereoroto.core.backends.classic.pose import PoseModel
from stereoroto.core.base.detection import Detection
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.torso import Torso
from stereoroto.core.models.weights import CLASSIC_FILE
from stereoroto.core.stereo.motion import Motion, agreement

FORMAT = 1
_MOVING = 2.0
"""What a detection gains, in the SVM's margins, if all of its shape moves and nothing around it does."""


@dataclass(frozen=True)
class ClassicModels:
    """A detector and a pose model for each kind of features that was learnt, and the masks."""

    detectors: Mapping[Features, PartsDetector]
    poses: Mapping[Features, PoseModel]
    masks: Masks

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder's models. Raises InputError if the file is damaged, or of a newer format."""
        groups: dict[str, dict[str, Any]] = {}
        try:
            with safe_open(folder / CLASSIC_FILE, "numpy") as file:
                if (version := json.loads(file.metadata()["stereoroto"])["format"]) != FORMAT:
                    raise InputError(f"The models in {folder} have the newer format {version}; upgrade stereoroto.")
                for key in file.keys():  # noqa: SIM118 - it is not a mapping
                    group, _, name = key.rpartition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).astype(np.float32)
            known = [one for one in FEATURES if one == "hog" or f"detector/{one}" in groups]
            return cls(
                {features: PartsDetector(features, **groups[f"detector/{features}"]) for features in known},
                {features: PoseModel(features, **groups[f"pose/{features}"]) for features in known},
                Masks(**groups["masks"]),
            )
        except (OSError, SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{folder / CLASSIC_FILE} is damaged, or was not made by `stereoroto train`.") from error

    def detect(self, footage: Footage, frame: int) -> list[Detection]:
        """Find the people in a frame, with the richest features that it allows, or else with the help of motion."""
        planes, motion = FramePlanes.of(footage.frame(frame)), Motion.of(footage, frame)

        def moving(torso: Torso) -> float:
            assert motion
            shape = self.masks.universal_mask(torso, footage.box)
            return _MOVING * agreement(motion.apart(shape.box), shape) if shape.box.area else 0

        return self.detectors[self.features_for(planes)].detect(planes, frame, further=moving if motion else None)

    def features_for(self, planes: FramePlanes) -> Features:
        """Choose the richest features that were learnt and that the frame has."""
        return "hog" if planes.disparity is None else list(self.detectors)[-1]


def packed(groups: Mapping[str, Mapping[str, np.ndarray]], facts: Mapping[str, Any]) -> bytes:
    """Serialise groups of arrays as the file's content.

    A group is `masks`, or `detector/` or `pose/` and the features.
    """
    arrays = {f"{group}/{name}": values for group, own in groups.items() for name, values in own.items()}
    halved = {name: np.ascontiguousarray(values, np.float16) for name, values in arrays.items()}
    return save(halved, {"stereoroto": json.dumps({"format": FORMAT, **facts})})
