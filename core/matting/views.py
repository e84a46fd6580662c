"""One picture with its labels, as the edge network looks at it and lines others up with it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from stereoroto.core.matting.features import coded, with_code
from stereoroto.core.matting.fields import Size, halved, resized, signed_distance, size_of
from stereoroto.core.stereo.flow import dense_flow


class Picture:
    """One eye of one frame. What is derived from it is kept, since it serves several frames."""

    def __init__(self, source: np.ndarray, working_size: Size) -> None:
        """`source` is the active picture at the source's size, as uint8 RGB."""
        self.source, self._working_size = source, working_size
        self._flows = WeakKeyDictionary[Picture, np.ndarray]()

    @cached_property
    def working(self) -> np.ndarray:
        return resized(self.source, self._working_size)

    @cached_property
    def grey(self) -> np.ndarray:
        """At the working size."""
        return cv2.cvtColor(self.working, cv2.COLOR_RGB2GRAY)

    def rough_flow(self, other: Picture) -> np.ndarray:
        """Find the flow to another picture, in pixels of the working size, at half of that size."""
        if other not in self._flows:
            greys = (resized(one.grey, halved(self._working_size)) for one in (self, other))
            self._flows[other] = 2 * dense_flow(*greys, fine=False)
        return self._flows[other]


@dataclass(frozen=True, eq=False)
class Cutout:
    """A picture with one mask, at the working size."""

    picture: Picture
    mask: np.ndarray
    _levels: dict[Size, np.ndarray] = field(default_factory=dict)

    @cached_property
    def distance(self) -> np.ndarray:
        """From the mask's outline, positive inside."""
        return signed_distance(self.mask)

    @cached_property
    def _code(self) -> np.ndarray:
        return coded(self.distance)

    def at(self, size: Size) -> np.ndarray:
        """Scale the picture to a size, with the mask's code as a fourth channel."""
        if size not in self._levels:
            nearest = self.picture.working if size[0] <= self.mask.shape[1] else self.picture.source
            self._levels[size] = with_code(resized(nearest, size), self._code)
        return self._levels[size]


@dataclass(frozen=True, eq=False)
class View:
    """A picture with its labels, at the working size."""

    picture: Picture
    labels: np.ndarray
    frame: int

    @classmethod
    def of(cls, source: np.ndarray, labels: np.ndarray, frame: int = 0) -> View:
        return cls(Picture(source, size_of(labels)), labels, frame)

    @cached_property
    def everyone(self) -> Cutout:
        return Cutout(self.picture, self.labels > 0)

    def cutout(self, people: Collection[int] | None) -> Cutout:
        """Set some people against everything else, or with None everyone against the background."""
        return self.everyone if people is None else Cutout(self.picture, np.isin(self.labels, list(people)))
