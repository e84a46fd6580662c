"""Sharing a picture's pixels among the people in it and the background."""

from collections.abc import Callable, Collection, Iterator, Sequence

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.base.matte import Matte
from stereoroto.core.matting.fields import Size, size_of

FindAlpha = Callable[[Collection[int] | None, np.ndarray | None], np.ndarray]
"""Gives the uint8 alpha of some people, or with None of everyone. It may be told where alone it is wanted soft."""

_TOUCHING = 3
"""In pixels of the working size, half the widest gap between two people who touch."""
_AROUND_SEAM = 49
"""The width of the region along a seam, in which one person's hair may lie over another."""
_OPAQUE = 235


class Shares:
    """Keeps the two largest coverages of each pixel, which is all that a matte has room for."""

    def __init__(self, size: Size) -> None:
        self._owner, self._other = np.zeros((2, *size[::-1]), np.uint16)
        self._most, self._second, self._total = np.zeros((3, *size[::-1]), np.uint8)
        self._boxes: list[Box] = []

    def add(self, person: int | np.ndarray, alpha: np.ndarray, box: Box) -> None:
        """Enter a coverage of a box, in 255ths. It is one person's, or `person` says whose at each pixel."""
        self._boxes.append(box)
        owner, other, most, second, total = (
            one[box.slices] for one in (self._owner, self._other, self._most, self._second, self._total)
        )
        whose, is_most = np.full_like(owner, person), (alpha > most).view(np.uint8)
        cv2.copyTo(whose, (alpha > second).view(np.uint8), other)
        cv2.copyTo(owner, is_most, other)
        cv2.copyTo(whose, is_most, owner)
        np.maximum(second, np.minimum(alpha, most), out=second)
        np.maximum(most, alpha, out=most)
        total += np.minimum(alpha, ~total)

    def matte(self) -> Matte:
        """Give the rest to the background, and make each pixel's two shares sum to 1."""
        share = np.zeros_like(self._total)
        if self._boxes and (box := Box.hull(self._boxes)).area:
            self.add(0, ~self._total[box.slices], box)
            most, second = self._most[box.slices], self._second[box.slices]
            share[box.slices] = cv2.divide(second, cv2.add(most, second, dtype=cv2.CV_16U), None, 255, cv2.CV_8U).clip(
                0, 127
            )
            self._other[box.slices] *= share[box.slices] > 0
        return Matte(self._owner, self._other, share)


def share_out(find_alpha: FindAlpha, labels: np.ndarray, order: Sequence[int]) -> Matte:
    """Matte everyone together against the background, and then those in front against whoever they touch.

    So no gap opens between two people, and a crowd costs no more than its outlines. `order` has the people from front
    to back. Anyone whom it lacks is behind them all.
    """
    rest = find_alpha(None, None)
    shares, box = Shares(size_of(rest)), Box.around(rest > 0)
    present = np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1
    if len(present) == 1:
        shares.add(int(present[0]), rest[box.slices], box)
    if len(present) <= 1:
        return shares.matte()

    def enlarged(field: np.ndarray) -> np.ndarray:
        return cv2.resize(field, size_of(rest), interpolation=cv2.INTER_NEAREST_EXACT)

    nearest, distance = _nearest(labels)
    contacts = _contacts(nearest, distance < _TOUCHING)
    front: list[int] = []
    for layer in _layers(
        [*(one for one in order if one in present), *sorted({*present.tolist()} - {*order})], contacts
    ):
        front, own = [*front, *layer], rest
        is_front = np.isin(contacts[:, 2:], front)
        if len(seam := contacts[is_front[:, 0] != is_front[:, 1]]):
            around = np.zeros(labels.shape, np.uint8)
            around[seam[:, 0], seam[:, 1]] = 1
            around = cv2.dilate(around, np.ones((_AROUND_SEAM, _AROUND_SEAM), np.uint8))
            # Where the front's edge lies on the background, a second estimate of it is not someone behind.
            may_be_behind = enlarged((~np.isin(nearest, front)).view(np.uint8)) | (enlarged(around) & (rest > _OPAQUE))
            rest = cv2.subtract(rest, find_alpha(front, around > 0)) * may_be_behind
            own = own - rest
        owners = nearest if len(layer) in (1, len(present)) else _nearest(labels * np.isin(labels, layer))[0]
        shares.add(layer[0] if len(layer) == 1 else enlarged(owners)[box.slices], own[box.slices], box)
    return shares.matte()


def _nearest(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the nearest person to each pixel, and how far they are."""
    distance, index = cv2.distanceTransformWithLabels(
        (labels == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return labels[labels > 0][index - 1], distance


def _contacts(nearest: np.ndarray, is_close: np.ndarray) -> np.ndarray:
    """List where two people touch, as rows of y, x and the two."""
    rows = []
    for down, across in ((0, 1), (1, 0)):
        beside = nearest[down:, across:]
        here = slice(len(beside)), slice(beside.shape[1])
        y, x = np.nonzero((nearest[here] != beside) & is_close[here])
        rows.append(np.column_stack([y, x, nearest[y, x], beside[y, x]]))
    return np.concatenate(rows)


def _layers(order: Sequence[int], contacts: np.ndarray) -> Iterator[list[int]]:
    """Group people from front to back, so that each comes in a later group than all who touch them from the front."""
    touching, depths = {frozenset(pair) for pair in np.unique(contacts[:, 2:], axis=0).tolist()}, dict[int, int]()
    for person in order:
        depths[person] = 1 + max((depth for other, depth in depths.items() if {person, other} in touching), default=-1)
    for depth in sorted({*depths.values()}):
        yield [person for person in order if depths[person] == depth]
