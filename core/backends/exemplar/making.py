"""The cardboard model of the performer in one picture."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.skeleton import KEYPOINTS
from stereoroto.core.base.torso import FACE, HIPS, SHOULDERS, middle
from stereoroto.core.models.cardboard import (
    HALF_LIMBS,
    MOST_PICTURES,
    OTHER_SIDE,
    PARTS,
    Card,
    Exemplar,
    Part,
    corners,
    filled,
)

_USUAL_SIZES = {
    "torso": (1.0, [(-0.66, -0.16, 0.3), (-0.1, 0.42, 0.62), (0.42, 0.84, 0.52), (0.84, 1.14, 0.62)]),
    "upper arm": (0.54, [(-0.1, 0.5, 0.2), (0.5, 1, 0.17)]),
    "lower arm": (0.46, [(0, 0.5, 0.15), (0.5, 1, 0.12), (1, 1.38, 0.14)]),
    "upper leg": (0.8, [(0, 0.5, 0.3), (0.5, 1, 0.24)]),
    "lower leg": (0.78, [(0, 0.5, 0.2), (0.5, 0.95, 0.15), (0.95, 1.3, 0.18)]),
}
"""A usual length, and each card's start, stop and width. The picture overrules them, within reason."""
_LEAST = 0.95
"""The shortest that a limb may be, as a share of its usual length. If it looks shorter, it points at the camera."""
_TORSO = 130
"""The torso's length in pixels to which a larger performer is scaled down."""
_SHORTEST_TORSO, _SHORTEST_LIMB = 16, 0.04
"""In pixels, and in torsos."""


