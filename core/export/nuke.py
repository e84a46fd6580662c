"""A Nuke script for one shot: the plate, with the exported mattes beside it and everyone's in its alpha.

A script is Tcl. Each node takes its inputs from a stack, the first from the top, and then goes on the stack itself.
"""

import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from stereoroto.core.base.files import write_text
from stereoroto.core.export.cryptomatte import LAYER
from stereoroto.core.export.exr import layer_of
from stereoroto.core.export.order import Clip
from stereoroto.core.export.spelling import in_identifier, in_path
from stereoroto.core.media.film import Eye
from stereoroto.core.media.readers.sequence import ImageSequence

_ANY_FRAME = "\0"
_COLUMN, _ROW = 130, 110
"""The node graph's grid."""


def script_file(clip: Clip) -> str:
    return f"nuke/{in_path(clip.shot.name)}_{clip.order.format}.nk"


def write_script(clip: Clip) -> None:
    write_text(Path(clip.order.folder, script_file(clip)), "".join(_script(clip)))


def _script(clip: Clip) -> Iterator[str]:
    format, eyes, frames = clip.order.format, clip.order.eyes, clip.shot.frames
    root = {"frame": frames[0], "first_frame": frames[0], "last_frame": frames[-1], "lock_range": "true"}
    root |= {"fps": f"{float(clip.film.rate):.6g}", "format": _format(clip, clip.film.size)}
    if len(eyes) == 2:
        root["views"] = _word("left #ff0000\nright #00ff00")
    # The mattes are found from the script, so that the folder can be moved.
    yield _node("Root", inputs=0, project_directory=_word("[file dirname [value root.name]]"), **root)

    separate = list(clip.names.values()) if format in ("png", "prores") else []
    for place, name in [*enumerate(separate, 2), (1, clip.together)]:
        views = eyes[:1] if format == "exr" else eyes
        yield from _joined([_matte(clip, name, eye, 2 * place + k) for k, eye in enumerate(views)], 2 * place)
    yield "set mattes [stack 0]\n"
    if format == "cryptomatte":
        yield _node("Cryptomatte", cryptoLayer=LAYER, name="Pick", **_at(3, 2))
        yield "push $mattes\n"
    if format == "exr":
        for column, name in enumerate(clip.names.values(), 3):
            picked = {"in": layer_of(name), "alpha": "red", "out": "alpha"}
            yield f"add_layer {{{layer_of(name)} {layer_of(name)}.mask}}\n"
            yield _node("Shuffle", **picked, name=f"Pick_{in_identifier(name)}", label=_label(name), **_at(column, 2))
            yield "push $mattes\n"
    yield from _joined([_plate(clip, eye, column) for column, eye in enumerate(eyes)], 0)
    channel = "rgba.red" if format == "png" else "rgba.alpha"
    yield _node("Copy", inputs=2, from0=channel, to0="rgba.alpha", name="Matted", **_at(0, 3))
    yield _node("Viewer", name="Viewer1", **_at(0, 4))


def _joined(views: Sequence[str], column: int) -> Iterator[str]:
    yield from reversed(views)
    if len(views) == 2:
        yield _node("JoinViews", inputs=2, viewassoc=_word("left\nright"), name=f"Eyes{column}", **_at(column, 2))


def _matte(clip: Clip, name: str, eye: Eye, column: int) -> str:
    file = "../" + clip.file(eye=eye, person=name, frame=_ANY_FRAME)
    first, last = clip.shot.frames[0], clip.shot.frames[-1]
    timing = _timing(1, len(clip.frames), clip.frames[0]) if _ANY_FRAME not in file else _timing(first, last, first)
    knobs = {"file": _file(file, clip.film.padding), "format": _format(clip, clip.film.size), **timing, "raw": "true"}
    return _node("Read", inputs=0, **knobs, name=f"Matte{column}", label=_label(name), **_at(column, 0))


def _plate(clip: Clip, eye: Eye, column: int) -> str:
    reel = clip.film.reel_of(clip.shot.shot.start)
    place = reel.place_of(eye)
    source = reel.sources[place % len(reel.sources)]
    file, first = source.location, 1  # Nuke counts a movie's frames from 1.
    if isinstance(source, ImageSequence):
        pattern = f"{source.location}/{source.head}{_ANY_FRAME}{source.tail}"
        file, first = pattern if source.frame_count > 1 else source.file_of(0), source.first_number
    knobs = {"file": _file(file, source.padding), "format": _format(clip, source.size)}
    knobs |= _timing(first, first + source.frame_count - 1, reel.first_number)
    nodes = _node("Read", inputs=0, **knobs, name=f"Plate_{eye}", label=_label(clip.shot.name), **_at(column, 0))
    if source.view_count == 2:
        nodes += _node("OneView", view=("left", "right")[place], name=f"View_{eye}", **_at(column, 1))
    elif reel.layout != "mono":
        width, height = reel.size
        # Nuke's y runs up, so the first of two halves is the one further from its origin.
        x, y = (source.size[0] - width) * place, (source.size[1] - height) * (1 - place)
        box = f"{{{x} {y} {x + width} {y + height}}}"
        nodes += _node("Crop", box=box, reformat="true", crop="false", name=f"Half_{eye}", **_at(column, 1))
    return nodes


def _timing(first: int, last: int, start: int) -> dict[str, str]:
    """The file's own range, and where in the script it starts."""
    knobs = {"first": first, "last": last, "origfirst": first, "origlast": last, "origset": "true"}
    moved = {"frame_mode": _word("start at"), "frame": start} if start != first else {}
    return {name: str(value) for name, value in (knobs | moved).items()}


def _format(clip: Clip, size: tuple[int, int]) -> str:
    return _word(f"{size[0]} {size[1]} 0 0 {size[0]} {size[1]} {float(clip.film.pixel_aspect):.6g} ")


def _at(column: int, row: int) -> dict[str, int]:
    return {"xpos": column * _COLUMN, "ypos": row * _ROW}


def _node(kind: str, **knobs: object) -> str:
    return f"{kind} {{\n" + "".join(f" {name} {value}\n" for name, value in knobs.items()) + "}\n"


def _file(path: str, padding: int) -> str:
    return _word(_inert(path.replace("%", "%%").replace(_ANY_FRAME, f"%0{padding}d")))


def _label(text: str) -> str:
    """Nuke draws a label as HTML."""
    return _word(_inert(html.escape(text, quote=False)))


def _inert(text: str) -> str:
    """Having read a knob's text from the script, Nuke runs the Tcl in it whenever it is used."""
    return re.sub(r"[\\\[$]", r"\\\g<0>", text)


def _word(text: str) -> str:
    return '"' + re.sub(r'[\\\[${}"]', r"\\\g<0>", text).replace("\n", r"\n") + '"'
