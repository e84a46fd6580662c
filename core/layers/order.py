"""Depth order: from disparity where there is a second eye, and otherwise from who hides whom."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations, product

import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth
from stereoroto.core.layers.likelihood import layered_unary

_STRIDE = 4
"""τ is chosen on every fourth row and column."""
_LOOK = (-8, -4, 4, 8)
"""The frames, from this one, in which a hidden person may have been more whole."""
_HOLD = 12
"""For how many frames each way one person's hiding another counts."""


def choose_nearness(shapes: Mapping[int, Patch], depths: Mapping[int, Depth]) -> dict[int, float]:
    """Equation 7: the τ for each person that together, with the order that they imply, give the least unary cost.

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
    """Each τ with the logit of the paper's β = α ψ_p + (1 − α) ψ_d, at α = ½ and within the person's mask."""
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


def order_by_occlusion(
    shapes: Mapping[int, Mapping[int, Patch]], places: Mapping[int, Mapping[int, np.ndarray]]
) -> dict[int, list[int]]:
    """For each frame, its people from front to back, without disparity.

    `shapes` and `places` are by frame, then by person; a place is the person's motion summed so far. Whoever stands
    on pixels that another person had a moment ago, or will have, hides them. Where nobody hides anybody, those who
    stand lower in the picture, and are larger, are nearer.
    """
    hidden = {frame: _hidden_pixels(frame, shapes, places) for frame in shapes}
    standing = {
        frame: {person: shape.extent.bottom + 0.5 * np.sqrt(shape.area) for person, shape in people.items()}
        for frame, people in shapes.items()
    }
    orders = {}
    for frame, people in shapes.items():
        nearby = [other for other in range(frame - _HOLD, frame + _HOLD + 1) if other in shapes]
        hides: dict[tuple[int, int], float] = defaultdict(float)
        for other in nearby:
            for pair, share in hidden[other].items():
                hides[pair] += share
        score = {p: np.quantile([standing[t][p] for t in nearby if p in standing[t]], 0.75) for p in people}
        orders[frame] = _hiders_first(sorted(people, key=score.__getitem__, reverse=True), hides)
    return orders


def _hiders_first(people: list[int], hides: Mapping[tuple[int, int], float]) -> list[int]:
    """The same order, except that whoever clearly hides someone is brought forward to just before them."""
    order, met = [], set()

    def place(person: int) -> None:
        met.add(person)
        for other in people:
            if other not in met and hides[other, person] > 1.5 * hides[person, other] + 0.3:
                place(other)
        order.append(person)

    for person in people:
        if person not in met:
            place(person)
    return order


def _hidden_pixels(
    frame: int, shapes: Mapping[int, Mapping[int, Patch]], places: Mapping[int, Mapping[int, np.ndarray]]
) -> dict[tuple[int, int], float]:
    """For each (a, b), how much of b, as they are in nearby frames, a stands on now, as a share of b."""
    shares: dict[tuple[int, int], float] = defaultdict(float)
    for other in (frame + step for step in _LOOK if frame + step in shapes):
        both = sorted(shapes[frame].keys() & shapes[other].keys())
        for b in both:
            then = shapes[other][b]
            moved, area = Patch(then.box.moved(*(places[frame][b] - places[other][b])), then.values), then.area
            for a in both:
                if a != b and (covered := shapes[frame][a].shared(moved)):
                    shares[a, b] += covered / area
    return shares
