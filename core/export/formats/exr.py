"""Multi-view OpenEXR: a matte channel for each person and one for all, with disparity as Nuke has it."""

from collections.abc import Iterator

import cv2
import numpy as np

from stereoroto.core.base.disparity import Disparity
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.rig import Rig
from stereoroto.core.export.escaping import escape_for_identifier
from stereoroto.core.export.exr_file import save_exr
from stereoroto.core.export.format import Format, NukeSetup, shot_by_shot
from stereoroto.core.export.nuke import label, node, position
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.film import Rectangle
from stereoroto.core.stereo.disparity import fill_from_behind

_HALVES = (np.arange(256) / 255).astype(np.float16)


def layer_of(name: str) -> str:
    """Name the layer that holds a person's matte."""
    return f"matte_{escape_for_identifier(name)}"


def write_exr(excerpt: Excerpt) -> None:
    eyes, stereo = excerpt.eyes, len(excerpt.film.eyes) == 2
    for frame in excerpt.frames:
        channels: dict[str, np.ndarray] = {}
        for eye in eyes:
            view = f"{eye}." if stereo else ""
            patches = list(excerpt.patches(frame, eye))
            # A block this large is fresh from the system and takes no memory until it is written to, so a crowd costs
            # only what it covers.
            block = np.zeros((len(patches), *excerpt.film.size[::-1]), np.float16)
            for (name, alpha), halves in zip(patches, block, strict=True):
                halves[alpha.box.slices] = _HALVES[alpha.values]
                # A bare name belongs to the first view. One in a layer has a view only if it says so.
                bare = ["A" if eye == eyes[0] else f"{view}A"]
                # Blender takes only the channels whose names it knows, so each matte is also its layer's alpha.
                own = [f"{layer_of(name)}.{view}{channel}" for channel in ("mask", "A")]
                channels |= dict.fromkeys(bare if name == excerpt.combined_name else own, halves)
        if depth := excerpt.shot.stereo(frame):
            channels |= _vectors(*depth, excerpt.shot.result.active, excerpt.film.size)
        save_exr(excerpt.path(frame=frame), excerpt, frame, channels, {"multiView": list(eyes)} if stereo else {})


def _vectors(rig: Rig, disparity: Disparity, active: Rectangle, size: tuple[int, int]) -> dict[str, np.ndarray]:
    """Make the disparity channels. disparityR leads from each left pixel to the right eye, and disparityL back.

    In Nuke, y runs up.
    """
    left, box = disparity.pixels, Box.of(disparity.steps)
    landing = box.grid()
    landing[..., 0] -= left
    drop = rig.drop(box.grid(), box)
    rows = box.grid()
    rows[..., 1] -= drop
    right = cv2.remap(_from_the_right(left), rows, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    across, down = active.width / box.width, active.height / box.height
    fields = {
        "disparityR.x": -left * np.float32(across),
        "disparityR.y": -rig.drop(landing, box) * down,
        "disparityL.x": right * np.float32(across),
        "disparityL.y": drop * down,
    }
    channels = {}
    for name, field in fields.items():
        channels[name] = np.zeros(size[::-1], np.float32 if name.endswith("x") else np.float16)
        enlarged = cv2.resize(field, (active.width, active.height), interpolation=cv2.INTER_NEAREST_EXACT)
        channels[name][active.slices] = enlarged
    return channels


def _from_the_right(left: np.ndarray) -> np.ndarray:
    """Move a disparity map to the right eye's columns. Of the pixels that land on one place, the nearest is seen."""
    x = np.rint(np.arange(left.shape[1]) - left).astype(int)
    inside = (x >= 0) & (x < left.shape[1])
    right = np.full(left.shape, np.nan, np.float32)
    np.fmax.at(right, (np.nonzero(inside)[0], x[inside]), left[inside])
    return fill_from_behind(right, float(left.min()))


def _pickers(excerpt: Excerpt) -> Iterator[str]:
    """Make a Nuke node for each person, which moves their layer into the alpha."""
    for column, name in enumerate(excerpt.owners, 3):
        layer = layer_of(name)
        knobs = {"in": layer, "alpha": "red", "out": "alpha", "name": f"Pick_{escape_for_identifier(name)}"}
        shuffle = node("Shuffle", **knobs, label=label(name), **position(column, 2))
        yield f"add_layer {{{layer} {layer}.mask {layer}.alpha}}\n{shuffle}"


FORMAT = Format(
    template="{shot}/exr/{shot}.{frame}.exr",
    write=shot_by_shot(write_exr),
    nuke=NukeSetup(pickers=_pickers),
    takes_parts=True,
)