def make_exemplar(picture: np.ndarray, joints: np.ndarray, mask: np.ndarray | None = None) -> Exemplar:
    """Measure the sizes and colours of a performer's parts in one picture.

    `joints` have COCO's visibilities 0, 1 and 2. Without a mask, GrabCut draws one around the skeleton. Raises
    InputError if the joints are not those of a whole body.
    """
    _check(joints, Box.of(picture))
    sticks = sticks_of(joints)
    size = float(np.linalg.norm(sticks[0, 1] - sticks[0, 0]))
    known = joints[joints[:, 2] > 0, :2].astype(int)
    box, zoom = Box(*known.min(axis=0), *known.max(axis=0)).grown(0.8 * size) & Box.of(picture), min(_TORSO / size, 1)
    crop = cv2.resize(picture[box.slices], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    head = middle(joints, FACE)
    sticks, head, size = (sticks - box[:2]) * zoom, (head - box[:2]) * zoom, size * zoom
    shapes = [np.array(_usual_sizes(name)[1], float) for name in PARTS]
    # The head is sampled where it is. In the model it sits straight above the torso, as far from the neck.
    places = [corners(stick, shape, size) for stick, shape in zip(sticks, shapes, strict=True)]
    shapes[0][0, :2] = np.array([-0.23, 0.25]) - np.clip(np.linalg.norm(head - sticks[0, 0]) / size, 0.25, 1.5)
    places[0][0] += head - places[0][0].mean(axis=0)
    if mask is None:
        inside = _grab_cut(crop, places, size)
    else:
        inside = cv2.resize(mask[box.slices].astype(np.uint8), crop.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0

    widths = [np.array([_thickness(inside, card) / size for card in cards]) for cards in places]
    lengths, rng = np.linalg.norm(sticks[:, 1] - sticks[:, 0], axis=1) / size, np.random.default_rng(0)
    unseen = [0, *(int(np.sum(joints[list(ends), 2] == 1)) for ends in HALF_LIMBS.values())]
    # The waist is the one card that no other part is likely to touch.
    parts, bulk = [], float(np.clip(widths[0][2] / shapes[0][2, 2], 1, 1.7))
    for k, (name, twin) in enumerate(zip(PARTS, OTHER_SIDE, strict=True)):
        # A limb looks shorter as it points at the camera, and wider as it touches another. One that is hidden has
        # someone else's colours, and its joints are guesses.
        shown, usual = twin if unseen[twin] < unseen[k] else k, shapes[k][:, 2]
        width = np.minimum(widths[k], widths[twin]).clip(0.75 * usual, 1.15 * bulk * usual)
        pixels = [_colours(crop, inside, card) for card in places[shown]]
        cards = tuple(
            Card(start=round(start, 3), stop=round(stop, 3), width=round(wide, 3), histogram=_histogram(own, 80, rng))
            for (start, stop, _), wide, own in zip(shapes[k], width, pixels, strict=True)
        )
        length = round(
            max([_LEAST * _usual_sizes(name)[0], *(lengths[one] for one in (k, twin) if not unseen[one])]), 3
        )
        colour = np.concatenate(pixels if k else pixels[1:]).mean(axis=0).round().astype(int).tolist()
        parts.append(Part(name=name, length=length, colour=tuple(colour), cards=cards))

    along = (sticks[0, 1] - sticks[0, 0]) / size
    spans = [(sticks[left, 0] - sticks[left + 2, 0]) @ [along[1], -along[0]] / size / 2 for left in (1, 5)]
    shoulders, hips = np.copysign(np.maximum(np.abs(spans), (0.28, 0.16)), sum(spans)).round(3).tolist()
    area, histogram = round(inside.sum() / size**2, 3), _histogram(crop[inside], 600, rng)
    pose = (((joints[:, :2] - box[:2]) * zoom - np.argwhere(inside).mean(axis=0)[::-1]) / size).clip(-4, 4).round(3)
    return Exemplar(
        parts=tuple(parts), shoulders=shoulders, hips=hips, area=area, histogram=histogram, poses=[pose.tolist()]
    )


def with_picture(known: Exemplar, further: Exemplar) -> Exemplar:
    """Add the colours and the pose of a further picture. A limb has its greatest length, and its mean width."""
    if (count := max(len(known.poses), 1)) >= MOST_PICTURES:
        raise InputError(f"An exemplar takes up to {MOST_PICTURES} pictures.")

    def mean(old: float, new: float) -> float:
        return round((count * old + new) / (count + 1), 3)

    def joined(old: Part, new: Part) -> Part:
        if len(old.cards) != len(new.cards):
            raise InputError(f"The exemplar's {old.name} has been edited by hand; make it anew.")
        cards = tuple(
            one.model_copy(update={"width": mean(one.width, other.width), "histogram": one.histogram + other.histogram})
            for one, other in zip(old.cards, new.cards, strict=True)
        )
        return old.model_copy(update={"length": max(old.length, new.length), "cards": cards})

    parts, poses = tuple(map(joined, known.parts, further.parts, strict=True)), known.poses + further.poses
    whole = {"area": mean(known.area, further.area), "histogram": known.histogram + further.histogram}
    return known.model_copy(update={"parts": parts, "poses": poses, **whole})


def sticks_of(joints: np.ndarray) -> np.ndarray:
    """Find the two ends of each part from COCO's keypoints, as (part, end, 2)."""
    torso = [joints[SHOULDERS, :2].mean(axis=0), joints[HIPS, :2].mean(axis=0)]
    return np.array([torso, *(joints[list(ends), :2] for ends in HALF_LIMBS.values())])


def _usual_sizes(name: str) -> tuple[float, Sequence[tuple[float, float, float]]]:
    return _USUAL_SIZES[name.removeprefix("left ").removeprefix("right ")]


def _check(joints: np.ndarray, picture: Box) -> None:
    """Raise InputError unless the joints are of a whole body within the picture. One point of the face is enough."""
    missing = [name for k, name in enumerate(KEYPOINTS) if joints[k, 2] <= 0 and k not in FACE]
    if not (joints[FACE, 2] > 0).any():
        missing.append("nose, eyes and ears")
    if missing:
        raise InputError(f"The exemplar lacks its {', '.join(missing)}; choose a picture of the whole performer.")
    for name, (x, y, known) in zip(KEYPOINTS, joints.tolist(), strict=True):
        if known > 0 and not (0 <= x < picture.width and 0 <= y < picture.height):
            raise InputError(f"The {name}, at {x:g}, {y:g}, is outside the {picture.width}×{picture.height} picture.")
    torso, *limbs = np.linalg.norm(np.diff(sticks_of(joints), axis=1)[:, 0], axis=1)
    if torso < _SHORTEST_TORSO:
        raise InputError(
            f"The torso, from left_shoulder and right_shoulder to left_hip and right_hip, is {torso:.1f} pixels long"
            f" and needs {_SHORTEST_TORSO}; the joints must be in pixels."
        )
    for (name, (start, end)), length in zip(HALF_LIMBS.items(), limbs, strict=True):
        if not _SHORTEST_LIMB < length / torso < 4:
            fault = "has no length" if length < torso else "is more than four torsos long"
            raise InputError(f"The {name}, from {KEYPOINTS[start]} to {KEYPOINTS[end]}, {fault}.")


def _grab_cut(picture: np.ndarray, places: Sequence[np.ndarray], size: float) -> np.ndarray:
    """Segment the performer around the cards. Hands and feet bend away, so only their near halves are sure."""
    likely, tips = filled(picture.shape, np.concatenate(places)), [cards[2] for cards in places[2::2]]
    stumps = [(tip + tip[[0, 0, 3, 3]]) / 2 for tip in tips]
    sure = filled(picture.shape, [*places[0], *(card for cards in places[1:] for card in cards[:2]), *stumps], 0.3)
    near = cv2.distanceTransform((~likely).astype(np.uint8), cv2.DIST_L2, 3) < 0.2 * size
    labels = np.select([sure, likely, near], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD).astype(np.uint8)
    if not likely.all():
        cv2.setRNGSeed(0)
        cv2.grabCut(picture, labels, None, None, None, 3, cv2.GC_INIT_WITH_MASK)
    return np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))


