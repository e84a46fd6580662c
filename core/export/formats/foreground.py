"""Premultiplied RGBA OpenEXR sequences, in the plate's own values: one for each person, and one for all."""

import cv2
import numpy as np

from stereoroto.core.export.exr_file import save_exr
from stereoroto.core.export.format import Format, NukeSetup, shot_by_shot
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.matting.foreground import premultiplied
from stereoroto.core.media.colour import to_unit


def write_foreground(excerpt: Excerpt) -> None:
    header = {"stereoroto/colourspace": excerpt.reel.colourspace}
    for frame, plates in excerpt.plates(raw=True):
        for eye, plate in zip(excerpt.eyes, plates, strict=True):
            # Half floats would round a plate of any other type.
            values, kind = to_unit(plate), np.float16 if plate.dtype == np.float16 else np.float32
            last = pixels = np.empty(0)
            for name, levels in excerpt.alphas(frame, eye):
                # With one person in view, everyone's foreground is theirs.
                if not np.array_equal(levels, last):
                    alpha, last = levels / np.float32(255), levels
                    pixels = cv2.merge([premultiplied(values, alpha), alpha]).astype(kind, copy=False)
                save_exr(excerpt.path(eye=eye, person=name, frame=frame), excerpt, frame, {"RGBA": pixels}, header)


FORMAT = Format(
    template="{shot}/foreground/{person}_{eye}/{shot}_{person}_{eye}.{frame}.exr",
    write=shot_by_shot(write_foreground),
    nuke=NukeSetup(),
    reads_plate=True,
)
