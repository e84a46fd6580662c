"""Each person's likelihood in the right eye: their left matte, moved by their own disparity, then judged on colour."""

from collections.abc import Sequence

import cv2
import numpy as np

from stereoroto.core.base.disparity import Disparity, Match
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.colour import Reference
from stereoroto.core.layers.likelihood import Layer
from stereoroto.core.layers.shape import outline_colour, trust
from stereoroto.core.stereo.flow import carry, sources

_MARGIN = 24
_COLOUR_WEIGHT = 2.0
_IN_FRONT = 2.0
"""How many pixels of disparity nearer than a person something must be, to be taken as hiding them."""


def right_layers(layers: Sequence[Layer], labels: np.ndarray, left: Footage, right: Footage, frame: int) -> list[Layer]:
    """The layers of a frame's right eye, from the layers and the labels of its left."""
    moved = []
    for layer in layers:
        extent = Box.around(labels[layer.odds.box.slices] == layer.person).moved(*layer.odds.box[:2])
        if extent.area and (odds := _right_odds(layer.person, extent, labels, left, right, frame)):
            moved.append(Layer(layer.person, odds, layer.nearness))
    return moved


def _right_odds(
    person: int, extent: Box, labels: np.ndarray, left: Footage, right: Footage, frame: int
) -> Patch | None:
    box = extent.grown(_MARGIN) & left.box
    inside = labels[box.slices] == person
    mask = Patch(box, 8 * (2 * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.2) - 1))
    if frame in left.stereo:
        rig, disparity = left.stereo[frame]
        own = _own_disparity(inside, disparity.within(box))
        shifts = np.quantile(own[inside], [0.02, 0.5, 0.98])
        target = Box.hull(box.moved(-shift, rig.drop(box.centre, left.box).item()) for shift in shifts) & left.box
        if not target.area:
            return None
        level = target.grid()
        level[..., 1] -= rig.drop(level, left.box)
        source = Patch(target, _trace_back(level, Patch(box, own), shifts[1]))
        ahead = Patch(box, np.where(inside, 0, disparity.within(box).pixels - own))
        prior = carry(_continued(mask, ahead.values), source)
        prior = _behind_scenery(prior, source, ahead, labels[box.slices] == 0)
    else:  # The shot is flat, or its eyes could not be matched as a whole.
        source = sources(right.greys[frame], left.greys[frame], box, np.zeros(2))
        prior = carry(mask, source)

    # A carried pixel of the wrong colour shows something that the left eye does not, so its own colour must decide.
    doubt = trust(right.colours[frame][source.box.slices], left.colours[frame], source.values, tolerance=25)
    prior = Patch(source.box, np.where(prior.values > 0, prior.values * doubt, prior.values))
    colour = outline_colour(
        right.colours[frame], prior, [prior.values], [Reference(left.colours[frame], mask, source.values)]
    )
    return Patch(source.box, prior.values + _COLOUR_WEIGHT * colour)


def _own_disparity(inside: np.ndarray, disparity: Disparity) -> np.ndarray:
    """A person's disparity, smoothed and continued beyond their outline, where the measured one is another's."""
    pixels = disparity.pixels
    found = inside & (disparity.match == Match.FOUND)
    middle = np.median(pixels[found if found.any() else inside])
    sure = cv2.erode(found.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(np.float32)
    # On a thin limb matching often returns the background. A limb is seldom far behind its body.
    sure *= pixels > middle - 1 - 2 * np.quantile(np.abs(pixels[inside] - middle), 0.7)
    smooth = np.full(inside.shape, middle, np.float32)
    for size in (41, 9):
        smooth = (cv2.blur(pixels * sure, (size, size)) + 0.02 * smooth) / (cv2.blur(sure, (size, size)) + 0.02)
    return smooth


def _trace_back(right_points: np.ndarray, own: Patch, middle: float) -> np.ndarray:
    """Solve x_left = x_right + disparity(x_left) by iteration."""
    source = right_points + np.array([middle, 0], np.float32)
    for _ in range(2):
        source[..., 0] = right_points[..., 0] + carry(own, Patch(own.box, source)).values
    return source


def _continued(mask: Patch, ahead: np.ndarray) -> Patch:
    """The mask, leaning to the person where something nearer hides them from the left eye but not from the right.

    `ahead` is how much nearer than the person each pixel is. The right eye sees that many pixels further round it.
    """
    columns = np.arange(mask.box.width, dtype=np.float32)
    next_inside = np.minimum.accumulate(np.where(mask.values > 0, columns, np.inf)[:, ::-1], axis=1)[:, ::-1]
    revealed = (ahead > _IN_FRONT) & (next_inside - columns <= ahead + 2)
    beside = cv2.dilate(revealed.astype(np.uint8), np.ones((1, 7), np.uint8)) > 0
    values = np.where(beside & (next_inside - columns <= 3), np.maximum(mask.values, 1.5), mask.values)
    return Patch(mask.box, np.where(revealed, np.float32(1.5), values))


def _behind_scenery(prior: Patch, source: Patch, ahead: Patch, scenery: np.ndarray) -> Patch:
    """Scenery in front of a person slides further between the eyes than they do, and covers more of them."""
    in_front = cv2.morphologyEx(
        (scenery & (ahead.values > _IN_FRONT)).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9))
    )
    y, x = np.nonzero(in_front)
    covered = np.zeros(scenery.shape, np.float32)
    covered[y, np.rint(x - ahead.values[y, x]).astype(int).clip(0)] = 1
    covered = cv2.morphologyEx(covered, cv2.MORPH_CLOSE, np.ones((1, 3)))
    return Patch(
        prior.box,
        np.where(carry(Patch(ahead.box, covered), source).values > 0.5, np.minimum(prior.values, -1), prior.values),
    )
