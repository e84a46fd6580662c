"""A Nuke script for one shot: the plate, with the exported mattes beside it and everyone's in its alpha.

A script is Tcl. Each node takes its inputs from a stack, the first from the top, and then goes on the stack itself.
"""

import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from stereoroto.core.base.files import write_text
from stereoroto.core.export.escaping import escape_for_path
from stereoroto.core.export.format import Format
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.colour import SHORT_NAMES, STUDIO_CONFIG
from stereoroto.core.media.film import Eye
from stereoroto.core.media.readers.sequence import ImageSequence

_ANY_FRAME = "\0"
_COLUMN, _ROW = 130, 110
"""The node graph's grid."""
_VIEW_COLOURS: dict[Eye, str] = {"left": "#ff0000", "right": "#00ff00"}
_NUKES_OWN = {"display": "sRGB", "linear": "linear", "cineon": "Cineon"}


def script_file(excerpt: Excerpt) -> str:
    """Give the script's path within the export's folder."""
    return f"nuke/{escape_for_path(excerpt.shot.name)}_{excerpt.spec.format}.nk"


def write_script(excerpt: Excerpt, format: Format) -> None:
    """Write the script that reads a shot's plate and its files in a format."""
    write_text(Path(excerpt.spec.folder, script_file(excerpt)), "".join(_script(excerpt, format)))


def root_knobs(excerpt: Excerpt) -> dict[str, object]:
    """Make the knobs that give a script the excerpt's frames, rate and size."""
    frames, size = excerpt.frames, _picture_format(excerpt, excerpt.film.size)
    timing = {"frame": frames[0], "first_frame": frames[0], "last_frame": frames[-1], "lock_range": "true"}
    return timing | {"fps": f"{float(excerpt.film.rate):.6g}", "format": size}


def _script(excerpt: Excerpt, format: Format) -> Iterator[str]:
    assert format.nuke
    eyes, root = excerpt.eyes, root_knobs(excerpt)
    if len(excerpt.film.eyes) == 2:  # The first view is the one that the Viewer opens on.
        root["views"] = _quoted(
            "\n".join(f"{eye} {_VIEW_COLOURS[eye]}" for eye in dict.fromkeys([*eyes, *_VIEW_COLOURS]))
        )
    if config := _colour(excerpt)[0]:
        root |= {
            "colorManagement": "OCIO",
            "OCIO_config": "custom",
            "customOCIOConfigPath": _quoted(_escape_tcl(config)),
        }
    # The mattes are found from the script, so that the folder can be moved.
    yield node("Root", inputs=0, project_directory=_quoted("[file dirname [value root.name]]"), **root)

    separate = list(excerpt.owners) if format.has("person") else []
    for place, name in [*enumerate(separate, 2), (1, excerpt.combined_name)]:
        views = eyes if format.has("eye") else eyes[:1]
        yield from _joined([_read_matte(excerpt, name, eye, 2 * place + k) for k, eye in enumerate(views)], 2 * place)
    yield "set mattes [stack 0]\n"
    for picker in format.nuke.pickers(excerpt):
        yield picker
        yield "push $mattes\n"
    yield from _joined([_read_plate(excerpt, eye, column) for column, eye in enumerate(eyes)], 0)
    yield node("Copy", inputs=2, from0=format.nuke.channel, to0="rgba.alpha", name="Matted", **position(0, 3))
    yield node("Viewer", name="Viewer1", **position(0, 4))


def _joined(views: Sequence[str], column: int) -> Iterator[str]:
    """Yield the nodes of each eye and, if there are two, the node that joins them as views."""
    yield from reversed(views)
    if len(views) == 2:
        yield node("JoinViews", inputs=2, viewassoc=_quoted("left\nright"), name=f"Eyes{column}", **position(column, 2))


def _read_matte(excerpt: Excerpt, name: str, eye: Eye, column: int) -> str:
    file = "../" + excerpt.file(eye=eye, person=name, frame=_ANY_FRAME)
    first, last = excerpt.frames[0], excerpt.frames[-1]
    timing = (
        _timing(1, len(excerpt.frames), excerpt.frames[0]) if _ANY_FRAME not in file else _timing(first, last, first)
    )
    knobs = {
        "file": _file(file, excerpt.film.padding),
        "format": _picture_format(excerpt, excerpt.film.size),
        **timing,
        "raw": "true",
    }
    if len(excerpt.frames) <= last - first:
        knobs["on_error"] = "black"
    return node("Read", inputs=0, **knobs, name=f"Matte{column}", label=label(name), **position(column, 0))


