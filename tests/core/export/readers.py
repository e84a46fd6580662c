"""Readers of the exported formats. They share no code with the writers."""

import json
import re
import subprocess

import av
import numpy as np
import OpenEXR


def read_exr(path):
    with OpenEXR.File(str(path), separate_channels=True) as file:
        return dict(file.header()), {name: channel.pixels.copy() for name, channel in file.channels().items()}


def decode_cryptomatte(path):
    """By layer, each name's id and coverage, as the specification has a reader find them."""
    header, channels = read_exr(path)
    layers = {}
    for key in (name.removesuffix("name") for name in header if re.fullmatch("cryptomatte/[0-9a-f]{7}/name", name)):
        assert (header[f"{key}hash"], header[f"{key}conversion"]) == ("MurmurHash3_32", "uint32_to_float32")
        manifest = header.get(f"{key}manifest") or (path.parent / header[f"{key}manif_file"]).read_text()
        found = (re.fullmatch(rf"{header[f'{key}name']}(\d\d)\.(\w)\w*", name) for name in channels)
        planes = sorted((one[1], "rgba".index(one[2].lower()), one[0]) for one in found if one)
        ids, coverages = (np.stack([channels[name] for *_, name in planes[k::2]]) for k in (0, 1))
        assert ids.dtype == coverages.dtype == np.float32
        layers[header[f"{key}name"]] = {
            name: (code, (coverages * (ids.view(np.uint32) == int(code, 16))).sum(axis=0))
            for name, code in list(json.loads(manifest).items())[:50]
        }
    return layers


def read_prores(path):
    """The stream's facts, and each frame's alpha and brightness in 255ths."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        frames = [frame.to_ndarray(format="rgba64le") / 257 for frame in container.decode(stream)]
        facts = stream.codec_context.codec_tag, stream.average_rate, stream.metadata["timecode"]
        return (*facts, stream.sample_aspect_ratio), [(frame[..., 3], frame[..., 1]) for frame in frames]


_NUKE = """
fconfigure stdout -encoding utf-8
set stack {}
proc stack {place} {lindex $::stack end}
proc push {node} {lappend ::stack $node}
proc add_layer {layer} {}
proc exit args {error "a name was run as a command"}
proc unknown {kind knobs} {
    set count [expr {[dict exists $knobs inputs] ? [dict get $knobs inputs] : 1}]
    dict set knobs inputs [lreverse [lrange $::stack end-[expr {$count - 1}] end]]
    set ::stack [lrange $::stack 0 end-$count]
    if {$kind ne "Root"} {push [dict get $knobs name]}
    puts -nonewline "\\x1e$kind"
    dict for {knob value} $knobs {
        puts -nonewline "\\x1f$knob\\x1f[expr {$knob in {file label} ? [subst $value] : $value}]"
    }
}
source -encoding utf-8 [lindex $argv 0]
"""


def run_nuke_script(tclsh, path):
    """Each node's knobs by its name, from Tcl itself, with file names and labels evaluated a second time as in Nuke."""
    (driver := path.with_suffix(".tcl")).write_text(_NUKE)
    output = subprocess.run([tclsh, driver, path], capture_output=True, encoding="utf-8", check=True).stdout
    nodes = [node.split("\x1f") for node in output.split("\x1e")[1:]]
    knobs = [{"class": kind, **dict(zip(rest[::2], rest[1::2], strict=True))} for kind, *rest in nodes]
    named = {node.get("name", "root"): node for node in knobs}
    assert len(named) == len(knobs)
    return named


_BLENDER = """
import json, sys, bpy
wanted, size, folder = json.loads(sys.argv[-1])
scene = bpy.context.scene
scene.use_nodes, scene.render.use_multiview = True, True
(scene.render.resolution_x, scene.render.resolution_y), scene.render.resolution_percentage = size, 100
scene.render.image_settings.file_format, scene.render.image_settings.views_format = "OPEN_EXR", "INDIVIDUAL"
nodes, link = scene.node_tree.nodes, scene.node_tree.links.new
for place, (format, path, name, eye) in enumerate(wanted):
    nodes.clear()
    node = nodes.new("CompositorNodeCryptomatteV2" if format == "cryptomatte" else "CompositorNodeImage")
    image = bpy.data.images.load(path)
    image.use_multiview = format == "exr"
    image.size[:]  # It is read only once it is asked for.
    if format == "cryptomatte":
        node.source, node.image, node.matte_id = "IMAGE", image, name
    else:
        node.image = image
    link(node.outputs["Matte" if format == "cryptomatte" else name], nodes.new("CompositorNodeComposite").inputs[0])
    scene.render.filepath = f"{folder}/blender{place}"
    bpy.ops.render.render(write_still=True)
"""


def run_blender(blender, *arguments):
    command = [blender, "--background", "--factory-startup", "--threads", "1", "--python-exit-code", "1", *arguments]
    # Blender finds its own Python by the PATH.
    ended = subprocess.run(command, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-2000:]


def mattes_from_blender(blender, wanted, size, folder):
    """What its compositor gives for each format, file, person's name or layer, and eye."""
    run_blender(blender, "--python-expr", _BLENDER, "--", json.dumps([wanted, size, str(folder)]))
    return [read_exr(folder / f"blender{k}_{eye[0].upper()}.exr")[1]["R"] for k, (*_, eye) in enumerate(wanted)]
