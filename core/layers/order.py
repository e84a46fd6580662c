"""Depth order from disparity."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations, product

import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth
from stereoroto.core.layers.likelihood import Layer, layered_unary

_STRIDE = 4
"""τ is chosen on every fourth row and column."""
_STEADIED = 5
"""Over how many frames."""


def choose_nearness(shapes: Mapping[int, Patch], depths: Mapping[int, Depth]) -> dict[int, float]:
    """Choose each person's τ so that, with the order that they imply, the unary cost is least (equation 7).

    Each person has the paper's three candidates. Only people who overlap affect each other, so the search goes over
    those pairs, with everyone else held, until nothing changes. For two people that is exhaustive.
    """
    chosen = {person: depth.middle for person, depth in depths.items()}
    pairs = [(a, b) for a, b in combinations(depths, 2) if shapes[a].shared(shapes[b])]
    for _ in range(3):
        before = dict(chosen)
        for pair in pairs:
            box = Box.hull(shapes[person].box for person in pair)
            options = [_candidates(shapes[person], depths[person], box) for person in pair]
            best = min(product(*options), key=_unary_cost)
            chosen.update((person, nearness) for person, (nearness, _) in zip(pair, best, strict=True))
        if chosen == before:
            break
    return chosen


def _candidates(shape: Patch, depth: Depth, box: Box) -> list[tuple[float, np.ndarray]]:
    """List each τ with the logit of the paper's β = α ψ_p + (1 − α) ψ_d, at α = ½ and within the person's mask."""
    prior = 1 / (1 + np.exp(-shape.over(box)[::_STRIDE, ::_STRIDE]))
    options = []
    for nearness in depth.middle + np.array([0, -0.5, 0.5]) * depth.spread:
        fit = Patch(shape.box, np.nan_to_num(depth.fit(float(nearness)), nan=0.5)).over(box, 0)[::_STRIDE, ::_STRIDE]
        likelihood = (prior * (1 + fit) / 2).clip(1e-4, 1 - 1e-4)
        options.append((float(nearness), np.log(likelihood / (1 - likelihood))))
    return options


def _unary_cost(choice: tuple[tuple[float, np.ndarray], ...]) -> float:
    front_to_back = sorted(choice, key=lambda option: -option[0])
    return float(layered_unary(np.stack([logits for _, logits in front_to_back])).min(axis=0).sum())


def front_to_back(layers: Mapping[int, list[Layer]]) -> dict[int, list[Layer]]:
    """Sort each frame's layers by τ, which is steadied and lent to frames that lack it. Without it, by size."""
    measured: dict[int, dict[int, float]] = defaultdict(dict)
    for frame, people in layers.items():
        for layer in people:
            if np.isfinite(layer.nearness):
                measured[layer.person][frame] = layer.nearness

    def steadied(layer: Layer, frame: int) -> Layer:
        known = measured[layer.person]
        nearest = [known[other] for other in sorted(known, key=lambda other: abs(other - frame))[:_STEADIED]]
        return Layer(layer.person, layer.odds, float(np.median(nearest)) if nearest else float("nan"))

    def depth(layer: Layer) -> tuple[float, int]:
        return np.nan_to_num(-layer.nearness, nan=np.inf), -layer.odds.area

    return {frame: sorted((steadied(one, frame) for one in people), key=depth) for frame, people in layers.items()}
