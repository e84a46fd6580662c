"""What a detection network's scores mean: its classes, and how high it scores them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from stereoroto.core.base.detection import FAINTEST, PERSON, Kind
from stereoroto.core.base.errors import InputError

_PROPS: dict[Kind, set[str]] = {
    "worn": {"backpack", "handbag", "tie", "umbrella", "tennis racket", "baseball bat", "baseball glove"},
    "held": {"bottle", "wine glass", "cup", "cell phone", "book", "suitcase", "knife", "fork", "spoon", "remote"},
}
"""COCO's classes that are part of a person's matte, unless they are to have their own."""


class ScoreRange(NamedTuple):
    """What a kind of model scores. Settings and thresholds are on DETR's scale, to which the others are brought."""

    faint: float
    sure: float
    clear: float
    """For a person in a clear photograph."""

    def as_detr(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, [0, *self, 1], [0, *DETR, 1])


DETR = ScoreRange(FAINTEST, 0.9, 0.999)
_RT_DETR = ScoreRange(0.3, 0.6, 0.96)
_FOCAL = ScoreRange(0.2, 0.45, 0.82)
_RANGES = {"detr": DETR, "yolos": DETR, "rt_detr": _RT_DETR, "rt_detr_v2": _RT_DETR, "d_fine": _RT_DETR}


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    """In the order of the network's scores."""
    scale: ScoreRange = DETR

    @classmethod
    def of(cls, folder: Path) -> Self:
        """Read those of the model in a folder. A kind that is not known is taken to score like Conditional DETR."""
        config = json.loads((folder / "config.json").read_bytes())
        labels = sorted(config.get("id2label", {}).items(), key=lambda item: int(item[0]))
        return cls(tuple(name.lower() for _, name in labels), _RANGES.get(config["model_type"], _FOCAL))

    def check(self, wanted: Sequence[str]) -> None:
        """Raise InputError unless it has every wanted class."""
        if unknown := next((name for name in wanted if name not in self.names), None):
            close = get_close_matches(unknown, self.names)
            hint = f"perhaps {' or '.join(close)}" if close else f"it has {', '.join(sorted({*self.names} - {'n/a'}))}"
            raise InputError(f"The detector has no class called {unknown}; {hint}.")

    def best(self, scores: np.ndarray, names: set[str]) -> np.ndarray:
        """Score each query as any of some classes, on DETR's scale."""
        return self.scale.as_detr(scores[:, [name in names for name in self.names]].max(axis=1, initial=0))

    def sought(self, wanted: Sequence[str]) -> list[tuple[Kind, str, set[str]]]:
        """List the kind, the label and the classes of each sort of detection that some wanted classes call for."""
        people: dict[Kind, set[str]] = {"person": {PERSON}, **_PROPS} if PERSON in wanted else {}
        things = [name for name in wanted if name != PERSON]
        sorts = [(kind, PERSON, names.difference(things)) for kind, names in people.items()]
        return [*sorts, *(("thing", name, {name}) for name in things)]
