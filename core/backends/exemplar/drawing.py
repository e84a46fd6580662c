"""A picture of an exemplar, for the user to check."""

import cv2
import numpy as np

from stereoroto.core.backends.exemplar.making import sticks_of
from stereoroto.core.base.geometry import Box
from stereoroto.core.models.cardboard import Exemplar, corners, filled

_HEIGHT = 640
_SIDES = {"left": (255, 200, 40), "right": (40, 200, 255), "torso": (255, 255, 255)}


def draw_exemplar(exemplar: Exemplar, picture: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Draw the cards on the picture, and beside it the cardboard figure in its own colours.

    Left is yellow, and right is blue.
    """
    sticks = sticks_of(joints)
    size = float(np.linalg.norm(sticks[0, 1] - sticks[0, 0]))
    cards = [corners(stick, part.shape, size) for stick, part in zip(sticks, exemplar.parts, strict=True)]
    points = np.concatenate(cards).reshape(-1, 2).astype(int)
    box = Box(*points.min(axis=0), *points.max(axis=0)).grown(0.2 * size) & Box.of(picture)
    zoom = _HEIGHT / max(box.height, box.width)
    plate = cv2.resize(picture[box.slices], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    figure = np.full_like(plate, 128)
    for part, own in zip(exemplar.parts, cards, strict=True):
        for card, outline in zip(part.cards, (own - box[:2]) * zoom, strict=True):
            rows = np.array(card.histogram)
            figure[filled(figure.shape, [outline])] = np.average(rows[:, :3], axis=0, weights=rows[:, 3])
            for canvas in (plate, figure):
                cv2.polylines(
                    canvas, [np.rint(outline).astype(np.int32)], True, _SIDES[part.name.split()[0]], 1, cv2.LINE_AA
                )
    return np.hstack([plate, figure])
