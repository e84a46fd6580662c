"""Boxes around people from a detection network, which is shown each picture at several scales."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations, islice

import cv2
import numpy as np
import scipy

from stereoroto.core.backends.neural.classes import DETR, Classes
from stereoroto.core.backends.neural.pictures import lifted
from stereoroto.core.base.detection import FAINTEST, PERSON, Detection
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.models.network import Network
from stereoroto.core.tracking.identity import SMALL
from stereoroto.core.tracking.settings import DetectSettings

_SCALES = 1, 1 / 4, 1 / 10
"""Shares of `detect.pixels`. Someone who fills the frame, or is half hidden, is often found only in a small picture."""
_CROWDED, _TILE = 32, 0.44
"""Among more people than this DETR is sure of hardly anyone, so it is also shown tiles with this share of a side."""
_SAME = 0.55
"""The IoU of one person's boxes at two scales."""
_ECHO = 0.3
"""What a box loses of its score by lying wholly in one that a finer scale has, or around it."""
_HULL = 0.8
"""The IoU from which one box is that around two others."""
_LARGE = 0.06
"""The share of the picture from which a sure box needs no second look."""
_CLOSER_LOOKS, _AROUND, _CLOSER = 20, 0.25, 33_000
"""The most boxes of one picture that are looked at again alone, their margin, and the pixels in which each is shown."""
_LIKELY, _CERTAIN = 0.8, 0.99
"""Between these scores, a closer look may change what becomes of a small box."""
_UNSEEN = 0.1
"""What a closer look scores if it finds nobody."""
_TINY = 0.0008
"""The share of the picture under which a closer look shows nothing more."""


def detect(
    network: Network, pictures: Mapping[int, np.ndarray], settings: DetectSettings, classes: Classes
) -> list[Detection]:
    """Find the people in some frames, each once, what they carry, and the things that the settings ask for."""
    shown, whole = {frame: lifted(one) for frame, one in pictures.items()}, Box.of(next(iter(pictures.values())))

    def look(windows: Sequence[tuple[int, Box, float]]) -> Iterator[list[Detection]]:
        calls = [(_scaled(shown[frame][window.slices], pixels)[None],) for frame, window, pixels in windows]
        answers = zip(windows, network.batch(calls), strict=True)
        for (frame, window, _), (scores, boxes) in answers:
            yield _detections(frame, window, classes, settings.find, scores[0], boxes[0])

    looks, people, things = look([(at, whole, one * settings.pixels) for at in shown for one in _SCALES]), {}, {}
    for frame in shown:
        scales = list(islice(looks, len(_SCALES)))
        own = list(map(_people, scales))
        if len(own[0]) > _CROWDED:
            tiles = tiles_of(whole)
            closely = zip(tiles, look([(frame, one, settings.pixels / 2) for one in tiles]), strict=True)
            own = [*(_not_cut_by(tile, whole, _people(seen)) for tile, seen in closely), *own]
        people[frame] = reduce(merge_scales, own)
        things[frame] = [one for one in scales[0] if one.kind in ("worn", "held")]
        for label in (name for name in settings.find if name != PERSON):
            things[frame] += reduce(merge_scales, ([one for one in seen if one.label == label] for seen in scales))
    weak = [one for own in people.values() for one in _worth_a_closer_look(own, whole)]
    closer = look([(one.frame, _surroundings(one.box, whole), _CLOSER) for one in weak])
    judged = {one: _reconsidered(one, seen) for one, seen in zip(weak, closer, strict=True)}
    found = ([*without_pairs([judged.get(one, one) for one in people[at]]), *things[at]] for at in shown)
    return [one for own in found for one in own if one.score >= FAINTEST]


def _people(seen: Sequence[Detection]) -> list[Detection]:
    return [one for one in seen if one.kind == "person"]


def tiles_of(picture: Box) -> list[Box]:
    """Cover a picture with twelve windows. Anyone up to a quarter of its height is whole in one of them."""
    tile = Box(0, 0, round(_TILE * picture.width), round(_TILE * picture.height))
    across, down = np.linspace(0, picture.width - tile.width, 3), np.linspace(0, picture.height - tile.height, 4)
    return [tile.moved(x, y) for y in down for x in across]


def _not_cut_by(window: Box, picture: Box, people: Sequence[Detection]) -> list[Detection]:
    return [one for one in people if (reach := one.box.grown(2) & picture) & window == reach]


def without_pairs(people: Sequence[Detection]) -> list[Detection]:
    """Drop each sure box that is just the hull of two others side by side. It vouches for both, so they gain."""
    scores = {one: one.score for one in people}
    for both in sorted((one for one in people if one.score >= DETR.sure), key=lambda one: -one.box.area):
        parts = [one for one in scores if one is not both and _is_side_of(one.box, both.box)]
        pairs = [pair for pair in combinations(parts, 2) if _make_up(*pair, both)]
        if pairs:
            del scores[both]
            for one in max(pairs, key=lambda pair: pair[0].score * pair[1].score):
                scores[one] = max(scores[one], math.sqrt(both.score * one.score))
    return [replace(one, score=score) for one, score in scores.items()]


