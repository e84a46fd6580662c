"""A script for Blender that makes a mask for each person, with a layer for each shape.

Blender's masks have no transform, so the script keys the points on every frame.
"""

import json
from typing import Any

import numpy as np

from stereoroto.core.base.files import write_text
from stereoroto.core.base.shapes import Shape
from stereoroto.core.export.format import Format, shot_by_shot
from stereoroto.core.export.layers import layers, visibility
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.shapes.crossings import feathered

_LEAST_FEATHER = 1.3
"""In pixels. Blender smooths an edge outwards by about so much, even if it is given less."""
_SCRIPT = '''"""Run this in Blender's Text Editor. It makes a mask for each person, and sets the scene to the plate."""

import json

import bpy


def key(mask, path, frames, values, index=0):
    action = mask.animation_data.action
    if bpy.app.version >= (4, 4):
        curve = action.fcurve_ensure_for_datablock(mask, path, index=index)
    else:
        curve = action.fcurves.new(path, index=index)
    curve.keyframe_points.add(len(frames))
    curve.keyframe_points.foreach_set("co", [number for pair in zip(frames, values) for number in pair])
    for point in curve.keyframe_points:
        point.interpolation = "LINEAR"
    curve.update()


def add_shape(mask, shape):
    layer = mask.layers.new(name=shape["name"])
    layer.falloff, layer.blend = "LINEAR", "LIGHTEN"
    key(mask, f"layers[{len(mask.layers) - 1}].alpha", *shape["shown"])
    spline = layer.splines.new()
    spline.use_cyclic, spline.offset_mode, spline.use_self_intersection_check = True, "SMOOTH", False
    spline.points.add(len(shape["points"]) - len(spline.points))
    for k, (point, places, feathers) in enumerate(zip(spline.points, shape["points"], shape["feathers"])):
        point.handle_type, path = "FREE", f"layers[{len(mask.layers) - 1}].splines[0].points[{k}]"
        key(mask, f"{path}.weight", shape["frames"], feathers)
        for name, place in zip(("handle_left", "co", "handle_right"), places):
            setattr(point, name, [axis[0] for axis in place])
            for index, axis in enumerate(place):
                key(mask, f"{path}.{name}", shape["frames"], axis, index)


def make_masks(shot):
    scene, render = bpy.context.scene, bpy.context.scene.render
    render.resolution_x, render.resolution_y = shot["size"]
    render.pixel_aspect_x, render.pixel_aspect_y = max(shot["pixel_aspect"], 1), max(1 / shot["pixel_aspect"], 1)
    render.fps = max(round(shot["rate"]), 1)
    render.fps_base = render.fps / shot["rate"]
    scene.frame_start, scene.frame_end = shot["frames"]
    for name, shapes in shot["people"]:
        mask = bpy.data.masks.new(name)
        mask.frame_start, mask.frame_end = shot["frames"]
        mask.use_fake_user = True
        mask.animation_data_create().action = bpy.data.actions.new(name)
        for shape in shapes:
            add_shape(mask, shape)
    scene.frame_set(scene.frame_start)


'''


def write_blender(excerpt: Excerpt) -> None:
    film = excerpt.film
    facts = {"size": film.size, "pixel_aspect": float(film.pixel_aspect), "rate": float(film.rate)}
    for eye in excerpt.eyes:
        people = [(f"{name} {eye}", [_baked(one, film.size) for one in own]) for name, own in layers(excerpt, eye)]
        shot = facts | {"frames": (excerpt.frames[0], excerpt.frames[-1]), "people": people}
        write_text(excerpt.path(eye=eye), f"{_SCRIPT}make_masks(json.loads({json.dumps(shot)!r}))\n")


def _baked(shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
    """Lay a shape out for each frame, in a square from 0 to 1 on the picture's longer side, with y up."""
    shape = feathered(shape, shape.feathers.clip(_LEAST_FEATHER / np.abs(shape.turns).mean()))
    longest, middle, cores = max(size), complex(*size) / 2 - (0.5 + 0.5j), shape.cores
    edges = np.concatenate([cores, (cores[..., 1] + shape.normals * shape.feathers)[..., None]], axis=2)
    placed = np.array([shape.placed(frame, edges) for frame in shape.frames])
    places = (placed.real / shape.pixel_aspect + 1j * placed.imag - middle).conj() / longest + (0.5 + 0.5j)
    points, feathers = places[..., :3], np.abs(places[..., 3] - places[..., 1])
    return {
        "name": shape.name,
        "frames": shape.frames,
        "shown": list(zip(*visibility(shape).items(), strict=True)),
        "points": np.moveaxis(np.stack([points.real, points.imag], axis=-1), 0, -1).round(5).tolist(),
        "feathers": feathers.T.round(5).tolist(),
    }


FORMAT = Format(
    template="{shot}/blender/{shot}_{eye}.py", write=shot_by_shot(write_blender), continuous=True, splines=True
)
