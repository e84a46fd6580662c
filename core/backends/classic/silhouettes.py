"""From everyone's shape prior in one frame to the part of each that can be seen, as keyframes for the cut.

A mean mask is too blurred for the cut's local colour models, which need sure pixels on both sides of an outline. So it
is first sharpened by disparity or motion, and by histograms of the colours that it then holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from stereoroto.core.backends.classic.paths import Placement
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth
from stereoroto.core.stereo.motion import Motion, agreement

_PRIOR, _DEPTH, _MOTION, _COLOUR = 0.7, 1.6, 1.8, 1.8
"""The weights of their log odds."""
_NEEDED = 4
"""The most log odds that motion gives a pixel whose own flow matches far better than its surroundings' does."""
_SURE = 0.12, 0.95
"""The least and the most that motion can say for a pixel."""
_LEAST = 0.015
"""The prior beyond a mask."""
_BINS, _LOW, _HIGH = np.array([12, 32, 32]), np.array([0, 48, 48]), np.array([256, 208, 208])
"""The bins and the range of a histogram of Y, Cr and Cb."""
_WAIST = 0.9
"""How far the waist is below the neck, in torsos. Each side of it has histograms of its own."""
_MARGIN = 12


@dataclass(frozen=True)
class PersonPrior:
    """One person in one frame, with the shape that is expected of them."""

    placement: Placement
    prior: Patch
    """ψ_p, from 0 to 1."""


def silhouettes(
    people: Sequence[PersonPrior], footage: Footage, frame: int, *, colour_only: bool = False
) -> list[Patch]:
    """Compute the logits of each person's visible part. With `colour_only` the shapes only seed the histograms."""
    order = sorted(range(len(people)), key=lambda k: _frontness(people[k].placement), reverse=True)
    motion = Motion.of(footage, frame) if people else None
    shapes = [_with_depth(person, footage, frame, motion) for person in people]
    cells = [
        _cells(footage.colours[frame][shape.box.slices], shape.box, one.placement)
        for one, shape in zip(people, shapes, strict=True)
    ]
    visible = _layered(shapes, order)
    for _ in range(1 if colour_only else 2):
        odds = [
            Patch(
                shape.box,
                (0 if colour_only else shape.values) + _COLOUR * _colour_odds(own, scipy.special.expit(seen.values)),
            )
            for shape, own, seen in zip(shapes, cells, visible, strict=True)
        ]
        visible = _layered(odds, order)
    return [Patch(one.box, one.values.clip(Patch.OUTSIDE, -Patch.OUTSIDE)).trimmed(2 * _MARGIN) for one in visible]


def _frontness(placement: Placement) -> float:
    """Rank a person from back to front. With no depth, whoever is larger is nearer."""
    return placement.nearness if np.isfinite(placement.nearness) else placement.torso.size - 1e6


def _with_depth(person: PersonPrior, footage: Footage, frame: int, motion: Motion | None) -> Patch:
    """Add the log odds of a person's depth, or else of their motion, to those of their shape prior."""
    box = person.prior.box.grown(_MARGIN) & footage.box
    prior, expected = person.prior.over(box, 0), person.placement.nearness
    odds = _PRIOR * scipy.special.logit(prior.clip(_LEAST, 0.97)).astype(np.float32)
    if (nearness := footage.nearness(frame, box)) is not None and np.isfinite(expected):
        # The path knows the person's depth even while most of their mask lies on someone in front.
        own = np.where(prior >= 0.8 * prior.max(), 2 * (np.abs(nearness - expected) < 2), -2 * (prior < 0.2))
        depth = Depth.measure(nearness, Patch(box, own)) or Depth(nearness, expected, 1, np.ones_like(nearness))
        odds += _DEPTH * depth.odds(depth.middle)
    if motion:
        apart = motion.apart(box)
        # Flow spills over a mover's edges, and a foot stands still. So it speaks from within, and less against.
        own = cv2.erode(scipy.special.logit(apart.values.clip(*_SURE)), np.ones((5, 5), np.uint8))
        own = np.minimum(own, _NEEDED * motion.needed(box))
        odds += _MOTION * agreement(apart, person.prior) ** 0.5 * own
    return Patch(box, odds)


def _layered(odds: Sequence[Patch], order: Sequence[int]) -> list[Patch]:
    """Hide each person behind those who come before them in the order, by equation 4. All are logits."""
    visible = list(odds)
    for place, k in enumerate(order):
        chance = scipy.special.expit(odds[k].values)
        for front in (odds[other] for other in order[:place]):
            if (shared := front.box & odds[k].box).area:
                chance[shared.within(odds[k].box).slices] *= scipy.special.expit(-front.over(shared))
        visible[k] = Patch(odds[k].box, scipy.special.logit(chance.clip(1e-6, 1 - 1e-6)))
    return visible


def _cells(colours: np.ndarray, box: Box, placement: Placement) -> np.ndarray:
    """Find each pixel's bin in the colour histograms."""
    levels = (np.arange(256)[:, None] - _LOW) * _BINS // (_HIGH - _LOW)
    steps = levels.clip(0, _BINS - 1) * [_BINS[1] * _BINS[2], _BINS[2], 1]
    below = np.arange(box.top, box.bottom) > placement.torso.y + _WAIST * placement.torso.size
    return cv2.LUT(colours, steps[None].astype(np.int32)) @ np.ones(3, np.int32) + _BINS.prod() * below[:, None]


def _colour_odds(cells: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Compute each pixel's log odds from its colour, by histograms in which a pixel counts as far as it is sure."""
    densities = []
    for weights in (2 * chance - 1, 1 - 2 * chance):
        counts = np.bincount(cells[::2, ::2].ravel(), weights[::2, ::2].ravel().clip(min=0), 2 * _BINS.prod())
        counts = scipy.ndimage.gaussian_filter(
            counts.reshape(2, *_BINS).astype(np.float32), (0, 0.7, 0.6, 0.6), truncate=2.5
        )
        densities.append(counts / (counts.sum(axis=(1, 2, 3), keepdims=True) + 1) + 1e-4)
    return cv2.blur(np.log(densities[0] / densities[1]).clip(-4, 4).ravel()[cells], (3, 3))