def _is_side_of(part: Box, whole: Box) -> bool:
    shared = part & whole
    return shared.area > _HULL * part.area and shared.height > whole.height / 2 and shared.width < 0.9 * whole.width


def _make_up(first: Detection, second: Detection, both: Detection) -> bool:
    """Tell whether two likely boxes, which are not of one person, together span a third."""
    is_likely = first.score * second.score > both.score**2 / 2
    return (
        is_likely and first.box.iou(second.box) < _SAME / 2 and Box.hull([first.box, second.box]).iou(both.box) > _HULL
    )


def score_cut_out(network: Network, picture: np.ndarray, mask: Patch, classes: Classes, label: str = PERSON) -> float:
    """Score a mask as a class, on a plain ground. The scenery in a box around two people then owes them nothing."""
    window = _surroundings(mask.extent, Box.of(picture))
    crop, inside = lifted(picture[window.slices]), mask.over(window) > 0
    weight, ground = cv2.blur(inside.astype(np.float32), (3, 3)), 200 if crop[inside].mean() < 130 else 70
    scores, _ = network(_scaled(cv2.blendLinear(crop, np.full_like(crop, ground), weight, 1 - weight), _CLOSER)[None])
    return float(classes.best(scores[0], {label}).max())


def _surroundings(box: Box, picture: Box) -> Box:
    return box.grown(_AROUND * max(box.width, box.height)) & picture


def _detections(
    frame: int, window: Box, classes: Classes, wanted: Sequence[str], scores: np.ndarray, boxes: np.ndarray
) -> list[Detection]:
    centres, sizes = np.split(boxes * np.tile([window.width, window.height], 2), 2, axis=1)
    corners = np.rint(np.hstack([centres - sizes / 2, centres + sizes / 2])).astype(int).tolist()
    found = (
        Detection(frame, Box(*corners[k]).moved(*window[:2]) & window, score, kind=kind, label=label)
        for kind, label, names in classes.sought(wanted)
        for k, score in enumerate(classes.best(scores, names).tolist())
        if score >= FAINTEST
    )
    return [one for one in found if one.box.area]


def _worth_a_closer_look(people: Sequence[Detection], picture: Box) -> list[Detection]:
    """Pick the boxes that are weak or small, but for those that are just another box around someone sure."""
    sure = [one for one in people if one.score >= DETR.sure]

    def is_worth(found: Detection) -> bool:
        share = found.box.area / picture.area
        if found in sure:
            return _TINY < share < _LARGE and found.score < _CERTAIN
        is_apart = all(found.box.iou(other.box) < _SAME for other in sure)
        return is_apart and (share > SMALL or (share > _TINY and found.score > _LIKELY))

    return sorted(filter(is_worth, people), key=lambda one: -one.score)[:_CLOSER_LOOKS]


def _reconsidered(found: Detection, closer: Sequence[Detection]) -> Detection:
    """Take the geometric mean of a score and that of a closer look. Clutter passes for a person only from afar."""
    scores = [one.score for one in closer if one.kind == "person" and one.box.iou(found.box) > _SAME / 2]
    return replace(found, score=math.sqrt(found.score * max(scores, default=_UNSEEN)))


def merge_scales(finer: Sequence[Detection], coarser: Sequence[Detection]) -> list[Detection]:
    """Join two scales' detections. Whoever both have keeps the higher score, and the finer box unless it is weak."""
    overlaps = np.reshape([[one.box.iou(other.box) for other in coarser] for one in finer], (len(finer), len(coarser)))
    merged, alone = list(finer), dict(enumerate(coarser))
    for row, column in zip(*scipy.optimize.linear_sum_assignment(overlaps, maximize=True), strict=True):
        if overlaps[row, column] > _SAME:
            fine, coarse = finer[row], alone.pop(column)
            merged[row] = (
                coarse if coarse.score > fine.score + 0.2 else replace(fine, score=max(fine.score, coarse.score))
            )
    for one in alone.values():
        nested = ((one.box & other.box).area / min(one.box.area, other.box.area) * other.score for other in finer)
        merged.append(replace(one, score=one.score * (1 - _ECHO * max(nested, default=0))))
    return [one for one in merged if one.score >= FAINTEST]


def _scaled(picture: np.ndarray, pixels: float) -> np.ndarray:
    zoom = np.sqrt(pixels / Box.of(picture).area)
    size = [max(round(side * zoom / 32), 2) * 32 for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
