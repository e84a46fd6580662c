"""Section 2.1: where each part may be, by chamfer and colour matching, with non-minimum suppression.

A stick is the (2, 2) ends of a part in the picture. A cost of 1 is about what a part pays for lying on nothing.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from stereoroto.core.backends.exemplar.colours import Palette, Scene
from stereoroto.core.backends.exemplar.matching import fit_cards
from stereoroto.core.base.compiled import compiled
from stereoroto.core.base.geometry import Box
from stereoroto.core.models.cardboard import Exemplar

SIZES = 0.06 * 2 ** (np.arange(14) / 4)
"""The torsos that are looked for, as shares of the picture's height."""
PLAN = 1.2
"""α2: the cost of a torso's length between a limb and its joint."""

_CHAMFER = 0.8
"""The weight of edges that lie far from a part's sides, against that of the colours within it."""
_LENGTHS = np.array([1.18, 1.03, 0.88, 0.72, 0.55, 0.37])
"""The shares of its length that a half limb is tried at, as it turns to the camera."""
_SHORTENED, _BENT, _GAP = 0.5, 0.06, 1.0
"""The costs of a half limb of no length, of a right angle in a limb, and of a torso's length between its halves."""
_FURTHEST_GAP = 0.14
_BORROWED = 0.5
"""Of a limb's fit on the torso, the share that is held against it when candidates are pruned."""
LARGER = 0.2
"""What a torso gains by the log of its size. A forearm alone can pass for a tiny person, but explains less."""
_TURNS = 1.0, 0.55
"""The shoulders' and the hips' span, as the torso turns."""


@dataclass(frozen=True)
class Hints:
    """The costs that the paper does not have. Without them an arm matches the shirt as well as its sleeve."""

    flanks: float = 0.65
    """The cost of a card's own colours beside it."""
    crossed: tuple[float, float] = 1.5, 0.5
    """The costs of an elbow, and of a knee, that is a torso's length across the body."""


@dataclass(frozen=True)
class Candidates:
    """The places where one part, or a whole limb, may be."""

    sticks: np.ndarray
    """(candidate, half, end, 2). A torso has one half."""
    costs: np.ndarray
    fits: np.ndarray
    """(candidate, half): the mean chance that the pixels in it are its own."""
    borrowed: np.ndarray
    """How much of that, in all, it owes to pixels of the torso."""

    @property
    def pruning_cost(self) -> np.ndarray:
        """The cost by which candidates are pruned, which counts what they borrow from the torso.

        A sleeve matches all over a shirt, and those matches would crowd out the true arm.
        """
        return self.costs + _BORROWED * self.borrowed

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> Self:
        return type(self)(self.sticks[rows], self.costs[rows], self.fits[rows], self.borrowed[rows])


