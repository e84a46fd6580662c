"""What an artist has decided, as costs that nothing in the cut can outweigh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.likelihood import Layer

_CERTAIN = 100.0


@dataclass(frozen=True)
class Constraint:
    frame: int
    eye: int
    """0 is the left."""
    person: int
    region: Patch
    """At the working size: positive where the pixel is the person's, negative where it is not, 0 where it is free."""


def constrained(layers: Mapping[int, list[Layer]], constraints: Sequence[Constraint]) -> dict[int, list[Layer]]:
    """Apply one eye's constraints to its layers. A later constraint overrules an earlier."""
    result = dict(layers)
    for constraint in constraints:
        if constraint.frame not in result:
            continue
        people, region = result[constraint.frame], constraint.region
        if constraint.person not in [layer.person for layer in people] and region.area:
            nobody = Patch(region.box, np.full(region.values.shape, Patch.OUTSIDE, np.float32))
            people = [*people, Layer(constraint.person, nobody, float("nan"))]
        result[constraint.frame] = [_under(layer, constraint) for layer in people]
    return result


def _under(layer: Layer, constraint: Constraint) -> Layer:
    own, region = layer.person == constraint.person, constraint.region
    box = Box.hull([layer.odds.box, region.extent]) if own and region.area else layer.odds.box
    odds, verdict = layer.odds.over(box), region.over(box, 0)
    odds[verdict > 0] = _CERTAIN if own else -_CERTAIN
    if own:
        odds[verdict < 0] = -_CERTAIN
    return Layer(layer.person, Patch(box, odds), layer.nearness)
