"""Encoding each frame once for all who share a part of it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box
from stereoroto.core.tracking.segmenter import Crop, Segmenter, View

MOST_ZOOM = 4.0
_LARGEST_PICTURE = 1920 * 1080
"""Nobody is enlarged beyond their size in a picture of this area."""
LONGEST_SIDE = 1024
"""Of what the segmenter is shown, in its own pixels."""

_MARGIN, _NEAR = 0.12, 0.07
"""Around a person, as a share of their longer side: context for the encoder, and room for a limb to swing."""
_LEAST_ZOOM = 0.8
"""The share of their zoom that two regions keep when they must shrink to fit the segmenter as one."""
_CROWD = 4
"""A frame is never encoded at more pixels than this many people would get alone."""


class Region(NamedTuple):
    """A window of the picture, and by how much it is enlarged for the segmenter."""

    window: Box
    zoom: float

    @property
    def pixels(self) -> float:
        return self.window.area * self.zoom**2


class Views:
    """The encodings of one batch's frames. Each is kept, so a second look at a frame encodes nothing."""

    def __init__(self, segmenter: Segmenter, footage: Footage, pixels: int) -> None:
        """`pixels` is the area in which one person is shown."""
        self._segmenter, self._footage, self._pixels = segmenter, footage, pixels
        self._encoded: dict[int, list[View]] = defaultdict(list)

    def around(self, frame: int, bodies: Sequence[Box]) -> list[View]:
        """Give a view of each box, with its surroundings."""
        whole, encoded = self._footage.box, self._encoded[frame]
        windows, cores = ([_padded(body, share) & whole for body in bodies] for share in (_MARGIN, _MARGIN / 4))
        new = [window for window, core in zip(windows, cores, strict=True) if not _holding(encoded, core)]
        picture = self._footage.pictures[frame]
        encoded += self._segmenter.encode(
            [Crop(picture, one.window, one.pixels) for one in plan(new, whole, self._pixels)]
        )
        views = []
        for body, core in zip(bodies, cores, strict=True):
            window = _padded(body, _NEAR) & whole
            closest = max(_holding(encoded, core), key=lambda view: ((view.window & window).area, -view.window.area))
            views.append(self._segmenter.narrowed(closest, window))
        return views


def plan(windows: Sequence[Box], picture: Box, pixels: int) -> list[Region]:
    """Cover some windows with regions to encode. Two become one wherever that is cheaper."""
    most = min(math.sqrt(_LARGEST_PICTURE / picture.area), MOST_ZOOM)
    regions = _merged([Region(window, min(_zoom(window, pixels), most)) for window in windows])
    if (excess := sum(region.pixels for region in regions) / (_CROWD * pixels)) > 1:
        regions = _merged([Region(window, zoom / math.sqrt(excess)) for window, zoom in regions])
    return regions


def _zoom(window: Box, pixels: int) -> float:
    """Enlarge a window to so many pixels. One that is larger already, as in a close-up, is shrunk only half as far."""
    zoom = math.sqrt(pixels / window.area)
    return min(max(zoom, min(math.sqrt(zoom), 1)), LONGEST_SIDE / max(window.width, window.height))


def _merged(regions: list[Region]) -> list[Region]:
    """Join the two regions that gain most by it, for as long as any do."""
    joint = cache(_joint)
    while len(regions) > 1:
        first, second = min(combinations(regions, 2), key=lambda pair: joint(*pair)[0])
        cost, both = joint(first, second)
        if cost > 1:
            break
        regions = [*(one for one in regions if one is not first and one is not second), both]
    return regions


def _joint(first: Region, second: Region) -> tuple[float, Region]:
    """Make one region of two, at a zoom between theirs. With it comes its cost as a share of theirs."""
    window, apart = Box.hull([first.window, second.window]), first.pixels + second.pixels
    zoom = math.sqrt(apart / (first.window.area + second.window.area))
    both = Region(window, min(zoom, LONGEST_SIDE / max(window.width, window.height)))
    return both.pixels / apart if both.zoom > _LEAST_ZOOM * zoom else math.inf, both


def _padded(body: Box, share: float) -> Box:
    return body.grown(share * (max(body.width, body.height) + 60))


def _holding(views: Sequence[View], box: Box) -> list[View]:
    return [view for view in views if view.window & box == box]
