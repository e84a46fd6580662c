"""The energy of equation 1 over a window of frames, on the pixels that it could change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.expansion import Energy, minimise
from stereoroto.core.layers.likelihood import Layer, layered_unary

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
class _Slice:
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
    """Each frame's labels, 0 for the background.

    `layers` has each frame's people from front to back. `flows` has, around them, the (dx, dy) to the next frame.
    """
    slices, candidates, costs, count = {}, [], [], 0
    for frame in layers:
        slices[frame] = piece = _prune(layers[frame], footage.box, count)
        own_candidates, own_costs = _unary(layers[frame], piece)
        candidates.append(own_candidates)
        costs.append(own_costs)
        count += len(piece.x)
    if not count:
        return {frame: piece.labels for frame, piece in slices.items()}

    edges = _Edges(np.concatenate(candidates), np.concatenate(costs))
    for frame, piece in slices.items():
        if not len(piece.x):
            continue
        flow = flows[frame].over(footage.box, 0) if frame in flows else np.zeros((*piece.labels.shape, 2), np.float32)
        _link_in_space(edges, piece, footage, frame, flow, smoothness)
        if smoothness.temporal and frame + 1 in slices:
            _link_in_time(edges, piece, slices[frame + 1], footage, frame, flow, smoothness.temporal)
    labels = minimise(edges.energy())
    for piece in slices.values():
        piece.labels[piece.y, piece.x] = labels[piece.nodes[piece.y, piece.x]]
    return {frame: piece.labels for frame, piece in slices.items()}


def _prune(layers: Sequence[Layer], frame: Box, first_node: int) -> _Slice:
    """Settle every pixel whose unary cost is too one-sided for its neighbours to overrule."""
    labels, doubtful = np.zeros((frame.height, frame.width), np.uint16), np.zeros((frame.height, frame.width), bool)
    for layer in reversed(layers):
        logits, region = layer.odds.values, layer.odds.box.slices
        labels[region][logits > 0] = layer.person
        doubtful[region] = (logits < _SETTLED) & (doubtful[region] | (logits > -_SETTLED))
    y, x = np.nonzero(doubtful)
    nodes = np.full(labels.shape, -1, np.int32)
    nodes[y, x] = np.arange(first_node, first_node + len(x))
    return _Slice(labels, nodes, y, x)


def _unary(layers: Sequence[Layer], piece: _Slice) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest labels of each node, and their costs. One that nothing speaks for is replaced by the cheapest."""
    logits = np.full((max(len(layers), _CANDIDATES - 1), len(piece.x)), Patch.OUTSIDE, np.float32)
    people = np.zeros(len(logits) + 1, np.uint16)
    for row, layer in enumerate(layers):
        left, top, right, bottom = layer.odds.box
        inside = (piece.x >= left) & (piece.x < right) & (piece.y >= top) & (piece.y < bottom)
        logits[row, inside] = layer.odds.values[piece.y[inside] - top, piece.x[inside] - left]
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
    edges: _Edges, piece: _Slice, footage: Footage, frame: int, flow: np.ndarray, smoothness: Smoothness
) -> None:
    """Equation 6, with a difference in colour for the paper's difference in boundary strength."""
    cues = [(footage.colours[frame], _COLOUR_SPREAD, smoothness.colour), (flow, _MOTION_SPREAD, smoothness.motion)]
    if frame in footage.stereo:
        cues.append((footage.stereo[frame][1].pixels[..., None], _DISPARITY_SPREAD, smoothness.disparity))
    here, nodes = (piece.y, piece.x), piece.nodes[piece.y, piece.x]
    for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        there = (piece.y + down).clip(0, footage.box.height - 1), (piece.x + across).clip(0, footage.box.width - 1)
        weights = np.sum([weight * _alike(cue[here], cue[there], spread) for cue, spread, weight in cues], axis=0)
        others = piece.nodes[there]
        settled, onward = others < 0, others > nodes
        edges.tie(nodes[settled], piece.labels[there][settled], weights[settled])
        edges.join(nodes[onward], others[onward], weights[onward])


def _link_in_time(
    edges: _Edges, piece: _Slice, following: _Slice, footage: Footage, frame: int, flow: np.ndarray, weight: float
) -> None:
    here, nodes = (piece.y, piece.x), piece.nodes[piece.y, piece.x]
    x, y = np.rint(flow[here] + np.column_stack([piece.x, piece.y])).astype(int).T
    there = y.clip(0, footage.box.height - 1), x.clip(0, footage.box.width - 1)
    weights = weight * _alike(footage.colours[frame][here], footage.colours[frame + 1][there], _COLOUR_SPREAD)
    others = following.nodes[there]
    settled = others < 0
    edges.tie(nodes[settled], following.labels[there][settled], weights[settled])
    edges.join(nodes[~settled], others[~settled], weights[~settled])


def _alike(first: np.ndarray, second: np.ndarray, spread: float) -> np.ndarray:
    difference = first.astype(np.float32) - second
    return np.exp(np.einsum("ij,ij->i", difference, difference) * (-0.5 / spread**2))
