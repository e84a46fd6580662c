"""What the formats of splines share: each person's shapes in order of depth, and the keys of their animation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stereoroto.core.base.frames import runs
from stereoroto.core.base.shapes import Shape
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.film import Eye


def layers(excerpt: Excerpt, eye: Eye) -> Iterator[tuple[str, list[Shape]]]:
    """Yield each chosen person's name and their shapes, all from back to front, and alive only within the excerpt."""
    shot = excerpt.shot
    for person in sorted(excerpt.names, key=lambda one: -shot.track(one)["rank"].mean()):
        shapes = (_within(shape, excerpt.frames[0], excerpt.frames[-1]) for shape in shot.shapes(person, eye))
        yield excerpt.names[person], [shape for shape in shapes if shape.frames]


def visibility(shape: Shape) -> dict[int, int]:
    """Key a shape's lifetime: 1 on the first and last frame of each stretch, and 0 on the frames beside them."""
    stretches = [shape.frames[run] for run in runs(np.array(shape.frames))]
    return {
        frame: shown
        for own in stretches
        for frame, shown in ((own[0] - 1, 0), (own[0], 1), (own[-1], 1), (own[-1] + 1, 0))
    }


def degrees(shape: Shape) -> np.ndarray:
    """Give a shape's anticlockwise rotation on each of its frames, with no jump at half a turn."""
    return -np.degrees(np.unwrap(np.angle(shape.turns)))


def from_corner(shape: Shape) -> np.ndarray:
    """Give a shape's offsets from the picture's top left corner, which is half a pixel from its first pixel."""
    return shape.offsets + complex(shape.pixel_aspect, 1) / 2


def _within(shape: Shape, first: int, last: int) -> Shape:
    rows = slice(*np.searchsorted(shape.frames, [first, last + 1]))
    return replace(shape, frames=shape.frames[rows], offsets=shape.offsets[rows], turns=shape.turns[rows])
