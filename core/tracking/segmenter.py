"""One person's mask in one frame, from a box, from clicks, or from what is remembered of them. SAM 2 is the default."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch


@dataclass(frozen=True)
class Memory:
    """What SAM keeps of a person from one frame."""

    tokens: np.ndarray
    """(n, 64)."""
    places: np.ndarray
    """(n, 2): where each token was, in the picture's pixels, measured from the person's place."""
    pointer: np.ndarray
    """(256,): a summary of the person as a whole."""


@dataclass(frozen=True)
class View:
    """A window of one frame, encoded."""

    window: Box
    features: list[np.ndarray]

    @property
    def token_size(self) -> np.ndarray:
        """A token's width and height in the picture's pixels."""
        rows, columns = self.features[-1].shape[2:]
        return np.array([self.window.width / columns, self.window.height / rows])

    def in_tokens(self, points: np.ndarray) -> np.ndarray:
        return (points - self.window.centre) / self.token_size


@dataclass(frozen=True)
class Outline:
    """SAM's answer for one person in one view."""

    view: View
    coarse: np.ndarray
    """Logits at a quarter of the network's input size."""
    pointer: np.ndarray
    quality: float
    """The IoU that SAM expects of its own mask."""
    present: bool

    @cached_property
    def mask(self) -> Patch:
        window = self.view.window
        logits = cv2.resize(self.coarse, (window.width, window.height), interpolation=cv2.INTER_CUBIC)
        return Patch(window, logits.clip(Patch.OUTSIDE, -Patch.OUTSIDE))

    def redrawn(self, mask: Patch) -> "Outline":
        coarse = cv2.resize(mask.over(self.view.window), self.coarse.shape[::-1], interpolation=cv2.INTER_AREA)
        return replace(self, coarse=coarse)


class Segmenter(ABC):
    @abstractmethod
    def view(self, picture: np.ndarray, window: Box, *, pixels: int) -> View:
        """Encode a window of the picture, scaled to about so many pixels. The cost is in proportion to them."""

    def prompt(self, view: View, box: Box, *, others: Sequence[np.ndarray] = ()) -> Outline:
        """The person in a box. `others` are points (x, y) that belong to other people."""
        outlines = self._answers(view, [box[:2], box[2:], *others], [2, 3] + [0] * len(others))
        # SAM is as sure of a shirt, or of the wall too, as of the person. So a mask must also fit the box and fill it.
        return max(outlines, key=lambda one: one.quality + one.mask.extent.iou(box) + (one.mask.over(box) > 0).mean())

    def click(self, view: View, inside: Sequence[Any], outside: Sequence[Any] = ()) -> list[Outline]:
        """SAM's candidates for the thing that has some points (x, y) and not others: a part of it, or the whole."""
        return self._answers(view, [*inside, *outside], [1] * len(inside) + [0] * len(outside))

    @abstractmethod
    def recall(self, view: View, place: np.ndarray, anchor: Memory, recent: Sequence[Memory]) -> Outline:
        """The remembered person, who is expected at `place`. `recent` starts with the latest memory."""

    @abstractmethod
    def memorise(self, outline: Outline, place: np.ndarray) -> Memory: ...

    @abstractmethod
    def _answers(self, view: View, points: Sequence[Any], kinds: Sequence[int]) -> list[Outline]:
        """A kind is 0 for outside, 1 for inside, and 2 and 3 for the corners of a box."""
