"""Readers of the formats of splines. They share no code with the writers.

Each gives the picture's size and pixel aspect, and by person and shape a function from a frame to the Bézier's points:
complex, of shape (point, 3), in pixels from the top left corner, or None where it is not shown.
"""

import json
import re
import struct
from xml.etree import ElementTree

import numpy as np

from tests.core.export.readers import read_exr, run_blender


def _between(keys, frame):
    """Interpolate a dict of arrays in straight lines."""
    frames = sorted(keys)
    place = np.interp(frame, frames, range(len(frames)))
    before, after = (np.array(keys[frames[k]]) for k in (int(place), min(int(place) + 1, len(frames) - 1)))
    return before + place % 1 * (after - before)


def _nested(tokens):
    items = []
    for token in tokens:
        if token == "}":
            break
        items.append(_nested(tokens) if token == "{" else token)
    return items


def _nuke_value(item, frame):
    if isinstance(item, list):
        return _between({_nuke_value(key[0], 0): _nuke_value(key[1], 0) for key in item}, frame)
    return struct.unpack(">f", bytes.fromhex(item[1:]))[0] if item.startswith("x") else float(item)


def _nuke_list(items, tag):
    """Find a tagged list. One whose tag ends in x has the frame of its only key first."""
    return next(one[len(one[0]) :] for one in items if isinstance(one, list) and one and one[0] in (tag, f"{tag}x"))


def _nuke_moved(item, places, frame):
    values = [_nuke_value(one, frame) for one in _nuke_list(item, "t")]
    values += [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1][len(values) :]
    arms = places - (pivot := complex(*values[:2]))
    scaled = arms.real * values[9] + 1j * arms.imag * values[10]
    return pivot + complex(*values[3:5]) + scaled * np.exp(1j * np.radians(values[8]))


def nuke_shapes(text):
    """Yield each Bézier with the layers above it, from the innermost."""

    def walk(item, parents):
        for child in (one for one in item if isinstance(one, list) and one):
            if child[0] == "curvegroup":
                yield child, parents
            else:
                yield from walk(child, [child, *parents] if child[0] == "layer" else parents)

    for found in re.finditer(r"curves \{", text):
        yield from walk(_nested(one[0] for one in re.compile(r"[{}]|[^\s{}]+").finditer(text, found.end())), [])


def nuke_points(shape, parents, frame):
    """The middle of the feather, with y up."""
    attributes = _nuke_list(shape, "a")
    if "opc" in attributes and not _nuke_value(attributes[attributes.index("opc") + 1], frame):
        return None
    inner, *outer = (
        np.reshape(
            [complex(*(_nuke_value(axis, frame) for axis in one[:2])) for one in _nuke_list(curve, "p")], (-1, 3)
        )
        for curve in shape[4]
        if curve != "idem"
    )
    places = inner + inner[:, 1:2] * [1, 0, 1] + sum(one[:, 1:2] / 2 for one in outer)
    for item in (shape, *parents):
        places = _nuke_moved(item, places, frame)
    return places


def read_roto(path):
    text, people = path.read_text(), {}
    width, height, *_, aspect = map(float, re.search(r'format "(.*)"', text)[1].split())

    def reader(*found):
        return lambda frame: None if (own := nuke_points(*found, frame)) is None else own.conj() + 1j * height

    for shape, parents in reversed(list(nuke_shapes(text))):
        people.setdefault(parents[0][1], {})[shape[1].removeprefix(f"{parents[0][1]}_")] = reader(shape, parents)
    return (width, height), aspect, people


def read_fxs(path):
    root = ElementTree.parse(path).getroot()
    width, height, aspect, first = map(float, map(root.get, ("width", "height", "pixelAspect", "sessionStartFrame")))

    def value(owner, name, frame):
        keys = owner.findall(f"Properties/Property[@id='{name}']/Key")
        numbers = ([*map(float, re.findall(r"-?[\d.]+", "".join(key.itertext())))] for key in keys)
        return _between(dict(zip((first + int(key.get("frame")) for key in keys), numbers, strict=True)), frame)

    def children(layer):
        return layer.findall("Properties/Property[@id='objects']/Object")[::-1]

    def reader(layer):
        def points(frame):
            (shape,), matrix = children(layer), value(layer, "transform.matrix", frame).reshape(4, 4)
            x, y = (value(shape, "path", frame).reshape(-1, 3, 2) @ matrix[:2, :2] + matrix[3, :2]).T * height
            places = (x / aspect + width / 2 + 1j * (y + height / 2)).T[:, [1, 0, 2]]
            return places if value(shape, "opacity", frame)[0] else None

        return points

    people = {one.get("label"): {own.get("label"): reader(own) for own in children(one)} for one in list(root)[::-1]}
    return (width, height), aspect, people


