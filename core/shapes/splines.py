"""One person's shapes through a shot: which traces are one piece, a spline for each, and their order in depth."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from stereoroto.core.base.parts import PARTS
from stereoroto.core.base.shapes import Shape
from stereoroto.core.shapes.crossings import feathered
from stereoroto.core.shapes.fitting import Spline, fit_other_eye, fit_spline
from stereoroto.core.shapes.tracing import LAYERS, Trace

_FLEETING = 0.01
"""A further piece gets a shape only if, summed over its frames, it has this share of the person's usual area."""
_SAME_DEPTH = 1.0
"""Pixels of disparity within which parts keep their usual order."""


@dataclass
class _Piece:
    traces: tuple[dict[int, Trace], dict[int, Trace]] = field(default_factory=lambda: ({}, {}))
    """In each eye, by frame."""
    last: complex = 0j
    """Where it last lay, from the middle of its part."""


class Pieces:
    """Gathers one person's traces, frame after frame, into pieces that last."""

    def __init__(self) -> None:
        self._pieces = defaultdict[int, list[_Piece]](list)
        self._areas: list[float] = []

    def add(self, frame: int, eye: int, traces: Iterable[Trace]) -> None:
        """Give each part's largest trace to its first piece, and each further one to the piece that lay nearest."""
        by_part = defaultdict[int, list[Trace]](list)
        for trace in sorted(traces, key=lambda one: -one.area):
            by_part[trace.part].append(trace)
        self._areas.append(sum(one.area for own in by_part.values() for one in own))
        for part, own in by_part.items():
            pieces, middle = (
                self._pieces[part],
                np.average([one.centre for one in own], weights=[one.area for one in own]),
            )
            pieces += [_Piece() for _ in range(len(own) - len(pieces))]
            free = pieces[: len(own)]
            for trace in own:
                piece = free.pop(int(np.argmin([abs(one.last - (trace.centre - middle)) for one in free])))
                piece.traces[eye][frame], piece.last = trace, trace.centre - middle

    def shapes(
        self, directions: Mapping[int, np.ndarray], nearness: np.ndarray, tolerance: float, pixel_aspect: float
    ) -> list[tuple[Shape, Shape]]:
        """Fit each piece in both eyes, from back to front.

        `directions` has those of the parts on each frame, and `nearness` the usual disparity of each part, or NaN.
        """
        depths = np.rint(np.nan_to_num(nearness - np.median(nearness)) / _SAME_DEPTH)
        fitted, counts, least = [], Counter[int](), _FLEETING * np.median(self._areas or 0)
        for part in sorted(self._pieces, key=lambda part: (depths[part], LAYERS[part])):
            for place, piece in enumerate(self._pieces[part]):
                if place and max(sum(one.area for one in eye.values()) for eye in piece.traces) < least:
                    continue
                counts[part] += 1
                name = PARTS[part] + (f"_{counts[part]}" if counts[part] > 1 else "")
                left, right = piece.traces
                along = [directions[frame][part] if frame in directions else 1 for frame in left or right]
                first = fit_spline(left or right, np.array(along, complex), tolerance)
                splines = first if left else None, (fit_other_eye(first, right) if left else first) if right else None
                fitted.append(
                    (
                        _shape(part, name, first, splines[0], pixel_aspect),
                        _shape(part, name, first, splines[1], pixel_aspect),
                    )
                )
        return fitted


def _shape(part: int, name: str, first: Spline, own: Spline | None, pixel_aspect: float) -> Shape:
    """Make one eye's shape. If that eye never sees the piece, it has the other's points and no lifetime."""
    spline, life = own or first, slice(None if own else 0)
    points, transforms = spline.with_handles(spline.points), (spline.offsets[life], spline.turns[life])
    keys, frames = spline.keys.tolist(), spline.frames[life].tolist()
    shape = Shape(PARTS[part], name, keys, points, spline.feathers, frames, *transforms, pixel_aspect)
    return feathered(shape, spline.feathers)
