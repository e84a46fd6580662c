"""What draws one person's mask in one frame: from a box, from clicks, or from what is remembered of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.models.network import Embedding

OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = range(4)
"""The kinds of point in a prompt."""
_FITS = 0.7
"""The IoU of a box with the extent of the mask that fits it."""


@dataclass(frozen=True)
class Memory:
    """What a segmenter keeps of a person from one frame."""

    tokens: Embedding
    places: np.ndarray
    """Where the tokens were, in the picture's pixels, measured from the person's place."""
    pointer: np.ndarray
    """A summary of the person as a whole."""


@dataclass(frozen=True)
class View:
    """A window of one frame, encoded."""

    window: Box
    features: list[Embedding]
    exact: tuple[float, ...] = ()
    """The window's edges before they were rounded, if it was cut out of a larger view."""

    @property
    def corners(self) -> np.ndarray:
        """The top left and the bottom right (x, y)."""
        return np.reshape(self.exact or self.window, (2, 2)).astype(float)


@dataclass(frozen=True)
class Outline:
    """A segmenter's answer for one person in one view."""

    view: View
    coarse: np.ndarray
    """Logits over the view, at the segmenter's own resolution."""
    pointer: np.ndarray
    quality: float
    """The IoU that the segmenter expects of its own mask."""
    present: bool

    @cached_property
    def mask(self) -> Patch:
        window = self.view.window
        logits = _resampled(self.coarse, self._to_coarse(), (window.width, window.height), cv2.INTER_CUBIC)
        return Patch(window, logits.clip(Patch.OUTSIDE, -Patch.OUTSIDE))

    def redrawn(self, mask: Patch) -> Outline:
        """Make the same answer with another mask."""
        logits, to_window = cv2.blur(mask.over(self.view.window), (3, 3)), cv2.invertAffineTransform(self._to_coarse())
        return replace(self, coarse=_resampled(logits, to_window, self.coarse.shape[::-1], cv2.INTER_LINEAR))

    def _to_coarse(self) -> np.ndarray:
        low, high = self.view.corners
        scale = self.coarse.shape[::-1] / (high - low)
        return np.column_stack([np.diag(scale), (self.view.window[:2] - low + 0.5) * scale - 0.5])


class Crop(NamedTuple):
    """A window of a picture to encode, scaled to about so many pixels. Its cost is in proportion to them."""

    picture: np.ndarray
    window: Box
    pixels: float


class Prompt(NamedTuple):
    view: View
    points: Sequence[Any]
    """Each (x, y)."""
    kinds: Sequence[int]


class Query(NamedTuple):
    """A remembered person to look for."""

    view: View
    place: np.ndarray
    """Where they are expected."""
    memories: Sequence[Memory]
    """The one that shows them best, and then the latest first."""


class Segmenter(ABC):
    """The abstract methods take batches, so that a GPU can be given everyone in a frame at once."""

    @abstractmethod
    def encode(self, crops: Sequence[Crop]) -> list[View]: ...

    @abstractmethod
    def answer(self, prompts: Sequence[Prompt]) -> list[list[Outline]]:
        """Draw the things that each prompt may mean, the whole first and then its parts."""

    @abstractmethod
    def recall(self, queries: Sequence[Query]) -> list[list[Outline]]:
        """Draw the things that may be each remembered person."""

    @abstractmethod
    def memorise(self, outlines: Sequence[Outline], places: Sequence[np.ndarray]) -> list[Memory]: ...

    def narrowed(self, view: View, window: Box) -> View:
        """Cut a view down to about a window, if that makes it cheaper to draw in."""
        return view

    def view(self, picture: np.ndarray, window: Box, *, pixels: int) -> View:
        """Encode one window."""
        return self.encode([Crop(picture, window, pixels)])[0]

    def outline_boxes(self, boxes: Sequence[tuple[View, Box, Sequence[Any]]]) -> list[Outline]:
        """Draw the person in each box of a view. With each come points (x, y) that belong to other people."""
        prompts = [
            Prompt(view, [box[:2], box[2:], *others], [TOP_LEFT, BOTTOM_RIGHT, *[OUTSIDE] * len(others)])
            for view, box, others in boxes
        ]
        return [_filling(found, box) for found, (_, box, _) in zip(self.answer(prompts), boxes, strict=True)]

    def prompt(self, view: View, box: Box, *, inside: Sequence[Any] = (), others: Sequence[Any] = ()) -> Outline:
        """Draw the person in one box, who has some points (x, y) and not others."""
        kinds = [TOP_LEFT, BOTTOM_RIGHT, *[INSIDE] * len(inside), *[OUTSIDE] * len(others)]
        return _filling(self.answer([Prompt(view, [box[:2], box[2:], *inside, *others], kinds)])[0], box)

    def warm_up(self) -> None:
        """Answer one click on nothing, so that whatever is loaded or compiled on first use has been."""
        self.click(self.view(np.zeros((64, 64, 3), np.uint8), Box(0, 0, 64, 64), pixels=64**2), [(32, 32)])

    def click(self, view: View, inside: Sequence[Any], outside: Sequence[Any] = ()) -> list[Outline]:
        """Draw the things that have some points (x, y) and not others: the whole, and its parts."""
        return self.answer([Prompt(view, [*inside, *outside], [INSIDE] * len(inside) + [OUTSIDE] * len(outside))])[0]


def _filling(candidates: Sequence[Outline], box: Box) -> Outline:
    """Choose the whole, unless it does not fit the box: a segmenter is surer of a coat than of its owner."""
    whole = candidates[0]
    if whole.mask.extent.iou(box) > _FITS:
        return whole
    return max(candidates, key=lambda one: one.quality / 2 + one.mask.extent.iou(box) + (one.mask.over(box) > 0).mean())


def _resampled(values: np.ndarray, to_source: np.ndarray, size: tuple[int, ...], method: int) -> np.ndarray:
    return cv2.warpAffine(values, to_source, size, flags=method | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE)
