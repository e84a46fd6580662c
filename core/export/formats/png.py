"""Grey PNG sequences: a matte for each person, and one for all."""

import cv2

from stereoroto.core.base.files import whole_file
from stereoroto.core.export.format import Format, NukeSetup, shot_by_shot
from stereoroto.core.export.spec import Excerpt


def write_png(excerpt: Excerpt) -> None:
    for frame in excerpt.frames:
        for eye in excerpt.eyes:
            for name, alpha in excerpt.alphas(frame, eye):
                with whole_file(excerpt.path(eye=eye, person=name, frame=frame)) as partial:
                    partial.write_bytes(cv2.imencode(".png", alpha)[1])


FORMAT = Format(
    template="{shot}/png/{person}_{eye}/{shot}_{person}_{eye}.{frame}.png",
    write=shot_by_shot(write_png),
    nuke=NukeSetup(channel="rgba.red"),
    takes_parts=True,
)
