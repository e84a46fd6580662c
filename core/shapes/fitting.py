"""Fitting one keyed, closed spline and its transform to a part's outlines through a shot.

Each traced place pulls the curve only along its normal, while neighbouring keys pull each other in every direction.
So a point moves only as far as the outline makes it, and does not slide round. All of it is linear least squares, by
turns for the points and for the transform.
"""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from stereoroto.core.base.shapes import STEPS, along_curve, between_keys, key_weights
from stereoroto.core.shapes.crossings import uncrossed
from stereoroto.core.shapes.tracing import SAMPLES, Trace

MOST_POINTS, _FEWEST_POINTS = 24, 6
_COVERED = 0.06
"""The weight of a place that lies under something, against one on the person's edge."""
_ALONG, _STILL, _STIFF = 0.01, 0.05, 0.005
"""The weights of a place's pull along the curve, of a point's move from key to key, and of bending."""
_DAMPING = 0.3
"""The weight with which a transform stays as it is."""
_AS_THE_LEFT = 30
"""How much more firmly the right eye keeps the left's rotation and scale."""


@dataclass
class Spline:
    """A spline under way. `pulls` gives each point's two handles as shares of the chord between its neighbours."""

    pulls: np.ndarray
    keys: np.ndarray
    points: np.ndarray
    """(key, point)."""
    frames: np.ndarray
    offsets: np.ndarray
    turns: np.ndarray
    feathers: np.ndarray

    def with_handles(self, points: np.ndarray) -> np.ndarray:
        chords = np.roll(points, -1, axis=-1) - np.roll(points, 1, axis=-1)
        return np.stack([points - self.pulls[0] * chords, points, points + self.pulls[1] * chords], axis=-1)


def fit_spline(traces: Mapping[int, Trace], directions: np.ndarray, tolerance: float) -> Spline:
    """Fit a spline to a piece's traces, by frame. `directions` are those of its bone, and `tolerance` is in pixels."""
    fit = _Fit.start(traces, directions, tolerance)
    for _ in range(2):  # With one key, the transform takes up all the motion that it can.
        fit.move_transforms()
        fit.move_points(fit.spline.keys)
    for _ in range(2):
        fit.move_points(fit.spline.frames)
    fit.move_points(fit.needed_keys(tolerance))
    return fit.finished(None)


def fit_other_eye(left: Spline, traces: Mapping[int, Trace]) -> Spline:
    """Fit a spline with the same points and keys as another to the right eye's traces."""
    frames = np.array(list(traces))
    turns = np.interp(frames, left.frames, left.turns)
    middles = along_curve(left.with_handles(between_keys(left.keys, left.points, frames)))
    lengths = np.abs(np.roll(middles, -1, axis=1) - middles)
    centres = np.array([one.centre for one in traces.values()])
    offsets = centres - turns * np.average(middles, axis=1, weights=lengths + 1e-9)
    # An outline's middle leaps where one eye sees more of it, and a part's disparity does not.
    beside = np.interp(frames, left.frames, left.offsets)
    offsets = beside + sum(
        unit * scipy.ndimage.median_filter(((offsets - beside) / unit).real, 15, mode="mirror") for unit in (1, 1j)
    )
    spline = Spline(left.pulls, left.keys, left.points, frames, offsets, turns, left.feathers)
    fit = _Fit(spline, _stacked(traces), _AS_THE_LEFT)
    fit.move_transforms()
    return fit.finished(left.points)