def _lua(tokens):
    """Read the rest of a table. A constructor's name, such as Input, is dropped."""
    table, words = {}, []
    for token in tokens:
        if token not in ",}":
            words.append(_lua(tokens) if token == "{" else token)
            continue
        if words:
            value = words[-1] if isinstance(words[-1], dict) or words[-1].isalpha() else json.loads(words[-1])
            key = words[0] if "=" in words else len(table) + 1
            table[int(key[1:-1]) if str(key).startswith("[") else key], words = value, []
        if token == "}":
            break
    return table


def read_fusion(path):
    groups = _lua(iter(re.findall(r'"[^"]*"|[{},=]|[^\s{},=]+', path.read_text())[1:]))["Tools"]
    tools = {name: tool for group in groups.values() for name, tool in group["Tools"].items()}

    def value(tool, name, frame):
        own = tool["Inputs"][name]
        if "SourceOp" not in own:
            return own["Value"]
        if "KeyFrames" not in (source := tools[own["SourceOp"]]):
            return complex(value(source, "X", frame), value(source, "Y", frame))
        keys = {at: points(key["Value"]) if "Value" in key else key[1] for at, key in source["KeyFrames"].items()}
        return _between(keys, frame)

    def points(line):
        return [
            [complex(one[f"{side}X"], one[f"{side}Y"]) for side in ("L", "", "R")] for one in line["Points"].values()
        ]

    mask = next(tool for tool in tools.values() if "DrawMode" in tool)
    width, height, aspect = (value(mask, name, 0) for name in ("MaskWidth", "MaskHeight", "PixelAspect"))

    def reader(tool):
        def placed(frame):
            own, centre = value(tool, "Polyline", frame), value(tool, "Center", frame)
            own = own + own[:, 1:2] * [1, 0, 1]
            own = (own.real * width * aspect[1] + 1j * own.imag * height) * value(tool, "Size", frame)
            own = own * np.exp(1j * np.radians(value(tool, "ZRotation", frame)))
            places = own.real / aspect[1] + centre.real * width + 1j * (height * (1 - centre.imag) - own.imag)
            return places if value(tool, "Level", frame) else None

        return placed

    def chain(name):
        behind = tools[name]["Inputs"].get("EffectMask")
        return [*(chain(behind["SourceOp"]) if behind else ()), name]

    people = {
        person: {
            name.removeprefix(f"{person}_"): reader(tools[name])
            for name in chain(group["Outputs"]["MainOutput1"]["SourceOp"])
        }
        for person, group in groups.items()
    }
    return (width, height), aspect[1], people


_RENDER = """
import json, sys, bpy
wanted, folder = json.loads(sys.argv[-1])
scene = bpy.context.scene
scene.use_nodes, scene.render.resolution_percentage, scene.render.image_settings.file_format = True, 100, "OPEN_EXR"
nodes = scene.node_tree.nodes
nodes.clear()
node = nodes.new("CompositorNodeMask")
scene.node_tree.links.new(node.outputs[0], nodes.new("CompositorNodeComposite").inputs[0])
for place, (name, frame) in enumerate(wanted):
    node.mask = bpy.data.masks[name]
    scene.frame_set(frame)
    scene.render.filepath = f"{folder}/mask{place}"
    bpy.ops.render.render(write_still=True)
"""


def masks_from_blender(blender, script, wanted, folder):
    """What its compositor gives for each mask's name and frame, once it has run a script."""
    run_blender(blender, "--python", script, "--python-expr", _RENDER, "--", json.dumps([wanted, str(folder)]))
    return [read_exr(folder / f"mask{k}.exr")[1]["R"] for k in range(len(wanted))]
