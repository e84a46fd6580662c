"""α-expansion (Boykov, Veksler and Zabih 2001) for a Potts energy in which each node has only a few labels."""

from dataclasses import dataclass

import maxflow
import numpy as np


@dataclass(frozen=True)
class Energy:
    candidates: np.ndarray
    """(nodes, k): the labels that each node may take."""
    costs: np.ndarray
    """(nodes, k): what each of them costs."""
    edges: np.ndarray
    """(2, edges): pairs of nodes."""
    weights: np.ndarray
    """(edges,): what it costs for the two to differ."""

    def cost_of(self, labels: np.ndarray | int) -> np.ndarray:
        """Look up each node's cost for a label. It is infinite where the label is not a candidate."""
        costs = np.full(len(self.costs), np.inf, self.costs.dtype)
        for candidate, cost in zip(self.candidates.T, self.costs.T, strict=True):
            np.minimum(costs, cost, out=costs, where=candidate == labels)
        return costs

    def total(self, labels: np.ndarray) -> float:
        differ = labels[self.edges[0]] != labels[self.edges[1]]
        return float(self.cost_of(labels).sum(dtype=float) + self.weights[differ].sum(dtype=float))


def minimise(energy: Energy, *, cycles: int = 1) -> np.ndarray:
    """Choose a label for each node, starting from the cheapest and expanding each label in turn."""
    labels = np.take_along_axis(energy.candidates, energy.costs.argmin(axis=1)[:, None], axis=1)[:, 0]
    for _ in range(cycles):
        for label in np.unique(energy.candidates):
            labels = expand(energy, labels, label)
    return labels


def expand(energy: Energy, labels: np.ndarray, alpha: int) -> np.ndarray:
    """Find the best labelling in which each node keeps its label or takes `alpha`."""
    offered = energy.cost_of(alpha)
    free = np.isfinite(offered) & (labels != alpha)
    if not (count := np.count_nonzero(free)):
        return labels
    node = np.cumsum(free, dtype=np.int32) - 1
    touched = free[energy.edges[0]] | free[energy.edges[1]]
    (first, second), weights = energy.edges[:, touched], energy.weights[touched]
    extra = (offered - energy.cost_of(labels))[free].astype(float)  # What a node pays for taking alpha.

    now = weights * (labels[first] != labels[second])
    inner = free[first] & free[second]
    for one, other in ((first, second), (second, first)):
        rim = free[one] & ~inner
        extra += np.bincount(node[one[rim]], weights[rim] * (labels[other[rim]] != alpha) - now[rim], count)
        extra -= np.bincount(node[one[inner]], now[inner] / 2, count)
    # Two free nodes pay `now` if both stay, their weight if one moves, and nothing if both do.
    capacity = (weights - now / 2)[inner].astype(float)

    graph = maxflow.GraphFloat(count, len(capacity))
    nodes = graph.add_grid_nodes(count)
    graph.add_edges(node[first[inner]], node[second[inner]], capacity, capacity)
    graph.add_grid_tedges(nodes, extra.clip(min=0), (-extra).clip(min=0))
    graph.maxflow()
    expanded = labels.copy()
    expanded[np.flatnonzero(free)[graph.get_grid_segments(nodes)]] = alpha
    return expanded