def _thickness(inside: np.ndarray, card: np.ndarray) -> float:
    """Measure the mask's width across a card. One side may run on into another part, so the narrower bounds it."""
    axis, across = (card[:2] + card[:1:-1]) / 2, card[0] - card[3]
    steps = np.linspace(0, 1, 21)[:, None] * across * np.array([1, -1])[:, None, None]
    points = np.linspace(axis[0], axis[1], 7)[1:-1, None, None] + steps
    seen = cv2.remap(inside.view(np.uint8), points.reshape(10, -1, 2).astype(np.float32), None, cv2.INTER_NEAREST)
    sides = np.median(seen.cumprod(axis=1).sum(axis=1).reshape(5, 2) - 0.5, axis=0) / 20
    return float(min(sides.sum(), 2.4 * sides.min()) * np.linalg.norm(across))


def _colours(picture: np.ndarray, inside: np.ndarray, card: np.ndarray) -> np.ndarray:
    """Take the performer's pixels in a card, clear of the outline's mixed ones, or failing that the nearest."""
    own = filled(inside.shape, [card], 0.9) & (cv2.erode(inside.astype(np.uint8), None) > 0)
    if np.count_nonzero(own) >= 8:
        return picture[own]
    return picture[inside][np.argsort(np.linalg.norm(np.argwhere(inside)[:, ::-1] - card.mean(axis=0), axis=1))[:30]]


def _histogram(colours: np.ndarray, draws: int, rng: np.random.Generator) -> Any:
    """Count the colours of a random sample of the pixels, which keeps the file small."""
    cells, counts = np.unique(colours[rng.integers(len(colours), size=draws)] // 2 * 2, axis=0, return_counts=True)
    return np.column_stack([cells, counts]).tolist()