def _read_plate(excerpt: Excerpt, eye: Eye, column: int) -> str:
    reel = excerpt.reel
    place, source = reel.place_of(eye), reel.source_of(eye)
    file, first = source.location, 1  # Nuke counts a movie's frames from 1.
    if isinstance(source, ImageSequence):
        pattern = f"{source.location}/{source.head}{_ANY_FRAME}{source.tail}"
        file, first = pattern if source.frame_count > 1 else source.file_of(0), source.first_number
    knobs = {"file": _file(file, source.padding), "format": _picture_format(excerpt, source.size)}
    knobs |= _timing(first, first + source.frame_count - 1, reel.first_number) | _colour(excerpt)[1]
    nodes = node("Read", inputs=0, **knobs, name=f"Plate_{eye}", label=label(excerpt.shot.name), **position(column, 0))
    if source.view_count == 2:
        nodes += node("OneView", view=("left", "right")[place], name=f"View_{eye}", **position(column, 1))
    elif reel.layout != "mono":
        width, height = reel.size
        # Nuke's y runs up, so the first of two halves is the one further from its origin.
        x, y = (source.size[0] - width) * place, (source.size[1] - height) * (1 - place)
        box = f"{{{x} {y} {x + width} {y + height}}}"
        nodes += node("Crop", box=box, reformat="true", crop="false", name=f"Half_{eye}", **position(column, 1))
    return nodes


def _colour(excerpt: Excerpt) -> tuple[str | None, dict[str, str]]:
    """Give the OpenColorIO config that has the plate's colourspace, unless Nuke's own does, and the Read's knob."""
    space, lut = excerpt.reel.colourspace, excerpt.film.lut
    if lut and not lut.colourspace:  # A LUT says how the code values look, and not what they mean.
        return None, {"raw": "true"}
    if lut:
        config, name = lut.location, space
    elif space in _NUKES_OWN:
        is_video = space == "display" and not isinstance(excerpt.reel.sources[0], ImageSequence)
        config, name = None, "rec709" if is_video else _NUKES_OWN[space]
    else:
        config, name = STUDIO_CONFIG, SHORT_NAMES.get(space, space)
    return config, {"colorspace": _quoted(name)}


def _timing(first: int, last: int, start: int) -> dict[str, str]:
    """Make a Read node's knobs for the file's own range, and for where in the script it starts."""
    knobs = {"first": first, "last": last, "origfirst": first, "origlast": last, "origset": "true"}
    moved = {"frame_mode": _quoted("start at"), "frame": start} if start != first else {}
    return {name: str(value) for name, value in (knobs | moved).items()}


def _picture_format(excerpt: Excerpt, size: tuple[int, int]) -> str:
    return _quoted(f"{size[0]} {size[1]} 0 0 {size[0]} {size[1]} {float(excerpt.film.pixel_aspect):.6g} ")


def position(column: int, row: int) -> dict[str, int]:
    """Make the knobs that put a node on the graph's grid."""
    return {"xpos": column * _COLUMN, "ypos": row * _ROW}


def node(kind: str, **knobs: object) -> str:
    """Write one node as Tcl. Values that need quotes must have them already."""
    return f"{kind} {{\n" + "".join(f" {name} {value}\n" for name, value in knobs.items()) + "}\n"


def _file(path: str, padding: int) -> str:
    return _quoted(_escape_tcl(path.replace("%", "%%").replace(_ANY_FRAME, f"%0{padding}d")))


def label(text: str) -> str:
    """Quote text for a node's label, which Nuke draws as HTML."""
    return _quoted(_escape_tcl(html.escape(text, quote=False)))


def _escape_tcl(text: str) -> str:
    """Escape the Tcl in a knob's text, which Nuke would run whenever the knob is used."""
    return re.sub(r"[\\\[$]", r"\\\g<0>", text)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\\[${}"]', r"\\\g<0>", text).replace("\n", r"\n") + '"'
