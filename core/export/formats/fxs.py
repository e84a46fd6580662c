"""Silhouette's shapes. Places count from the picture's middle, in its heights, with y down; frames from the first."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from stereoroto.core.base.files import write_text
from stereoroto.core.base.shapes import Shape
from stereoroto.core.export.format import Format, shot_by_shot
from stereoroto.core.export.layers import from_corner, layers, visibility
from stereoroto.core.export.spec import Excerpt


def write_fxs(excerpt: Excerpt) -> None:
    (width, height), first, last = excerpt.film.size, excerpt.frames[0], excerpt.frames[-1]
    facts = {"width": width, "height": height, "pixelAspect": float(excerpt.film.pixel_aspect)}
    facts |= {"workRangeStart": first, "workRangeEnd": last, "sessionStartFrame": first}
    for eye in excerpt.eyes:
        root = Element("Silhouette", {name: str(value) for name, value in facts.items()})
        for name, shapes in reversed(list(layers(excerpt, eye))):
            children = _children(_properties(root, "Layer", type="Layer", label=name, expanded="False"))
            for shape in reversed(shapes):
                _add_shape(children, shape, first, complex(width * shape.pixel_aspect, height) / 2)
        indent(root, " ")
        write_text(excerpt.path(eye=eye), tostring(root, "unicode", xml_declaration=False) + "\n")


def _add_shape(parent: Element, shape: Shape, first: int, middle: complex) -> None:
    """Add a shape within a layer of its own, since only a layer has a transform."""
    height, shown = 2 * middle.imag, visibility(shape)
    layer = _properties(parent, "Object", type="Layer", label=shape.name, expanded="False")
    matrices = zip(shape.turns.tolist(), ((from_corner(shape) - middle) / height).tolist(), strict=True)
    for key, (turn, to) in zip(_keys(layer, "transform.matrix", shape.frames, first), matrices, strict=True):
        key.text = _tuple(turn.real, turn.imag, 0, 0, -turn.imag, turn.real, 0, 0, 0, 0, 1, 0, to.real, to.imag, 0, 1)
    own = _properties(
        _children(layer), "Object", type="Shape", label=shape.name, shape_type="Bezier", hidden="False", locked="False"
    )
    for key, value in zip(_keys(own, "opacity", shown, first, "hold"), shown.values(), strict=True):
        key.text = str(100 * value)
    for key, width in zip(_keys(own, "blur", shape.keys, first), np.median(shape.feathers, axis=1), strict=True):
        key.text = f"{width / 2:.3g}"
    for key, points in zip(_keys(own, "path", shape.keys, first), shape.points / height, strict=True):
        path = SubElement(key, "Path", closed="True", type="Bezier")
        for point in points[:, [1, 0, 2]].tolist():
            SubElement(path, "Point").text = ",".join(_tuple(place.real, place.imag) for place in point)


def _properties(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(SubElement(parent, tag, attributes), "Properties")


def _children(properties: Element) -> Element:
    return SubElement(properties, "Property", id="objects", constant="True", expanded="True")


def _keys(properties: Element, name: str, frames: Iterable[int], first: int, interp: str = "linear") -> list[Element]:
    animated = SubElement(properties, "Property", id=name)
    return [SubElement(animated, "Key", frame=str(frame - first), interp=interp) for frame in frames]


def _tuple(*values: float) -> str:
    return "(" + ",".join(f"{value:.6f}" for value in values) + ")"


FORMAT = Format(template="{shot}/fxs/{shot}_{eye}.fxs", write=shot_by_shot(write_fxs), continuous=True, splines=True)
