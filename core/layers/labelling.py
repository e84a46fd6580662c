"""The layered model for one window of a shot: from keyframes to the labels of both eyes and the depth order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pydantic import Field

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Track
from stereoroto.core.layers.confidence import confidence
from stereoroto.core.layers.constraints import Constraint, constrained
from stereoroto.core.layers.depth import Depth, contest, dropped_limbs
from stereoroto.core.layers.graph import Smoothness, cut
from stereoroto.core.layers.likelihood import Layer, rivalled
from stereoroto.core.layers.order import choose_nearness, order_by_occlusion
from stereoroto.core.layers.other_eye import right_layers
from stereoroto.core.layers.shape import Evidence, carried_evidence
from stereoroto.core.stereo.flow import dense_flow

_FURTHEST = 48
"""No two keyframes of a person in view are further apart."""


class CutSettings(Frozen):
    overlap: int = Field(2, ge=0, le=12)
    """The frames on each side of a batch that are solved with it and then dropped, so that no seam shows."""
    colour_weight: float = Field(2.0, ge=0)
    """Of colour's log odds in a person's likelihood. The shape prior's weight is 1."""
    disparity_weight: float = Field(1.0, ge=0)
    """The same for disparity."""
    smoothness: Smoothness = Smoothness()


@dataclass(frozen=True)
class Figure:
    """One person in one frame, as the left eye sees them."""

    frame: int
    person: int
    box: Box
    rank: int
    """0 is in front."""
    nearness: float
    confidence: float


@dataclass(frozen=True)
class Labelling:
    labels: list[dict[int, np.ndarray]]
    """For each eye, each frame's uint16 labels."""
    figures: list[Figure]


def needed_frames(tracks: Mapping[int, Track], window: range) -> range:
    """The window, out to the keyframes from which its first and last frames are carried."""
    frames = [window[0], window[-1]]
    for track in tracks.values():
        before = [frame for frame in track if frame <= window[0]]
        after = [frame for frame in track if frame >= window[-1]]
        frames += [frame for frame in (max(before, default=-1), min(after, default=-1)) if track.get(frame)]
    return range(max(min(frames), window[0] - _FURTHEST), min(max(frames), window[-1] + _FURTHEST) + 1)


def label_window(
    tracks: Mapping[int, Track],
    window: range,
    left: Footage,
    right: Footage | None,
    settings: CutSettings,
    constraints: Sequence[Constraint] = (),
) -> Labelling:
    """`left` covers the `needed_frames`, and `right` the window."""
    evidence = {
        frame: {
            person: found
            for person, track in tracks.items()
            if (found := carried_evidence(track, left, frame)) and found.shape.area
        }
        for frame in window
    }
    layers = {frame: _likelihoods(people, left, frame, settings) for frame, people in evidence.items()}
    flows = _flows(layers, left)
    layers = _front_to_back(layers, left, flows)
    layers = constrained(layers, [one for one in constraints if one.eye == 0])
    labels = [cut(layers, left, flows, settings.smoothness)]
    if right:
        moved = {frame: right_layers(layers[frame], labels[0][frame], left, right, frame) for frame in window}
        moved = constrained(moved, [one for one in constraints if one.eye == 1])
        labels.append(cut(moved, right, _flows(moved, right), settings.smoothness))

    figures = []
    for frame, people in layers.items():
        masks = [(layer, labels[0][frame][layer.odds.box.slices] == layer.person) for layer in people]
        for rank, (layer, mask) in enumerate((layer, mask) for layer, mask in masks if mask.any()):
            box = Box.around(mask).moved(*layer.odds.box[:2])
            sure = confidence(labels[0][frame][layer.odds.box.slices], layer, evidence[frame].get(layer.person))
            figures.append(Figure(frame, layer.person, box, rank, layer.nearness, sure))
    return Labelling(labels, figures)


def _likelihoods(people: Mapping[int, Evidence], footage: Footage, frame: int, settings: CutSettings) -> list[Layer]:
    """β for each person. The cues are multiplied where the paper adds them: any one of them can then veto a pixel."""
    depths = {
        person: depth
        for person, found in people.items()
        if (nearness := footage.nearness(frame, found.shape.box)) is not None
        and (depth := Depth.measure(nearness, found.shape))
    }
    chosen = choose_nearness({person: found.shape for person, found in people.items()}, depths)
    layers = []
    for person, found in people.items():
        odds = found.shape.values + settings.colour_weight * found.colour
        if person in depths:
            at_depth = depths[person].odds(chosen[person])
            limbs = dropped_limbs(found.shape, footage.colours[frame][found.shape.box.slices], at_depth)
            odds += settings.disparity_weight * (at_depth + limbs)
        layers.append(Layer(person, Patch(found.shape.box, odds), chosen.get(person, float("nan"))))
    if settings.disparity_weight:
        for first, second in combinations([layer for layer in layers if layer.person in depths], 2):
            contest(first, second, depths[first.person])
    return rivalled(layers)


def _flows(layers: Mapping[int, list[Layer]], footage: Footage) -> dict[int, Patch]:
    """The flow from each frame to the next, over the part of the picture that has people."""
    flows = {}
    for frame in list(layers)[:-1]:
        if layers[frame]:
            box = Box.hull(layer.odds.box for layer in layers[frame])
            here, there = (footage.greys[one][box.slices].copy() for one in (frame, frame + 1))
            flows[frame] = Patch(box, dense_flow(here, there, fine=False))
    return flows


def _front_to_back(
    layers: Mapping[int, list[Layer]], footage: Footage, flows: Mapping[int, Patch]
) -> dict[int, list[Layer]]:
    """Sort each frame's layers. τ is steadied over five frames, and lent to those on which a person had none."""
    measured: dict[int, dict[int, float]] = {}
    for frame, people in layers.items():
        for layer in people:
            if np.isfinite(layer.nearness):
                measured.setdefault(layer.person, {})[frame] = layer.nearness

    def steadied(layer: Layer, frame: int) -> Layer:
        known = measured.get(layer.person, {})
        nearest = [known[other] for other in sorted(known, key=lambda other: abs(other - frame))[:5]]
        return Layer(layer.person, layer.odds, float(np.median(nearest)) if nearest else float("nan"))

    if measured:
        return {
            frame: sorted(
                (steadied(one, frame) for one in people), key=lambda one: np.nan_to_num(-one.nearness, nan=np.inf)
            )
            for frame, people in layers.items()
        }
    shapes = {frame: {layer.person: layer.odds for layer in people} for frame, people in layers.items()}
    orders = order_by_occlusion(shapes, _places(shapes, flows))
    return {frame: sorted(people, key=lambda one: orders[frame].index(one.person)) for frame, people in layers.items()}


def _places(shapes: Mapping[int, Mapping[int, Patch]], flows: Mapping[int, Patch]) -> dict[int, dict[int, np.ndarray]]:
    """Each person's median flow, summed from the start of the window."""
    places, so_far = {}, {person: np.zeros(2) for people in shapes.values() for person in people}
    for frame, people in shapes.items():
        places[frame] = dict(so_far)
        for person, shape in people.items():
            if frame in flows and shape.area:
                so_far[person] = so_far[person] + np.median(flows[frame].over(shape.box, 0)[shape.values > 0], axis=0)
    return places