class _Fit:
    def __init__(self, spline: Spline, outlines: list[np.ndarray], stiffness: float = 1) -> None:
        """`outlines` are traces, stacked. A `stiffness` above 1 holds back the rotation and the scale."""
        places, shown, softness = outlines
        self._damping = _DAMPING * SAMPLES / 32 * np.diag([1, 1, stiffness, stiffness])
        self.spline, self._places, self._shown, self._softness = spline, places, shown, softness
        self._weights = np.where(shown, 1, _COVERED)
        self._normals = np.exp(1j * np.angle(1j * (np.roll(places, 1, axis=1) - np.roll(places, -1, axis=1))))
        self._basis = along_curve(spline.with_handles(np.eye(spline.points.shape[1]))).T
        """(step, point): each step along the curve as a mix of the points."""
        self._steps: np.ndarray | None = None
        """Where on the curve each place belongs."""

    @classmethod
    def start(cls, traces: Mapping[int, Trace], directions: np.ndarray, tolerance: float) -> Self:
        """Lay the outlines over each other by their bones, and put points on their mean where it bends and shows."""
        frames, (places, shown, softness) = np.array(list(traces)), _stacked(traces)
        sizes = scipy.ndimage.gaussian_filter1d(np.sqrt([one.area for one in traces.values()]), 2, mode="nearest")
        offsets, turns = places.mean(axis=1), directions / directions[len(frames) // 2] * sizes / np.median(sizes)
        local = (places - offsets[:, None]) / turns[:, None]
        spectra, mean = np.fft.fft(local), local[np.argsort(sizes)[len(sizes) // 2]]
        for _ in range(2):
            starts = np.fft.ifft(spectra * np.fft.fft(mean).conj()).real.argmax(axis=1)
            order = np.arange(len(frames))[:, None], (np.arange(SAMPLES) + starts[:, None]) % SAMPLES
            mean = local[order].mean(axis=0)

        sides = np.roll(local, -1, axis=1)[order] - local[order]
        bending = np.abs(np.angle(sides * np.roll(sides, 1, axis=1).conj())) / (np.abs(sides).mean() + 1e-9)
        # A cubic's error goes with a high power of its span, and so the need for points with a low power of bending.
        need = (np.where(shown[order], 1, 0.35) * (bending + 1 / sizes.mean()) ** 0.35).mean(axis=0)
        count = int(
            np.clip(0.36 * need.sum() * np.abs(sides).mean() / max(tolerance, 0.3) ** 0.3, _FEWEST_POINTS, MOST_POINTS)
        )
        reached = np.append(0, need.cumsum()) / need.sum() * count
        knots = np.interp(np.arange(count), reached, np.arange(SAMPLES + 1))
        spans = np.diff(knots, append=SAMPLES)
        pulls = np.array([np.roll(spans, 1), spans]) / (3 * (spans + np.roll(spans, 1)))
        points = np.interp(knots, np.arange(SAMPLES), mean, period=SAMPLES)[None]
        spline = Spline(pulls, frames[:1], points, frames, offsets, turns, np.empty(0))
        fit = cls(spline, [places[order], shown[order], softness[order]])
        fit._steps = np.tile(np.rint(reached[:-1] * STEPS).astype(int) % (count * STEPS), (len(frames), 1))
        return fit

    def move_transforms(self) -> None:
        """Shift, turn and scale each frame's curve onto its outline."""
        spline, curve = self.spline, self._matched()
        arms = curve * spline.turns[:, None]
        reach = np.abs(arms).mean(axis=1, keepdims=True) + 1e-9
        ways = np.stack([np.ones_like(arms), np.full_like(arms, 1j), arms / reach, 1j * arms / reach], axis=-1)
        slopes = (ways * self._normals.conj()[..., None]).real
        misses = ((self._places - spline.offsets[:, None] - arms) * self._normals.conj()).real
        weighted = (slopes * self._weights[..., None]).swapaxes(1, 2)
        moves = np.linalg.solve(weighted @ slopes + self._damping, weighted @ misses[..., None])[..., 0]
        spline.offsets = spline.offsets + moves[:, :2] @ [1, 1j]
        spline.turns = spline.turns * np.exp(moves[:, 2:] @ [1, 1j] / reach[:, 0].clip(4))

    def move_points(self, keys: np.ndarray, like: np.ndarray | None = None) -> None:
        """Find the best points on some keys. With `like`, they also keep near those."""
        costs, gains = self._quadratics()
        size, (before, after, share) = costs.shape[1], key_weights(keys, self.spline.frames)
        mix = np.zeros((len(keys), len(share)), np.float32)
        np.add.at(mix, (np.r_[before, after], np.tile(np.arange(len(share)), 2)), np.r_[1 - share, share])
        flat, still = (
            costs.reshape(len(share), -1),
            np.r_[0, np.full(len(keys) - 1, _STILL), 0] * len(share) / len(keys),
        )
        own, beside = ((weights @ flat).reshape(-1, size, size) for weights in (mix**2, mix[:-1] * mix[1:]))
        anchors = _interleaved(between_keys(self.spline.keys, self.spline.points, keys) if like is None else like)
        hold = 1e-3 if like is None else _STILL * len(share) / len(keys)
        own = own + (still[1:] + still[:-1] + hold)[:, None, None] * np.eye(size)
        beside = beside - still[1:-1, None, None] * np.eye(size)
        columns = np.concatenate([own, np.concatenate([beside, 0 * own[:1]]), 0 * own], axis=1)
        rows = np.arange(2 * size)[:, None] + np.arange(size)
        bands = columns[:, rows, np.arange(size)].swapaxes(0, 1).reshape(2 * size, -1)[: len(keys) * size]
        solved = scipy.linalg.solveh_banded(
            bands, (mix @ gains + hold * anchors).ravel(), lower=True, check_finite=False
        )
        self.spline.keys, self.spline.points = keys, solved.view(complex).reshape(len(keys), -1)

    def needed_keys(self, tolerance: float) -> np.ndarray:
        """Add keys where the curve strays furthest from each frame's own, on at most every other frame."""
        frames, points, costs = self.spline.frames, _interleaved(self.spline.points), self._quadratics()[0]
        if len(frames) < 4:
            return frames[[len(frames) // 2]]
        costs /= self._weights.sum(axis=1).clip(SAMPLES / 4)[:, None, None]

        def worst(first: int, last: int) -> tuple[float, int, int, int]:
            rows = slice(first, last + 1)
            errors = points[rows] - between_keys(frames[[first, last]], points[[first, last]], frames[rows])
            squares = np.einsum("ti,ti->t", (errors[:, None] @ costs[rows])[:, 0], errors)
            # One bad frame is more often the matte's fault than a movement.
            return -float(np.sort(squares)[-2:].mean()), first + int(squares.argmax()), first, last

        keys, spans = [0, len(frames) - 1], [worst(0, len(frames) - 1)]
        while -spans[0][0] > tolerance**2 + 1e-9 and len(keys) < len(frames) // 2:
            _, middle, first, last = heapq.heappop(spans)
            keys.append(middle)
            heapq.heappush(spans, worst(first, middle))
            heapq.heappush(spans, worst(middle, last))
        return frames[sorted(keys)]

    def finished(self, like: np.ndarray | None) -> Spline:
        """Settle the transforms and the points on the keys that there are, and measure the feather."""
        spline = self.spline
        for _ in range(2):
            self.move_transforms()
            self.move_points(spline.keys, like)
        spline.points = uncrossed(spline.points, spline.keys, spline.frames, spline.with_handles)
        if like is None:
            assert self._steps is not None
            nearness, shape = self._basis[self._steps].clip(0) * self._shown[..., None], spline.points.shape
            totals = [np.zeros(shape), np.full(shape, 1e-3)]
            before, after, share = key_weights(spline.keys, spline.frames)
            for total, values in zip(totals, (nearness * self._softness[..., None], nearness), strict=True):
                np.add.at(total, np.where(share < 0.5, before, after), values.sum(axis=1))
            # The core must not turn inside out, nor its points pass each other.
            gaps = np.abs(spline.points[:, :, None] - spline.points[:, None]) + np.diag(np.full(shape[1], np.inf))
            spline.feathers = np.minimum(totals[0] / totals[1] / np.abs(spline.turns).mean(), gaps.min(axis=2) / 2)
        return spline

    def _matched(self) -> np.ndarray:
        """Match each place to the nearest step of the curve, near the one that it had, and give those steps."""
        spline, count = self.spline, len(self._basis)
        curve = between_keys(spline.keys, spline.points, spline.frames) @ self._basis.T
        rows = np.arange(len(curve))[:, None, None]
        near = np.arange(count) if self._steps is None else (self._steps[..., None] + np.arange(-4, 5)) % count
        near = np.broadcast_to(near, (*self._places.shape, near.shape[-1]))
        nearest = np.abs(curve.astype(np.complex64)[rows, near] - self._local()[..., None].astype(np.complex64)).argmin(
            axis=2
        )
        self._steps = np.take_along_axis(near, nearest[..., None], 2)[..., 0]
        return np.take_along_axis(curve, self._steps, 1)

    def _local(self) -> np.ndarray:
        return (self._places - self.spline.offsets[:, None]) / self.spline.turns[:, None]

    def _quadratics(self) -> tuple[np.ndarray, np.ndarray]:
        """Write each frame's squared error in pixels as pᵀAp − 2bᵀp, for its points' x and y by turns. Give A and b."""
        if len(self.spline.keys) > 1 or self._steps is None:
            self._matched()
        basis, local = self._basis.astype(np.float32)[self._steps], self._local()
        normals, weights = (
            self._normals * np.exp(-1j * np.angle(self.spline.turns))[:, None],
            self._weights * np.abs(self.spline.turns)[:, None] ** 2,
        )
        slopes = (basis[..., None] * _interleaved(normals[..., None]).astype(np.float32)[..., None, :]).reshape(
            *local.shape, -1
        )
        weighted = (slopes * weights[..., None].astype(np.float32)).swapaxes(1, 2)
        costs, gains = (weighted @ slopes).astype(float), (weighted @ (local * normals.conj()).real[..., None])[..., 0]
        bends = np.eye(count := basis.shape[2]) * 2 - np.roll(np.eye(count), 1, 0) - np.roll(np.eye(count), -1, 0)
        both_ways = _ALONG * basis.swapaxes(1, 2) @ basis + _STIFF * bends @ bends
        costs[:, ::2, ::2] += both_ways
        costs[:, 1::2, 1::2] += both_ways
        return costs, gains + _ALONG * _interleaved((basis.swapaxes(1, 2) @ local[..., None])[..., 0])


def _stacked(traces: Mapping[int, Trace]) -> list[np.ndarray]:
    columns = ("places", complex), ("shown", bool), ("softness", float)
    return [np.array([getattr(one, name) for one in traces.values()], kind) for name, kind in columns]


def _interleaved(places: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(places, complex).view(float)
