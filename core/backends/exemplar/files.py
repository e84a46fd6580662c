"""Reading a performer's picture and joints, and writing the exemplar that is made of them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from stereoroto.core.backends.exemplar.drawing import draw_exemplar
from stereoroto.core.backends.exemplar.making import make_exemplar, with_picture
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import whole_file, write_text
from stereoroto.core.base.skeleton import KEYPOINTS
from stereoroto.core.media.documents import decode_picture, parse_document, read_document
from stereoroto.core.media.limits import check_size
from stereoroto.core.media.locations import locate
from stereoroto.core.models.cardboard import load_exemplar

_LARGEST_PICTURE, _LARGEST_JOINTS = 256 * 2**20, 2**20


class PerformerPicture(NamedTuple):
    """A picture that an exemplar is made from, with the performer's joints and perhaps their mask."""

    picture: np.ndarray
    joints: np.ndarray
    mask: np.ndarray | None = None


def from_picture(path: str, joints: str) -> PerformerPicture:
    """Read a picture and its joints. `joints` is JSON, or the path of a file of it."""
    picture = decode_picture(location := locate(path), cv2.IMREAD_COLOR_RGB, limit=_LARGEST_PICTURE)
    if picture is None:
        raise InputError(f"{location} is not a PNG, JPEG or TIFF picture; for other footage, take a frame of a store.")
    check_size(location, *picture.shape[1::-1])
    if joints.lstrip().startswith(("[", "{")) and not joints.lower().endswith(".json"):
        return PerformerPicture(picture, read_joints(parse_document(joints, "--joints", object), "--joints"))
    return PerformerPicture(picture, read_joints(read_document(locate(joints), object, limit=_LARGEST_JOINTS), joints))


def save_exemplar(performer: PerformerPicture, path: Path, *, add: bool = False) -> Path:
    """Make an exemplar and write it, with a drawing of it beside it, and return the drawing's path.

    A file at the path is replaced only if it is an earlier exemplar. With `add`, the picture is added to that one.
    """
    exemplar, drawing = make_exemplar(*performer), path.absolute().with_name(f"{path.stem}.cardboard.png")
    exemplar = with_picture(load_exemplar(str(path)), exemplar) if add else exemplar
    try:
        if path.exists():
            load_exemplar(str(path))
    except InputError as error:
        raise InputError(f"{path} exists and is not an exemplar; choose another name.") from error
    try:
        write_text(path, json.dumps(exemplar.model_dump(), separators=(",", ":")) + "\n")
        with whole_file(drawing) as partial:
            partial.write_bytes(cv2.imencode(".png", draw_exemplar(exemplar, *performer[:2])[..., ::-1])[1])
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    return drawing


def read_joints(values: Any, name: str) -> np.ndarray:
    """Convert a list of [x, y] or [x, y, v], or the same numbers in a row, to (17, 3). A null is a missing joint."""
    values = values.get("keypoints") if isinstance(values, dict) else values
    if isinstance(values, list) and len(values) in (34, 51) and not any(isinstance(one, list) for one in values):
        values = [values[start : start + len(values) // 17] for start in range(0, len(values), len(values) // 17)]
    if not isinstance(values, list) or len(values) > 17:
        raise InputError(f"{name} must be a list of COCO's 17 keypoints, each [x, y] or [x, y, v].")
    if len(values) < 17:
        raise InputError(f"{name} has {len(values)} of COCO's 17 keypoints, and so no {KEYPOINTS[len(values)]}.")
    joints = np.zeros((17, 3))
    for joint, keypoint, value in zip(joints, KEYPOINTS, values, strict=True):
        if value is None or (isinstance(value, list) and (None in value[:2] or not value)):
            continue
        is_numbers = isinstance(value, list) and all(type(one) in (int, float) and abs(one) < 1e9 for one in value)
        if not is_numbers or len(value) not in (2, 3):
            raise InputError(f"The {keypoint} in {name} must be [x, y] or [x, y, v], in numbers.")
        # Without a v, COCO's mark for a joint that was not labelled is [0, 0].
        joint[:] = value if len(value) == 3 else (*value, 2 if any(value) else 0)
    return joints
