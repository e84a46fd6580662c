"""One frame of one eye, whole and without loss, for the page to show while it is paused."""

import base64
from typing import Any

import cv2
import numpy as np

from stereoroto.core.base.parts import PARTS, WHOLE
from stereoroto.core.base.people import colour_of
from stereoroto.core.media.film import Eye
from stereoroto.core.media.plates import read_plates
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.review.proxies import css_colour, outlines_of
from stereoroto.core.store.reading import ShotResult


def plate(shot: ShotResult, frame: int, eye: Eye) -> bytes:
    """Encode the source's picture, as it is displayed, as a PNG."""
    ((picture,),) = read_plates(shot.film, range(shot.index(frame), shot.index(frame) + 1), eyes=[eye])
    return _png(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))


def mattes(shot: ShotResult, frame: int, eye: Eye) -> dict[str, Any]:
    """Gather everyone's outline, pose and soft matte. A matte is a white PNG of its box, with the coverage as alpha."""
    matte, poses = shot.matte(frame, eye), {one.id: one.keypoints for one in shot.people(frame) if eye == "left"}
    people = outlines_of(matte.owner)
    for person, alpha in matte.alphas().items():
        own = people.setdefault(person, {"box": alpha.box, "path": ""})
        white = cv2.merge([*[np.full_like(alpha.values, 255)] * 3, alpha.values])
        own |= {"corner": alpha.box[:2], "alpha": _address(white)}
        own["pose"] = poses[person].astype(float).round(1).tolist() if person in poses else []
    return {"timecode": shot.film.timecode(shot.index(frame)), "people": people}


def parts(shot: Shot, frame: int, eye: Eye) -> dict[str, Any]:
    """Paint each part in a colour of its own."""
    picture = np.zeros((*shot.film.size[::-1], 4), np.uint8)
    for person, part, alpha in shot.parts(frame, eye, shot.ids):
        held, colour = picture[alpha.box.slices], colour_of(person if part == WHOLE else part)
        held[alpha.values > held[..., 3], :3] = colour[::-1]
        held[..., 3] += alpha.values
    return {"picture": _address(picture)}


def splines(shot: Shot, frame: int, eye: Eye) -> list[dict[str, Any]]:
    """List each shape's points and handles, as (x, y) in the source's pixels."""
    placed = ((one, shape, shape.placed(frame)) for one in shot.ids for shape in shot.shapes(one, eye))
    return [
        {
            "person": person,
            "colour": css_colour(PARTS.index(shape.part) or person),
            "points": np.stack([points.real / shape.pixel_aspect, points.imag], axis=-1).round(2).tolist(),
        }
        for person, shape, points in placed
        if points is not None
    ]


def _png(picture: np.ndarray) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()


def _address(picture: np.ndarray) -> str:
    return f"data:image/png;base64,{base64.b64encode(_png(picture)).decode()}"
