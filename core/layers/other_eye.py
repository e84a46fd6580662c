"""Each person's likelihood in the right eye: their left matte, moved, and the right eye's own keyframes.

The left matte is the surer wherever the left eye sees the same thing, and keeps the eyes alike. Elsewhere, as beyond
the left frame's edge or where the eyes match badly, the right eye's own evidence decides.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Track
from stereoroto.core.layers.colour import Reference
from stereoroto.core.layers.likelihood import Layer
from stereoroto.core.layers.shape import Evidence, carried_evidence, outline_colour
from stereoroto.core.layers.transfer import transfer

_COLOUR_WEIGHT = 2.0
_LEFT_WEIGHT = 0.75
"""Of the left matte against the right eye's own keyframes, where both eyes see the same. A fix thus carries over."""
_ABSENT = -4.0
"""The least logit of the right eye's own keyframes, which may lack a limb that the left has."""
_SAME = 0.3
"""The IoU from which a track of the right eye is someone's whom the left eye knows."""


@dataclass(frozen=True)
class RightTrack:
    """A track of the right eye. It is whoever it overlaps, so it follows any fix that is made to the left's people."""

    keyframes: Track
    frames: range
    """Its batch."""
    person: int | None = None
    """The id of someone whom the left eye does not see."""


@dataclass(frozen=True)
class RightLayer:
    layer: Layer
    unseen: float
    """The share of the person that neither the left eye nor a keyframe of the right vouches for."""


@dataclass(frozen=True)
class _FromLeft:
    """What the left eye says of one person in the right."""

    odds: Patch
    trust: np.ndarray
    unseen: float


def right_layers(
    layers: Mapping[int, Sequence[Layer]],
    labels: Mapping[int, np.ndarray],
    left: Footage,
    right: Footage,
    tracks: Sequence[RightTrack],
) -> dict[int, list[RightLayer]]:
    """Make the right eye's layers for each frame, from the left eye's layers and labels and the right's own tracks."""
    moved = {frame: _from_left(people, labels[frame], left, right, frame) for frame, people in layers.items()}
    own = _identified(tracks, moved, right)
    result = {}
    for frame, people in layers.items():
        nearness = {layer.person: layer.nearness for layer in people}
        result[frame] = [
            _weighed(person, nearness.get(person, np.nan), moved[frame].get(person), own[frame].get(person))
            for person in moved[frame] | own[frame]
        ]
    return result


def _from_left(
    layers: Sequence[Layer], labels: np.ndarray, left: Footage, right: Footage, frame: int
) -> dict[int, _FromLeft]:
    """Move each person's left matte to the right eye, and judge it on the colours there."""
    masks = {layer.person: Patch(layer.odds.box, labels[layer.odds.box.slices] == layer.person) for layer in layers}
    moved = {k: one for k, mask in masks.items() if mask.area and (one := transfer(mask, labels, left, right, frame))}
    judged = {}
    for person, one in moved.items():
        # A moved pixel of the wrong colour shows something that the left eye does not, so its own colour must decide.
        shape = Patch(one.shape.box, np.where(one.shape.values > 0, one.shape.values * one.trust, one.shape.values))
        reference = Reference(left.colours[frame], one.original, one.sources)
        odds = shape.values + _COLOUR_WEIGHT * outline_colour(right.colours[frame], shape, [shape.values], [reference])
        judged[person] = _FromLeft(Patch(shape.box, odds), one.trust, one.unseen(list(moved.values())))
    return judged


def _identified(
    tracks: Sequence[RightTrack], moved: Mapping[int, Mapping[int, _FromLeft]], right: Footage
) -> dict[int, dict[int, Evidence]]:
    """Find the right tracks' evidence, by frame and person. A track is whoever it overlaps on the nearest frame."""
    evidence = {
        (frame, number): found
        for number, track in enumerate(tracks)
        for frame in moved
        if frame in track.frames and (found := carried_evidence(track.keyframes, right, frame)) and found.shape.area
    }
    owners: dict[int, dict[int, int]] = {number: {} for number in range(len(tracks))}
    for frame, people in moved.items():
        numbers = [number for number in owners if (frame, number) in evidence]
        overlaps = [[evidence[frame, number].shape.iou(one.odds) for one in people.values()] for number in numbers]
        table = np.reshape(overlaps, (len(numbers), len(people)))
        for row, column in zip(*scipy.optimize.linear_sum_assignment(table, maximize=True), strict=True):
            if table[row, column] > _SAME:
                owners[numbers[row]][frame] = list(people)[column]
    candidates = []
    for (frame, number), found in evidence.items():
        nearest = min(owners[number], key=lambda other: abs(other - frame), default=frame)
        if person := owners[number].get(nearest, tracks[number].person):
            candidates.append((abs(nearest - frame), frame, person, found))
    own: dict[int, dict[int, Evidence]] = {frame: {} for frame in moved}
    for _, frame, person, found in sorted(candidates, key=lambda row: row[0]):
        own[frame].setdefault(person, found)
    return own


def _weighed(person: int, nearness: float, moved: _FromLeft | None, own: Evidence | None) -> RightLayer:
    """Weigh what the left eye says of a person against the right eye's own evidence. There is one at least."""
    if own is None:
        assert moved
        return RightLayer(Layer(person, moved.odds, nearness), moved.unseen)
    odds, unseen = Patch(own.shape.box, own.shape.values + _COLOUR_WEIGHT * own.colour), 1 - own.quality
    if moved:
        box, unseen = Box.hull([moved.odds.box, odds.box]), unseen * moved.unseen
        weight = _LEFT_WEIGHT * cv2.blur(Patch(moved.odds.box, moved.trust).over(box, 0), (3, 3))
        odds = Patch(box, weight * moved.odds.over(box) + (1 - weight) * odds.over(box).clip(min=_ABSENT))
    return RightLayer(Layer(person, odds, nearness), unseen)
