"""The energy of equation 1 over a window of frames, on the pixels that it could change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import batches
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.expansion import Energy, minimise
from stereoroto.core.layers.likelihood import Layer, layered_unary

_SLAB = 18
"""Frames in one graph, beside one more on each side. That bounds its memory; a frame's say hardly reaches further."""
_CANDIDATES = 3
"""The labels that one pixel chooses between: two people and the background can meet there."""
_SETTLED = 4.0
"""A pixel whose logits are all further from 0 than this is left out of the graph."""
_COLOUR_SPREAD = 12.0
_DISPARITY_SPREAD = 1.0
_MOTION_SPREAD = 0.5
"""The σ of equation 6, in levels and in pixels."""


class Smoothness(Frozen):
    """The Potts weights, in the unary cost's units."""

    disparity: float = Field(0.3, ge=0)
    """λ1: between neighbours of the same disparity."""
    motion: float = Field(0.3, ge=0)
    """λ2: between neighbours that move together."""
    colour: float = Field(3.0, ge=0)
    """λ3: between neighbours with no edge between them."""
    temporal: float = Field(1.5, ge=0)
    """Between a pixel and the one that it flows to, if they look the same."""


@dataclass(frozen=True)
class _Plane:
    """One frame of the volume."""

    labels: np.ndarray
    nodes: np.ndarray
    """For each pixel its node, or −1 if its label is settled."""
    y: np.ndarray
    x: np.ndarray
    """Where the nodes are."""


def cut(
    layers: Mapping[int, Sequence[Layer]], footage: Footage, flows: Mapping[int, Patch], smoothness: Smoothness
) -> dict[int, np.ndarray]:
    """Label each frame, with 0 for the background.

    `layers` has each frame's people from front to back. `flows` has, around them, the (dx, dy) to the next frame.
    """
    frames, labels = list(layers), dict[int, np.ndarray]()
    for slab in batches(range(len(frames)), _SLAB):
        around = frames[max(slab.start - 1, 0) : slab.stop + 1]
        solved = _solve({frame: layers[frame] for frame in around}, footage, flows, smoothness)
        labels |= {frames[place]: solved[frames[place]] for place in slab}
    return labels


def _solve(
    layers: Mapping[int, Sequence[Layer]], footage: Footage, flows: Mapping[int, Patch], smoothness: Smoothness
) -> dict[int, np.ndarray]:
    slices, candidates, costs, count = {}, [], [], 0
    for frame in layers:
        slices[frame] = plane = _prune(layers[frame], footage.box, count)
        own_candidates, own_costs = _unary(layers[frame], plane)
        candidates.append(own_candidates)
        costs.append(own_costs)
        count += len(plane.x)
    if not count:
        return {frame: plane.labels for frame, plane in slices.items()}

    edges = _Edges(np.concatenate(candidates), np.concatenate(costs))
    for frame, plane in slices.items():
        if not len(plane.x):
            continue
        flow = flows[frame].over(footage.box, 0) if frame in flows else np.zeros((*plane.labels.shape, 2), np.float32)
        _link_in_space(edges, plane, footage, frame, flow, smoothness)
        if smoothness.temporal and frame + 1 in slices:
            _link_in_time(edges, plane, slices[frame + 1], footage, frame, flow, smoothness.temporal)
    labels = minimise(edges.energy())
    for plane in slices.values():
        plane.labels[plane.y, plane.x] = labels[plane.nodes[plane.y, plane.x]]
    return {frame: plane.labels for frame, plane in slices.items()}


def _prune(layers: Sequence[Layer], frame: Box, first_node: int) -> _Plane:
    """Settle every pixel whose unary cost is too one-sided for its neighbours to overrule."""
    labels, doubtful = np.zeros((frame.height, frame.width), np.uint16), np.zeros((frame.height, frame.width), bool)
    for layer in reversed(layers):
        logits, region = layer.odds.values, layer.odds.box.slices
        labels[region][logits > 0] = layer.person
        doubtful[region] = (logits < _SETTLED) & (doubtful[region] | (logits > -_SETTLED))
    y, x = np.nonzero(doubtful)
    nodes = np.full(labels.shape, -1, np.int32)
    nodes[y, x] = np.arange(first_node, first_node + len(x))
    return _Plane(labels, nodes, y, x)