@dataclass(frozen=True)
class Matcher:
    """Finds candidates for an exemplar's parts in one frame."""

    exemplar: Exemplar
    palette: Palette
    scene: Scene
    hints: Hints = Hints()

    def places(self, count: int) -> Candidates:
        """Find the likeliest torsos anywhere, of any size and at any angle, no two of them alike."""
        frame, found = Box.of(self.scene.picture), []
        own = self.scene.chance(self.palette.cards[0][1:-1].mean(axis=0), frame)
        for size in SIZES * frame.height:
            step = max(round(0.15 * size), 1)
            likely = cv2.blur(own, (2 * step + 1,) * 2)[::step, ::step]
            y, x = np.nonzero(likely >= max(0.25, np.quantile(likely, 0.9)))
            directions = _directions(16)[None] * size / 2
            middles = step * np.column_stack([x, y])[:, None]
            sticks = np.stack([middles - directions, middles + directions], axis=2).reshape(-1, 2, 2)
            rough = self._torsos(sticks)
            found.append(rough.sticks[np.argsort(rough.costs)[:40], 0])
        sticks = self._ranked(np.concatenate(found), 3 * count).sticks[:, 0]
        return self._ranked(np.array([self.settled(stick) for stick in sticks]).reshape(-1, 2, 2), count)

    def settled(self, stick: np.ndarray) -> np.ndarray:
        """Move a torso to where it fits best nearby."""
        for _ in range(2):
            near = self._around(stick, 0.05)
            stick = near.sticks[near.costs.argmin(), 0]
        return stick

    def torsos(self, place: np.ndarray, count: int) -> tuple[Candidates, np.ndarray]:
        """Find torsos near one stick, and for each the (limb, 2) joints at which its limbs begin."""
        size, near = float(np.linalg.norm(place[1] - place[0])), self._around(place, 0.07)
        kept = _suppressed(near, 0.08 * size * min(1, 10 / count), math.ceil(count / len(_TURNS)))
        torsos = kept[np.arange(len(kept.costs)).repeat(len(_TURNS))]
        along = torsos.sticks[:, 0, 1] - torsos.sticks[:, 0, 0]
        across = along[:, ::-1] * [1, -1] * np.tile(_TURNS, len(kept.costs))[:, None]
        spans = np.array([self.exemplar.shoulders, -self.exemplar.shoulders, self.exemplar.hips, -self.exemplar.hips])
        return torsos, torsos.sticks[:, 0, [0, 0, 1, 1]] + spans[:, None] * across[:, None]

    def limbs(self, limb: int, joints: np.ndarray, size: float, count: int) -> Candidates:
        """Find pairs of half limbs that begin near the torsos' `joints`. The more are wanted, the closer they lie."""
        inward, joints = (joints[:, limb ^ 1] - joints[:, limb]).mean(axis=0), joints[:, limb]
        closeness = min(1, (60 / count) ** 0.25)
        starts = (joints[:, None] + 0.06 * size * np.vstack([[0, 0], _directions(4)])).reshape(-1, 2)
        starts = np.unique(np.rint(starts / (0.05 * size)), axis=0) * 0.05 * size
        uppers = self._halves(1 + 2 * limb, starts, size)
        crossing = (uppers.sticks[:, 0, 1] - uppers.sticks[:, 0, 0]) @ inward / np.linalg.norm(inward) / size
        uppers = replace(uppers, costs=uppers.costs + self.hints.crossed[limb // 2] * crossing.clip(min=0))
        uppers = _suppressed(uppers, 0.13 * size * closeness, round(70 / closeness), _stretch(uppers, joints, size))
        lowers = self._halves(2 + 2 * limb, uppers.sticks[:, 0, 1], size)
        lowers = _suppressed(lowers, 0.1 * size * closeness, round(500 / closeness**2))

        elbows = KDTree(uppers.sticks[:, 0, 1]), KDTree(lowers.sticks[:, 0, 0])
        pairs = elbows[0].sparse_distance_matrix(elbows[1], _FURTHEST_GAP * size, output_type="ndarray")
        upper, lower = uppers[pairs["i"]], lowers[pairs["j"]]
        sticks = np.concatenate([upper.sticks, lower.sticks], axis=1)
        along = sticks[:, :, 1] - sticks[:, :, 0]
        straightness = (along[:, 0] * along[:, 1]).sum(axis=1) / np.linalg.norm(along, axis=2).prod(axis=1)
        costs = upper.costs + lower.costs + _GAP * pairs["v"] / size + _BENT * (1 - straightness) ** 2
        whole = Candidates(sticks, costs, np.hstack([upper.fits, lower.fits]), upper.borrowed + lower.borrowed)
        return _suppressed(whole, 0.17 * size * closeness**3, count, _stretch(whole, joints, size))

    def _around(self, stick: np.ndarray, step: float) -> Candidates:
        moves = step * np.linalg.norm(stick[1] - stick[0]) * np.vstack([[0, 0], _directions(6), 2 * _directions(8)])
        return self._torsos(stick + np.stack(np.broadcast_arrays(moves[:, None], moves), axis=2).reshape(-1, 2, 2))

    def _torsos(self, sticks: np.ndarray) -> Candidates:
        found = self._matched(0, sticks, np.linalg.norm(sticks[:, 1] - sticks[:, 0], axis=1))
        return replace(found, borrowed=np.zeros(len(sticks)))

    def _ranked(self, sticks: np.ndarray, count: int) -> Candidates:
        found = self._torsos(sticks)
        sizes = np.linalg.norm(sticks[:, 1] - sticks[:, 0], axis=1)
        larger = LARGER * found.fits[:, 0] * np.log(sizes / len(self.scene.picture) / SIZES[0])
        return _suppressed(replace(found, costs=found.costs - larger), 0.4 * sizes, count)

    def _halves(self, part: int, starts: np.ndarray, size: float) -> Candidates:
        reaches = (_LENGTHS[:, None, None] * _directions(36)).reshape(-1, 2)
        ends = starts[:, None] + reaches * self.exemplar.parts[part].length * size
        sticks = np.stack(np.broadcast_arrays(starts[:, None], ends), axis=2).reshape(-1, 2, 2)
        found = self._matched(part, sticks, np.full(len(sticks), size))
        shortened = _SHORTENED * np.abs(1 - np.linalg.norm(reaches, axis=1))
        return replace(found, costs=found.costs + np.tile(shortened, len(starts)))

    def _matched(self, part: int, sticks: np.ndarray, sizes: np.ndarray) -> Candidates:
        shape, scene = self.exemplar.parts[part].shape, self.scene
        maps = scene.cells, scene.background, scene.edges, scene.taken
        fits, flanks, chamfer, borrowed = fit_cards(sticks, sizes, shape, self.palette.cards[part], *maps)
        costs = 1 - fits + self.hints.flanks * flanks + _CHAMFER * chamfer
        return Candidates(sticks[:, None], costs, fits[:, None], borrowed)


def _directions(count: int) -> np.ndarray:
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def _stretch(limbs: Candidates, joints: np.ndarray, size: float) -> np.ndarray:
    """Compute the least that each limb can pay to the body plan."""
    return PLAN * KDTree(joints).query(limbs.sticks[:, 0, 0], p=1)[0] / size


def _suppressed(found: Candidates, radius: np.ndarray | float, count: int, extra: np.ndarray | float = 0) -> Candidates:
    """Keep the cheapest candidates, of which no two have all their ends within a radius of each other."""
    order = np.argsort(found.pruning_cost + extra, kind="stable")
    ends = found.sticks[order].reshape(len(order), 2 * found.sticks.shape[1], 2)
    return found[order[_distinct(ends, np.broadcast_to(radius, len(order))[order], count)]]


@compiled(cache=True)
def _distinct(points: np.ndarray, radii: np.ndarray, most: int) -> np.ndarray:
    kept, count = np.empty(most, np.int64), 0
    for one in range(len(points)):
        for other in kept[:count]:
            for end in range(points.shape[1] - 1, -1, -1):
                dx, dy = points[one, end, 0] - points[other, end, 0], points[one, end, 1] - points[other, end, 1]
                if dx * dx + dy * dy > radii[other] ** 2:
                    break
            else:
                break
        else:
            kept[count], count = one, count + 1
            if count == most:
                break
    return kept[:count]
