"""What the outline that two people share says about which of them is in front.

The outline belongs to the one in front: it continues their shape, has their blur and moves with them. Each cue gives
the log odds that it belongs to the person along whose edge it was traced. Which way it curves is not a cue, because a
neck or a waist is as concave as a shoulder is convex. Lengths are in pixels at the working size.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import combinations
from typing import Self

import cv2
import numpy as np
import scipy

from stereoroto.core.base.geometry import Box, Patch, regions

_SPACING = 3
"""Between the points at which an outline is read."""
_SMOOTHING = 2
"""The σ, in points, with which an outline's direction and the picture along it are smoothed."""
_GAP = 5
"""How far a label's edge may lie from the true one. People who come this close share an outline."""
_REACH = 16
"""How far to each side of an outline the labels and the picture are read."""
_ACROSS = np.arange(-_REACH, _REACH + 1, dtype=np.float32)
_SHORTEST = 60
"""A closed outline shorter than this is a speck or a pinhole."""
_HALF_TRUSTED = 20
"""The number of points on which a mean has half its full weight."""
_OUTSIDE = -1
"""The label of what lies beyond the frame."""

_RADII = np.array([8, 12, 16, 22])
"""A junction's angles are read on these circles, beyond the rounding of the labels' corners."""
_BEARINGS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_CIRCLES = (_RADII[:, None, None] * np.stack([np.cos(_BEARINGS), np.sin(_BEARINGS)], axis=1)).reshape(-1, 2)
_EDGE_SCALES = (0.7, 3.0)
"""The σ of the two slopes whose ratio tells how sharp an edge is."""
_NOISE_SLOPE = 0.3
"""In levels for each pixel. It is added to both slopes, so that an edge which cannot be seen has a finite ratio."""
_INSETS = (8, 24)
"""How far inside a person their flow is read: near for a limb, and far where the other's flow bleeds over the edge."""
_DRIFT = 3.0
"""How far a person's own outline usually lies from where their flow takes it."""

# The log odds for each unit of a cue's measure, about what a logistic fit to staged and rendered clips gives.
_SHAPE_WEIGHT = 2.0
_FOCUS_WEIGHT = 40.0
_MOTION_WEIGHT = 6.0
_CUE_LIMIT = 5.0
"""The log odds that one cue can approach. Any of them can be fooled, however clear its measure."""


@dataclass(frozen=True)
class OutlinedFrame:
    """One frame, and what becomes of it."""

    labels: np.ndarray
    picture: np.ndarray
    flows: Sequence[Patch]
    """From this frame to the next, and so on to the one that has `later_labels`."""
    later_labels: np.ndarray