def _unary(layers: Sequence[Layer], plane: _Plane) -> tuple[np.ndarray, np.ndarray]:
    """List the cheapest labels of each node, and their costs. One that nothing speaks for becomes the cheapest."""
    logits = np.full((max(len(layers), _CANDIDATES - 1), len(plane.x)), Patch.OUTSIDE, np.float32)
    people = np.zeros(len(logits) + 1, np.uint16)
    for row, layer in enumerate(layers):
        left, top, right, bottom = layer.odds.box
        inside = (plane.x >= left) & (plane.x < right) & (plane.y >= top) & (plane.y < bottom)
        logits[row, inside] = layer.odds.values[plane.y[inside] - top, plane.x[inside] - left]
        people[row] = layer.person
    costs = layered_unary(logits).astype(np.float32)
    costs[len(layers) : -1] = np.inf
    cheapest = np.argsort(costs, axis=0)[:_CANDIDATES]
    ranked = np.take_along_axis(costs, cheapest, axis=0)
    cheapest = np.where(ranked - ranked[0] < 2 * _SETTLED, cheapest, cheapest[0])
    return people[cheapest].T, np.take_along_axis(costs, cheapest, axis=0).T


class _Edges:
    """Collects Potts edges. One that ends on a settled pixel becomes a unary cost at its other end."""

    def __init__(self, candidates: np.ndarray, costs: np.ndarray) -> None:
        self._candidates, self._costs = candidates, costs
        self._pairs: list[np.ndarray] = []
        self._weights: list[np.ndarray] = []

    def join(self, nodes: np.ndarray, others: np.ndarray, weights: np.ndarray) -> None:
        self._pairs.append(np.stack([nodes, others]))
        self._weights.append(weights.astype(np.float32))

    def tie(self, nodes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
        self._costs[nodes] += weights[:, None] * (self._candidates[nodes] != labels[:, None])

    def energy(self) -> Energy:
        return Energy(self._candidates, self._costs, np.hstack(self._pairs), np.concatenate(self._weights))


def _link_in_space(
    edges: _Edges, plane: _Plane, footage: Footage, frame: int, flow: np.ndarray, smoothness: Smoothness
) -> None:
    """Add the edges of equation 6, with a difference in colour for the paper's in boundary strength."""
    cues = [(footage.colours[frame], _COLOUR_SPREAD, smoothness.colour), (flow, _MOTION_SPREAD, smoothness.motion)]
    if frame in footage.stereo:
        cues.append((footage.stereo[frame][1].pixels[..., None], _DISPARITY_SPREAD, smoothness.disparity))
    here, nodes = (plane.y, plane.x), plane.nodes[plane.y, plane.x]
    for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        there = (plane.y + down).clip(0, footage.box.height - 1), (plane.x + across).clip(0, footage.box.width - 1)
        weights = np.sum([weight * _alike(cue[here], cue[there], spread) for cue, spread, weight in cues], axis=0)
        others = plane.nodes[there]
        settled, onward = others < 0, others > nodes
        edges.tie(nodes[settled], plane.labels[there][settled], weights[settled])
        edges.join(nodes[onward], others[onward], weights[onward])


def _link_in_time(
    edges: _Edges, plane: _Plane, following: _Plane, footage: Footage, frame: int, flow: np.ndarray, weight: float
) -> None:
    here, nodes = (plane.y, plane.x), plane.nodes[plane.y, plane.x]
    x, y = np.rint(flow[here] + np.column_stack([plane.x, plane.y])).astype(int).T
    there = y.clip(0, footage.box.height - 1), x.clip(0, footage.box.width - 1)
    weights = weight * _alike(footage.colours[frame][here], footage.colours[frame + 1][there], _COLOUR_SPREAD)
    others = following.nodes[there]
    settled = others < 0
    edges.tie(nodes[settled], following.labels[there][settled], weights[settled])
    edges.join(nodes[~settled], others[~settled], weights[~settled])


def _alike(first: np.ndarray, second: np.ndarray, spread: float) -> np.ndarray:
    difference = first.astype(np.float32) - second
    return np.exp(np.einsum("ij,ij->i", difference, difference) * (-0.5 / spread**2))
