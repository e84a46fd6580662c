"""The layered model for one window of a shot: from keyframes to the labels of both eyes and the depth order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from pydantic import Field

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Track
from stereoroto.core.layers.confidence import confidence, holes
from stereoroto.core.layers.constraints import Constraint, constrained
from stereoroto.core.layers.depth import Depth, contest
from stereoroto.core.layers.graph import Smoothness, cut
from stereoroto.core.layers.likelihood import Layer, rivalled, with_seams_closed
from stereoroto.core.layers.occlusion import Ranked, order_by_occlusion
from stereoroto.core.layers.order import choose_nearness, front_to_back
from stereoroto.core.layers.other_eye import RightTrack, right_layers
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
    rank_sure: bool
    """Whether evidence places them in the depth order, and not only their size."""
    nearness: float
    confidence: float
    holes: float
    """The area of the holes in their matte that its keyframes were not sure of, as a share of the matte."""
    unseen: float = 0
    """The share of their matte in the right eye for which there is no evidence."""


@dataclass(frozen=True)
class Labelling:
    labels: list[dict[int, np.ndarray]]
    """For each eye, each frame's uint16 labels."""
    figures: list[Figure]


def needed_frames(tracks: Sequence[Track], window: range) -> range:
    """Widen a window out to the keyframes from which its first and last frames are carried."""
    frames = [window[0], window[-1]]
    for track in tracks:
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
    right_tracks: Sequence[RightTrack] = (),
) -> Labelling:
    """Label every frame of a window. Each eye's footage covers the `needed_frames` of its own tracks."""
    layers, labels, figures = _left_eye(tracks, window, left, settings, [one for one in constraints if one.eye == 0])
    if not right:
        return Labelling([labels], figures)
    others = right_layers(layers, labels, left, right, right_tracks)
    del layers
    moved = {frame: with_seams_closed([one.layer for one in people]) for frame, people in others.items()}
    moved = constrained(moved, [one for one in constraints if one.eye == 1])
    unseen = {(frame, one.layer.person): one.unseen for frame, people in others.items() for one in people}
    return Labelling(
        [labels, cut(moved, right, _flows(moved, right), settings.smoothness)],
        [replace(one, unseen=unseen.get((one.frame, one.person), 0)) for one in figures],
    )


def _left_eye(
    tracks: Mapping[int, Track], window: range, left: Footage, settings: CutSettings, constraints: Sequence[Constraint]
) -> tuple[Mapping[int, list[Layer]], dict[int, np.ndarray], list[Figure]]:
    """Give each frame's layers and labels, and the figures."""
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
    layers = constrained(front_to_back(layers), constraints)
    labels = cut(layers, left, flows, settings.smoothness)
    if any(np.isfinite(layer.nearness) for people in layers.values() for layer in people):
        orders = {f: [Ranked(one.person, bool(np.isfinite(one.nearness))) for one in layers[f]] for f in window}
    else:
        orders = order_by_occlusion(labels, left, flows)
    figures = (_figures(frame, labels[frame], orders[frame], layers[frame], evidence[frame]) for frame in window)
    return layers, labels, [figure for own in figures for figure in own]


def _figures(
    frame: int, labels: np.ndarray, order: Sequence[Ranked], layers: Sequence[Layer], evidence: Mapping[int, Evidence]
) -> Iterator[Figure]:
    by_person = {one.person: one for one in layers}
    shown = [one for one in order if (labels[by_person[one.person].odds.box.slices] == one.person).any()]
    for rank, (person, is_sure) in enumerate(shown):
        layer, found = by_person[person], evidence.get(person)
        near = labels[layer.odds.box.slices]
        yield Figure(
            frame=frame,
            person=person,
            box=Box.around(near == person).moved(*layer.odds.box[:2]),
            rank=rank,
            rank_sure=is_sure,
            nearness=layer.nearness,
            confidence=confidence(near, layer, found),
            holes=holes(near, person, found, layer.odds.box),
        )


def _likelihoods(people: Mapping[int, Evidence], footage: Footage, frame: int, settings: CutSettings) -> list[Layer]:
    """Compute β for each person. The cues are multiplied where the paper adds them, so any one can veto a pixel."""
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
            odds += settings.disparity_weight * depths[person].odds(chosen[person])
        layers.append(Layer(person, Patch(found.shape.box, odds), chosen.get(person, float("nan"))))
    if settings.disparity_weight:
        for first, second in combinations([layer for layer in layers if layer.person in depths], 2):
            contest(first, second, depths[first.person])
    return with_seams_closed(rivalled(layers))


def _flows(layers: Mapping[int, list[Layer]], footage: Footage) -> dict[int, Patch]:
    """Find the flow from each frame to the next, over the part of the picture that has people."""
    flows = {}
    for frame in list(layers)[:-1]:
        if layers[frame]:
            box = Box.hull(layer.odds.box for layer in layers[frame])
            here, there = (footage.greys[one][box.slices].copy() for one in (frame, frame + 1))
            flows[frame] = Patch(box, dense_flow(here, there, fine=False))
    return flows
