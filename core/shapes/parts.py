"""Dividing one person's matte into parts: by their pose, and by the colours that each part shows through a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import scipy

from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.base.parts import PARTS, WHOLE, PartMap
from stereoroto.core.shapes.body import Body

_MOST_PIXELS = 30_000
"""Of a person, as they are looked at."""
_BINS = 12, 16, 16
_LAB_FROM, _LAB_TO = np.array([0, 88, 88]), np.array([256, 184, 184])
_LOOKS = np.array([*range(5), *(5 + k // 2 for k in range(len(PARTS) - 5))])
"""Whose colours each part has. A left and a right limb share theirs."""
_LEARNT_FROM, _ROUNDS = 8, 3
"""The most frames from which colours are learnt, and the rounds of expectation and maximisation."""
_COLOUR_WEIGHT, _COMMON = 1.0, 0.03
"""The weight of colour against the pose, and the share of the whole person's colours that any part may show."""
_SCRAP = 0.2
"""A piece of a part that is under this share of its largest goes to its neighbours."""


@dataclass(frozen=True)
class Sighting:
    """One person on one frame, cut out and scaled down."""

    box: Box
    inside: np.ndarray
    colours: np.ndarray
    """Each pixel's bin."""
    body: Body | None

    @classmethod
    def of(cls, picture: np.ndarray, alpha: Patch, body: Body | None, pixel_aspect: float, zoom: float) -> Self:
        """Cut a person out, at no more than `zoom` times their height. `body` is in square pixels."""
        box, area = alpha.box, max(int(np.count_nonzero(alpha.values > 127)), 1) * pixel_aspect
        zoom = min(zoom, (_MOST_PIXELS / area) ** 0.5)
        size = max(round(box.width * pixel_aspect * zoom), 1), max(round(box.height * zoom), 1)
        lab = cv2.cvtColor(cv2.resize(picture[box.slices], size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
        bins = ((lab.clip(_LAB_FROM, _LAB_TO - 1) - _LAB_FROM) * _BINS) // (_LAB_TO - _LAB_FROM)
        coverage = cv2.resize(alpha.values, size, interpolation=cv2.INTER_AREA)
        corner = complex((box.left - 0.5) * pixel_aspect, box.top - 0.5) + (0.5 + 0.5j) / zoom
        colours = np.ravel_multi_index(tuple(np.moveaxis(bins, 2, 0)), _BINS).astype(np.int16)
        return cls(box, coverage > coverage.max() // 2, colours, body and body.scaled(corner, zoom))

    def pose_scores(self) -> np.ndarray:
        assert self.body
        y, x = np.nonzero(self.inside)
        return self.body.scores(x + 1j * y)


def divide(sightings: Sequence[Sighting]) -> list[PartMap]:
    """Find the parts of one person on some frames. Where they have no pose they are whole."""
    posed = [one for one in sightings if one.body and one.inside.any()]
    evidence = _colour_evidence(posed[:: -(-len(posed) // _LEARNT_FROM)]) if posed else np.empty(0)
    return [
        PartMap(one.box, _parts(one, evidence)) if one.body and one.inside.any() else whole(one.box)
        for one in sightings
    ]


def whole(box: Box) -> PartMap:
    return PartMap(box, np.full((1, 1), WHOLE, np.uint8))


def nearness_of_parts(found: PartMap, inside: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    """Measure each of `PARTS`' median disparity within a mask on its map, or give the whole's for one not seen."""
    own = cv2.resize(disparity[found.box.slices], inside.shape[::-1], interpolation=cv2.INTER_NEAREST)[inside]
    parts = np.broadcast_to(found.parts, inside.shape)[inside][known := np.isfinite(own)]
    nearness = np.full(len(PARTS), np.median(own[known]) if known.any() else np.nan, np.float32)
    for part in np.unique(parts):
        nearness[part] = np.median(own[known][parts == part])
    return nearness


def in_other_eye(found: PartMap, inside: np.ndarray, shifts: np.ndarray, box: Box) -> PartMap:
    """Move a map into a box of the right eye. Each part goes by its own (x, y), and hides those that go less left."""
    if found.parts.size == 1:
        return PartMap(box, found.parts)
    zoom = np.divide(found.parts.shape[::-1], [found.box.width, found.box.height])
    size = np.rint(zoom * [box.width, box.height]).clip(1).astype(int).tolist()
    moved = np.full(size[::-1], len(PARTS), np.uint8)
    for part in sorted(np.unique(found.parts[inside]), key=lambda part: -shifts[part, 0]):
        offset = (shifts[part] + found.box[:2] - box[:2]) * zoom
        moved[Patch(Box.of(inside).moved(*offset), inside & (found.parts == part)).over(Box.of(moved), 0)] = part
    return PartMap(box, _filled(moved, moved < len(PARTS))) if (moved < len(PARTS)).any() else whole(box)


def _colour_evidence(sightings: Sequence[Sighting]) -> np.ndarray:
    """Learn how each colour speaks for each part, as a log likelihood ratio of shape (bin, part)."""
    scores = np.hstack([one.pose_scores()[:, ::3] for one in sightings])
    colours = np.concatenate([one.colours[one.inside][::3] for one in sightings])
    evidence, count = np.zeros((len(PARTS), np.prod(_BINS)), np.float32), _LOOKS.max() + 1
    for _ in range(_ROUNDS):
        counts = np.zeros((count, evidence.shape[1]))
        np.add.at(
            counts,
            _LOOKS,
            [
                np.bincount(colours, one, counts.shape[1])
                for one in scipy.special.softmax(scores + evidence[:, colours], axis=0)
            ],
        )
        counts = scipy.ndimage.gaussian_filter(counts.reshape(count, *_BINS), (0, 0.7, 0.6, 0.6)).reshape(count, -1)
        common = counts.sum(axis=0) / counts.sum() + 1e-7
        own = (counts + 20 * common) / (counts.sum(axis=1, keepdims=True) + 20)
        evidence = _COLOUR_WEIGHT * np.log(_COMMON + own / common)[_LOOKS].astype(np.float32)
    return np.ascontiguousarray(evidence.T)


def _parts(sighting: Sighting, evidence: np.ndarray) -> np.ndarray:
    inside, parts = sighting.inside, np.zeros(sighting.inside.shape, np.uint8)
    smooth = cv2.blur(evidence[sighting.colours * inside] * inside[..., None], (5, 5)).reshape(*inside.shape, -1)
    parts[inside] = (sighting.pose_scores().T + smooth[inside]).argmax(axis=1)
    kept = inside.copy()
    for part, box in regions(parts).items():
        _, pieces, facts, _ = cv2.connectedComponentsWithStats((parts[box.slices] == part).view(np.uint8))
        kept[box.slices] &= np.append(True, facts[1:, 4] >= _SCRAP * facts[1:, 4].max())[pieces]
    return _filled(parts, kept)


def _filled(parts: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give every place the part of the nearest that is known."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return parts[known][nearest - 1]
