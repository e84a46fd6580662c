"""The cardboard model: a torso and eight half limbs, with their sizes and colours. Lengths are in torsos.

Each part is a stick between two joints, which carries a few rectangles in a row. So a sleeve can end, a limb can
taper, and the head, the hands and the feet have a place.
"""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.documents import read_document
from stereoroto.core.media.locations import locate

HALF_LIMBS = {
    f"{side} {name}": (first + k, first + k + 2)
    for pair in ((("upper arm", 5), ("lower arm", 7)), (("upper leg", 11), ("lower leg", 13)))
    for k, side in enumerate(("left", "right"))
    for name, first in pair
}
"""The keypoints at the ends of each. Two in a row make a limb: the left arm, the right, the left leg, the right."""
PARTS = ("torso", *HALF_LIMBS)
OTHER_SIDE = tuple(
    PARTS.index(name.replace("left", "right") if "left" in name else name.replace("right", "left")) for name in PARTS
)
"""For each part, the index of the same part on the body's other side. The torso's is its own."""
LIMBS = 4
MOST_PICTURES = 12

Byte = Annotated[int, Field(ge=0, le=255)]
Extent = Annotated[float, Field(gt=0.001, le=8)]
Offset = Annotated[float, Field(ge=-4, le=4)]
Histogram = Annotated[tuple[tuple[Byte, Byte, Byte, Annotated[int, Field(ge=1, le=10**9)]], ...], Field(min_length=1)]
"""Rows of R, G, B and a count."""


class Card(Frozen):
    start: Offset
    stop: Offset
    """Along the stick, which runs from 0 to 1."""
    width: Extent
    histogram: Histogram


class Part(Frozen):
    name: str
    length: Extent
    colour: tuple[Byte, Byte, Byte]
    """The mean of its pixels."""
    cards: tuple[Card, ...] = Field(min_length=1, max_length=8)

    @property
    def shape(self) -> np.ndarray:
        """Each card's start, stop and width."""
        return np.array([(card.start, card.stop, card.width) for card in self.cards])


class Exemplar(Frozen):
    format: Literal[1] = 1
    parts: tuple[Part, ...]
    """In the order of `PARTS`. The torso runs from between the shoulders to between the hips."""
    shoulders: Offset
    hips: Offset
    """How far the left one is from the middle. They are positive for someone who faces the camera."""
    area: float = Field(gt=0, le=64)
    histogram: Histogram
    """Both of the whole foreground."""
    poses: tuple[Annotated[tuple[tuple[Offset, Offset], ...], Field(min_length=17, max_length=17)], ...] = Field(
        (), max_length=MOST_PICTURES
    )
    """COCO's keypoints in each picture that it was made from, measured from the middle of the silhouette."""

    @model_validator(mode="after")
    def _is_a_body(self) -> Self:
        if tuple(part.name for part in self.parts) != PARTS:
            raise ValueError(f"its parts must be the {', '.join(PARTS)}")
        if len(self.parts[0].cards) < 3 or not self.shoulders * self.hips:
            raise ValueError("its torso needs three cards, and shoulders and hips that are apart")
        return self


def load_exemplar(path: str) -> Exemplar:
    """Read an exemplar's file. Raises InputError if it is missing or malformed."""
    return read_document(locate(path), Exemplar, limit=2**20)


def corners(stick: np.ndarray, shape: np.ndarray, size: float) -> np.ndarray:
    """Compute the (card, 4, 2) corners of a part's cards.

    `stick` is its (2, 2) ends, `shape` is the part's, and `size` is the torso's length in pixels.
    """
    along = stick[1] - stick[0]
    across = np.array([along[1], -along[0]]) / max(np.hypot(*along), 1e-6) * size / 2
    return stick[0] + shape[:, [0, 1, 1, 0], None] * along + (shape[:, 2:] * [1, 1, -1, -1])[..., None] * across


def filled(shape: tuple[int, ...], cards: Iterable[np.ndarray], widened: float = 1) -> np.ndarray:
    """Draw a picture of booleans that is true within some cards' `corners`, each `widened` by a factor."""
    canvas = np.zeros(shape[:2], np.uint8)
    for card in cards:
        axis = (card + card[::-1]) / 2
        cv2.fillConvexPoly(canvas, np.rint(16 * (axis + widened * (card - axis))).astype(np.int32), 1, shift=4)
    return canvas.view(bool)
