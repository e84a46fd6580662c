"""A Nuke script with a Roto node: a layer for each person, and in it their shapes. In Nuke, y runs up."""

from collections.abc import Iterable, Sequence

import numpy as np

from stereoroto.core.base.files import write_text
from stereoroto.core.base.shapes import Shape
from stereoroto.core.export.escaping import escape_for_identifier
from stereoroto.core.export.format import Format, shot_by_shot
from stereoroto.core.export.layers import degrees, from_corner, layers, visibility
from stereoroto.core.export.nuke import label, node, root_knobs
from stereoroto.core.export.spec import Excerpt

_LINEAR = 1


def write_roto(excerpt: Excerpt) -> None:
    film = excerpt.film
    # The shapes turn among square pixels, and the person's layer squeezes them into the plate's.
    squeeze = f"0 0 0 0 0 0 0 0 0 {1 / float(film.pixel_aspect):.9g} 1 1"
    for eye in excerpt.eyes:
        people = []
        for name, shapes in layers(excerpt, eye):
            own = f"roto_{escape_for_identifier(name)}"
            people.append(_layer(own, squeeze, [_shape(f"{own}_{one.name}", one, film.size[1]) for one in shapes]))
        curves = "{{{v x3f99999a}\n{f 0}\n{n\n" + _layer("Root", "0 0", people) + "}}}"
        root = root_knobs(excerpt)
        knobs = {"output": "alpha", "format": root["format"], "curves": curves, "label": label(excerpt.shot.name)}
        script = node("Root", inputs=0, **root) + node("Roto", inputs=0, **knobs, name=f"Roto_{eye}")
        write_text(excerpt.path(eye=eye), script)


def _layer(name: str, transform: str, children: Sequence[str]) -> str:
    """Write a layer whose children are given from back to front. Nuke lists the front one first."""
    return "\n".join([f"{{layer {name}", "{f 2097152}", f"{{t {transform}}}", "{a}", *children[::-1]]) + "}"


def _shape(name: str, shape: Shape, height: int) -> str:
    """Write a Bézier. Handles count from their point, and so does the feather's point."""
    points, reach = shape.cores.conj(), (shape.normals * shape.feathers).conj()
    inner = points - points[..., 1:2] * [1, 0, 1]
    outer = inner * [1, 0, 1] + reach[..., None] * [0, 1, 0]
    feather = _curve(shape.keys, outer) if shape.feathers.any() else "idem"
    offsets, shown = from_corner(shape), visibility(shape)
    x, y, angle, scale = (
        _keyed(shape.frames, values)
        for values in (offsets.real, height - offsets.imag, degrees(shape), np.abs(shape.turns))
    )
    return (
        f"{{curvegroup {name} 512 bezier\n{{{_curve(shape.keys, inner)} {feather}}}\n"
        f"{{t 0 0 0 {x} {y} 0 0 0 {angle} {scale} {scale} 1}}\n"
        f"{{a opc {_keyed(list(shown), shown.values())}}}}}"
    )


def _curve(keys: Sequence[int], places: np.ndarray) -> str:
    tracks = places.reshape(len(keys), -1).T
    written = "\n".join(f"{{{_keyed(keys, one.real)} {_keyed(keys, one.imag)}}}" for one in tracks)
    return f"{{cc {{f 8192}} {{p\n{written}}}}}"


def _keyed(frames: Sequence[int], values: Iterable[float]) -> str:
    """Write keys that are joined by straight lines: each has a time, a value, and a slope and weight to each side."""
    own = np.fromiter(values, float)
    slopes = np.pad(np.diff(own) / np.diff(frames), 1).tolist()
    keys = zip(frames, own.tolist(), slopes[:-1], slopes[1:], strict=True)
    return "{" + " ".join(f"{{{at} {to:.6g} {into:.4g} 1 {out:.4g} 1 {_LINEAR}}}" for at, to, into, out in keys) + "}"


FORMAT = Format(template="{shot}/roto/{shot}_{eye}.nk", write=shot_by_shot(write_roto), continuous=True, splines=True)
