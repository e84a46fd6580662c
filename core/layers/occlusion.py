"""Depth order without disparity: from the evidence at the outlines that people share, gathered over time."""

from collections.abc import Mapping, Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Patch
from stereoroto.core.layers.outline_cues import OutlinedFrame, front_odds

_STEP = 3
"""Outlines are read on every third frame."""
_LOOK = 8
"""Over how many frames an outline's motion is followed."""
_SIZE_WEIGHT = 0.1
"""The log odds that someone is in front for each e-fold by which their area is greater. Any real cue outweighs it."""
_SWAP_COST = 15.0
"""The log odds against two people's changing places between one reading and the next. No one reading gives as much."""
_NEARBY = 12
"""For how many frames each way a reading can make an order sure."""
_SURE = 3.0
"""The log odds from which an order is sure: about 20 to 1."""


class Ranked(NamedTuple):
    person: int
    is_sure: bool
    """Whether their order against everyone else in the frame follows from the evidence, and not from their size."""


def order_by_occlusion(
    labels: Mapping[int, np.ndarray], footage: Footage, flows: Mapping[int, Patch]
) -> dict[int, list[Ranked]]:
    """List each frame's people from front to back.

    `labels` are of consecutive frames, and `flows` lead from each frame to the next. Where outlines tell nothing,
    whoever looks larger comes first, and is not sure.
    """
    frames = sorted(labels)
    areas = {frame: _areas(labels[frame]) for frame in frames}
    people = sorted({person for found in areas.values() for person in found})
    places = {person: place for place, person in enumerate(people)}
    read = frames[::_STEP]
    # Each is the log odds, at [reading, a, b], that a is in front of b.
    evidence, by_size = np.zeros((2, len(read), len(people), len(people)))
    for reading, frame in enumerate(read):
        for (a, b), odds in front_odds(_outlined(frame, labels, footage, flows)).items():
            evidence[reading, places[a], places[b]], evidence[reading, places[b], places[a]] = odds, -odds
        sizes = _log_areas(people, [areas[one] for one in range(frame, frame + _STEP) if one in areas])
        by_size[reading] = _SIZE_WEIGHT * np.nan_to_num(sizes[:, None] - sizes)

    steady = _steadied(evidence + by_size)
    orders = {}
    for number, frame in enumerate(frames):
        support = _gathered(evidence[np.abs(np.array(read) - frame) <= _NEARBY])
        # Those who are out of sight are ordered too, so that their going does not reshuffle the others.
        order, is_settled = _ranked_pairs(steady[number // _STEP], support)
        present = [place for place in order if people[place] in areas[frame]]
        orders[frame] = [Ranked(people[place], bool(is_settled[place, present].all())) for place in present]
    return orders


def _areas(labels: np.ndarray) -> dict[int, int]:
    """Count each person's pixels, by adding up the runs of equal labels."""
    flat = labels.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    counts = np.bincount(flat[starts], np.diff(starts, append=len(flat)))
    return {int(person): int(counts[person]) for person in np.flatnonzero(counts) if person}


def _log_areas(people: Sequence[int], areas: Sequence[Mapping[int, int]]) -> np.ndarray:
    """Take the log of each person's greatest area in some frames, or NaN if they are in none."""
    return np.log([max(found.get(person, 0) for found in areas) or np.nan for person in people])


def _outlined(
    frame: int, labels: Mapping[int, np.ndarray], footage: Footage, flows: Mapping[int, Patch]
) -> OutlinedFrame:
    """Pair a frame with the furthest one, up to `_LOOK` ahead, to which the flows lead."""
    steps = list(takewhile(lambda one: one in flows and one + 1 in labels, range(frame, frame + _LOOK)))
    return OutlinedFrame(
        labels[frame], footage.pictures[frame], [flows[one] for one in steps], labels[frame + len(steps)]
    )


def _steadied(odds: np.ndarray) -> np.ndarray:
    """Add to each reading what all the others say, where every change of a pair's order costs `_SWAP_COST`.

    These are the max-marginals of a chain with two states, so their signs are the Viterbi path.
    """
    before, after = np.zeros((2, *odds.shape))
    for step in range(1, len(odds)):
        before[step] = (before[step - 1] + odds[step - 1]).clip(-_SWAP_COST, _SWAP_COST)
        after[-1 - step] = (after[-step] + odds[-step]).clip(-_SWAP_COST, _SWAP_COST)
    return before + odds + after


def _gathered(evidence: np.ndarray) -> np.ndarray:
    """Combine readings of much the same outlines: their mean counts once, and at most twice if there are many."""
    count = np.count_nonzero(evidence, axis=0)
    return 2 * evidence.sum(axis=0) / (count + 1)


def _ranked_pairs(odds: np.ndarray, support: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Order the rows of a table of odds, and tell for each two whether that follows from pairs with enough `support`.

    Pairs are accepted from the strongest down, except those that contradict what is accepted (Tideman's method).
    """
    ahead, surely_ahead = np.eye(len(odds), dtype=bool), np.eye(len(odds), dtype=bool)
    pairs = [(a, b) if odds[a, b] >= 0 else (b, a) for a, b in combinations(range(len(odds)), 2)]
    for front, back in sorted(pairs, key=lambda pair: -odds[pair]):
        if ahead[back, front]:
            continue
        if not ahead[front, back]:
            ahead[ahead[:, front]] |= ahead[back]
        if support[front, back] >= _SURE:
            surely_ahead[surely_ahead[:, front]] |= surely_ahead[back]
    return np.argsort(ahead.sum(axis=0)).tolist(), surely_ahead | surely_ahead.T
