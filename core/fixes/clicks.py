"""From an artist's clicks to the region that they meant."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.tracking.segmenter import Outline, Segmenter

Point = tuple[float, float]

_PIXELS = 300_000
_PLAUSIBLE = 0.2
"""The share of the best candidate's quality that a whole person needs. It is low because the segmenter is surest of a
shirt or a face, and far less so of a whole body."""


def clicked_region(
    segmenter: Segmenter,
    picture: np.ndarray,
    inside: Sequence[Point],
    outside: Sequence[Point],
    box: Box | None,
    *,
    kind: Literal["add", "remove", "prop"],
    own: Patch | None,
) -> np.ndarray:
    """Segment the region that some clicks or a box point at, as a whole picture of booleans.

    `own` is the present mask of the person to add to or remove from. With none, the region is a whole person or prop.
    """
    frame = Box.of(picture)
    if box:
        view = segmenter.view(picture, _window_around(box, frame), pixels=_PIXELS)
        chosen = segmenter.prompt(view, box, inside=inside, others=outside)
    else:
        clicked = Box.hull(Box(int(x), int(y), int(x) + 1, int(y) + 1) for x, y in (*inside, *outside))
        window = (
            _window_around(Box.hull([clicked, own.extent]), frame) if own else clicked.grown(0.6 * frame.height) & frame
        )
        candidates = segmenter.click(segmenter.view(picture, window, pixels=_PIXELS), inside, outside)
        candidates = [one for one in candidates if _covers(one.mask, inside)] or candidates
        if own:
            chosen = _part_of_person(candidates, own, kind)
        else:
            chosen = _prop(candidates) if kind == "prop" else _whole_person(candidates)
        if not own and chosen.mask.area:  # A click only finds the person. The box around them draws them.
            return clicked_region(segmenter, picture, inside[1:], outside, chosen.mask.extent, kind=kind, own=None)
    return chosen.mask.over(frame) > 0


def _whole_person(candidates: Sequence[Outline]) -> Outline:
    """Choose the largest plausible candidate that does not fill most of the view."""
    best = max(one.quality for one in candidates)
    plausible = [one for one in candidates if one.quality >= _PLAUSIBLE * best]
    return max(plausible, key=lambda one: one.mask.area if one.mask.area < 0.7 * one.mask.box.area else 0)


def _prop(candidates: Sequence[Outline]) -> Outline:
    """Choose the surest candidate short of the largest, which is apt to be whoever holds the thing."""
    smallest, *_, largest = sorted(one.mask.area for one in [*candidates, *candidates])
    apart = [one for one in candidates if one.mask.area < largest / 2] if smallest < largest / 2 else candidates
    return max(apart, key=lambda one: one.quality)


def _part_of_person(candidates: Sequence[Outline], own: Patch, kind: str) -> Outline:
    """Choose the surest candidate that neither doubles the person nor takes half of them away."""

    def change(one: Outline) -> float:
        shared = one.mask.shared(own)
        return (one.mask.area - shared if kind == "add" else 2 * shared) / own.area

    modest = [one for one in candidates if 0 < change(one) < 1]
    return max(modest, key=lambda one: one.quality) if modest else min(candidates, key=change)


def _covers(mask: Patch, points: Sequence[Point]) -> bool:
    return all(mask.over(Box(int(x), int(y), int(x) + 1, int(y) + 1)).item() > 0 for x, y in points)


def _window_around(box: Box, frame: Box) -> Box:
    return box.grown(0.2 * max(box.width, box.height) + 24) & frame