@dataclass(frozen=True)
class _Outline:
    """Points on the edge of one person."""

    points: np.ndarray
    """(x, y)."""
    normals: np.ndarray
    """Of unit length, pointing away from the person."""
    neighbours: np.ndarray
    """The label that each point touches."""
    is_junction: np.ndarray
    """Whether the next or previous point touches the background."""
    slopes: np.ndarray
    """The picture's steepest slope across the edge, at each of `_EDGE_SCALES`."""

    @classmethod
    def concatenated(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def against(self, neighbour: int) -> _Outline:
        """Select the points that touch one label."""
        return _Outline(*(getattr(self, field.name)[self.neighbours == neighbour] for field in fields(self)))


def front_odds(view: OutlinedFrame) -> dict[tuple[int, int], float]:
    """Find the pairs of people (a, b) who touch, with a < b, and for each the log odds that a is in front."""
    boxes = regions(view.labels)
    close = [(a, b) for a, b in combinations(boxes, 2) if (boxes[a].grown(_GAP) & boxes[b]).area]
    traced = {person: _trace(view, person, boxes[person]) for person in {person for pair in close for person in pair}}
    outlines = {person: outline for person, outline in traced.items() if outline}
    free = {person: outline.against(0) for person, outline in outlines.items()}
    # A shared outline is traced from both sides, and each counts for half.
    odds: dict[tuple[int, int], float] = defaultdict(float)
    for person, outline in outlines.items():
        for other in outlines.keys() & set(outline.neighbours.tolist()):
            shared = outline.against(other)
            cues = [
                _shape_odds(shared, person, other, view.labels),
                _focus_odds(shared, free[person], free[other]),
                _motion_odds(shared, person, other, view),
            ]
            total = float(_CUE_LIMIT * np.tanh(np.array(cues) / _CUE_LIMIT).sum())
            if person < other:
                odds[person, other] += total / 2
            else:
                odds[other, person] -= total / 2
    return dict(odds)


def _shape_odds(shared: _Outline, person: int, other: int, labels: np.ndarray) -> float:
    """Weigh the T-junctions at the ends of a shared outline: the one in front runs straight on, and fills 180°."""
    junctions = (shared.points + shared.normals)[shared.is_junction]
    around = _labels_at(labels, junctions[:, None] + _CIRCLES)
    around = around[(around != _OUTSIDE).all(axis=1)]
    if not len(around):
        return 0.0
    own_turn, other_turn = (np.abs(np.pi - 2 * np.pi * (around == one).mean(axis=1)) for one in (person, other))
    # Strands of hair make many junctions that all err alike, so their votes do not simply add up.
    return _SHAPE_WEIGHT * float(np.tanh(other_turn - own_turn).sum() / np.sqrt(len(around)))


def _focus_odds(shared: _Outline, own_free: _Outline, other_free: _Outline) -> float:
    """Compare the sharpness of a shared outline with that of each person's outline against the background."""
    outlines = (shared, own_free, other_free)
    if not (count := min(len(outline.points) for outline in outlines)):
        return 0.0
    fine, coarse = np.array([outline.slopes.mean(axis=0) for outline in outlines]).T + _NOISE_SLOPE
    seen, own, others = np.log(fine / coarse)
    return _FOCUS_WEIGHT * float((seen - others) ** 2 - (seen - own) ** 2) * count / (count + _HALF_TRUSTED)


def _motion_odds(shared: _Outline, person: int, other: int, view: OutlinedFrame) -> float:
    """Compare how well each person keeps their edge as they move. The one behind gains or loses pixels along it."""
    if not view.flows:
        return 0.0
    lines = _lines_across(shared.points, shared.normals)
    insets = np.array(_INSETS)[:, None, None] * shared.normals
    surprises, is_inside = [], []
    for one, starts in ((person, shared.points - insets), (other, shared.points + insets)):
        moved_lines = lines + _travel(starts, view.flows)[:, :, None]
        before, after = _labels_at(view.labels, lines), _labels_at(view.later_labels, moved_lines)
        in_frame = (before != _OUTSIDE) & (after != _OUTSIDE)
        gained = ((after == one) & in_frame).sum(axis=-1) - ((before == one) & in_frame).sum(axis=-1)
        surprises.append(np.log1p((gained / _DRIFT) ** 2))
        is_inside.append(_labels_at(view.labels, starts) == one)
    votes = (surprises[1] - surprises[0])[is_inside[0] & is_inside[1]]
    return _MOTION_WEIGHT * float(votes.sum()) / (len(votes) + len(_INSETS) * _HALF_TRUSTED)


def _trace(view: OutlinedFrame, person: int, box: Box) -> _Outline | None:
    """Follow all of a person's edges, or give None if they are only specks."""
    mask = (view.labels[box.slices] == person).view(np.uint8)
    parts = []
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=box[:2])[0]:
        if len(contour) < _SHORTEST:
            continue
        points = contour[::_SPACING, 0].astype(np.float32)
        tangents = scipy.ndimage.gaussian_filter1d(points, _SMOOTHING, axis=0, order=1, mode="wrap")
        bearings = np.arctan2(tangents[:, 0], -tangents[:, 1])
        normals = np.stack([np.cos(bearings), np.sin(bearings)], axis=1)
        neighbours = _labels_at(view.labels, points + _GAP * normals)
        neighbours[neighbours == person] = 0
        is_junction = (np.roll(neighbours, 1) == 0) | (np.roll(neighbours, -1) == 0)
        parts.append(_Outline(points, normals, neighbours, is_junction, _slopes(view.picture, points, normals)))
    return _Outline.concatenated(parts) if parts else None


def _slopes(picture: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Measure the steepest change of colour across a closed outline, within `_GAP` of each point, at each scale."""
    lines = _lines_across(points, normals)
    profiles = cv2.remap(picture, lines, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = scipy.ndimage.gaussian_filter1d(profiles.astype(np.float32), _SMOOTHING, axis=0, mode="wrap")
    near = np.abs(_ACROSS) < _GAP
    slopes = [scipy.ndimage.gaussian_filter1d(profiles, scale, axis=1, order=1)[:, near] for scale in _EDGE_SCALES]
    return np.linalg.norm(slopes, axis=-1).max(axis=-1).T


def _lines_across(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """List for each point the (x, y) along its normal, from inside the person to outside."""
    return points[:, None] + _ACROSS[:, None] * normals[:, None]


def _travel(starts: np.ndarray, flows: Sequence[Patch]) -> np.ndarray:
    """Follow each (x, y) through consecutive flows, and give how far it went."""
    places = starts
    for flow in flows:
        places = places + _nearest(flow.values, places - flow.box[:2])
    return places - starts


def _labels_at(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Read the label at each (x, y), or `_OUTSIDE`."""
    x, y = np.rint(places[..., 0]), np.rint(places[..., 1])
    in_frame = (x >= 0) & (x < labels.shape[1]) & (y >= 0) & (y < labels.shape[0])
    return np.where(in_frame, _nearest(labels, places).astype(int), _OUTSIDE)


def _nearest(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Read the pixel nearest to each (x, y)."""
    x, y = np.rint(places[..., 0]).astype(int), np.rint(places[..., 1]).astype(int)
    return values[y.clip(0, values.shape[0] - 1), x.clip(0, values.shape[1] - 1)]
