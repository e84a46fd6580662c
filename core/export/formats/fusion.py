"""Fusion's nodes, as the Lua table that it copies and pastes: for each person a group, with a chain of Polygon masks.

Places are in the picture's widths and heights, with y up.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from stereoroto.core.base.files import write_text
from stereoroto.core.base.shapes import Shape
from stereoroto.core.export.escaping import escape_for_identifier
from stereoroto.core.export.format import Format, shot_by_shot
from stereoroto.core.export.layers import degrees, from_corner, layers, visibility
from stereoroto.core.export.spec import Excerpt

_COLUMN, _ROW = 110, 66
"""The node editor's grid."""


def write_fusion(excerpt: Excerpt) -> None:
    for eye in excerpt.eyes:
        people = [(f"roto_{escape_for_identifier(name)}_{eye}", own) for name, own in layers(excerpt, eye) if own]
        groups = (_group(name, shapes, row, excerpt.film.size) for row, (name, shapes) in enumerate(people))
        write_text(excerpt.path(eye=eye), f"{{ Tools = ordered() {_table(groups)} }}\n")


def _group(name: str, shapes: Sequence[Shape], row: int, size: tuple[int, int]) -> str:
    names = [f"{name}_{shape.name}" for shape in shapes]
    tools = (tool for k, shape in enumerate(shapes) for tool in _mask(names[: k + 1], shape, size))
    return f"{name} = GroupOperator " + _table(
        [
            f'Outputs = {{ MainOutput1 = InstanceOutput {{ SourceOp = "{names[-1]}", Source = "Mask" }} }}',
            f"ViewInfo = GroupInfo {{ Pos = {{ 0, {row * _ROW} }} }}",
            f"Tools = ordered() {_table(tools)}",
        ]
    )


def _mask(chain: Sequence[str], shape: Shape, size: tuple[int, int]) -> Iterator[str]:
    """Yield the last mask of a chain, and the curves that animate it."""
    name, (width, height), shown = chain[-1], size, visibility(shape)
    across, centres = width * shape.pixel_aspect, from_corner(shape)
    curves = {
        "Level": (shown, shown.values()),
        "SoftEdge": (shape.keys, np.median(shape.feathers, axis=1) / 2 / across),
        "Size": (shape.frames, np.abs(shape.turns)),
        "ZRotation": (shape.frames, degrees(shape)),
    }
    centre = {"X": (shape.frames, centres.real / across), "Y": (shape.frames, 1 - centres.imag / height)}
    values = {"OutputSize": 'FuID { "Custom" }', "MaskWidth": width, "MaskHeight": height}
    values |= {"PixelAspect": f"{{ {shape.pixel_aspect:.9g}, 1 }}", "ClippingMode": 'FuID { "None" }'}
    inputs = [f"{knob} = Input {{ Value = {value} }}" for knob, value in values.items()]
    inputs += [_link(knob, f"{name}_{knob}") for knob in (*curves, "Center", "Polyline")]
    inputs += [_link("EffectMask", behind, "Mask") for behind in chain[-2:-1]]
    place = f"ViewInfo = OperatorInfo {{ Pos = {{ {len(chain) * _COLUMN}, 0 }} }}"
    yield f"{name} = PolylineMask " + _table(['DrawMode = "ModifyOnly"', f"Inputs = {_table(inputs)}", place])
    yield f"{name}_Center = XYPath {{ Inputs = {_table(_link(axis, f'{name}_{axis}') for axis in centre)} }}"
    for knob, (frames, own) in (curves | centre).items():
        keys = (f"[{at}] = {{ {to:.7g}, Flags = {{ Linear = true }} }}" for at, to in zip(frames, own, strict=True))
        yield f"{name}_{knob} = BezierSpline {{ KeyFrames = {_table(keys)} }}"
    points = shape.points - shape.points[..., 1:2] * [1, 0, 1]
    paths = (
        f"[{at}] = {{ {count}, Flags = {{ Linear = true, LockedY = true }}, Value = {_polyline(own)} }}"
        for count, (at, own) in enumerate(
            zip(shape.keys, points.real / across - 1j * points.imag / height, strict=True)
        )
    )
    yield f"{name}_Polyline = BezierSpline {{ KeyFrames = {_table(paths)} }}"


def _polyline(points: np.ndarray) -> str:
    """Write a closed curve. Handles count from their point."""
    written = (
        ", ".join(
            f"{side}X = {at.real:.6f}, {side}Y = {at.imag:.6f}" for side, at in zip(("L", "", "R"), one, strict=True)
        )
        for one in points.tolist()
    )
    return f"Polyline {{ Closed = true, Points = {_table(f'{{ {one} }}' for one in written)} }}"


def _link(knob: str, tool: str, output: str = "Value") -> str:
    return f'{knob} = Input {{ SourceOp = "{tool}", Source = "{output}" }}'


def _table(entries: Iterable[str]) -> str:
    return "{\n" + ",\n".join(entries) + "\n}"


FORMAT = Format(
    template="{shot}/fusion/{shot}_{eye}.setting", write=shot_by_shot(write_fusion), continuous=True, splines=True
)
