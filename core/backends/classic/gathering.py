"""Decoding labelled pictures, and writing them as samples for training."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pycocotools.mask

from stereoroto.core.backends.classic.samples import Sample
from stereoroto.core.backends.classic.sources import UNKNOWN, LabelledPerson, LabelledPicture, Planes, reel_of
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box, regions
from stereoroto.core.media.clip_folder import IGNORE, Clip
from stereoroto.core.media.plates import Plates, read_reel
from stereoroto.core.media.settings import WORKING_AREA
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.stereo.rig import estimate_rig


def gather(pictures: Sequence[LabelledPicture], paths: Sequence[Path]) -> None:
    """Write each picture as a sample at its path.

    Disparity is measured as a run measures it, so the models learn its faults too.
    """
    reader = PictureReader()
    for picture, path in zip(pictures, paths, strict=True):
        planes, people, zoom = (
            (picture.load(), list(picture.people), 1.0) if picture.load else _measured(reader, picture)
        )
        masked = set(np.unique(planes.labels).tolist()) - {IGNORE}
        Sample.write(
            path,
            *planes,
            ids=np.array([person.id if person.id in masked else 0 for person in people], int),
            boxes=np.rint(zoom * np.array([person.box for person in people])).astype(int).reshape(-1, 4),
            keypoints=np.array([person.keypoints for person in people]).reshape(-1, 17, 3) * [zoom, zoom, 1],
        )


def _measured(reader: PictureReader, picture: LabelledPicture) -> tuple[Planes, list[LabelledPerson], float]:
    """Bring a picture to the working size and measure its disparity. Also give its people, and its scale."""
    plates = reader.eyes(picture)
    labels, people = reader.labels(picture, plates[0].shape[:2])
    zoom = min(math.sqrt(WORKING_AREA / labels.size), 1)
    size = round(labels.shape[1] * zoom), round(labels.shape[0] * zoom)
    eyes = tuple(cv2.resize(plate, size, interpolation=cv2.INTER_AREA) for plate in plates)
    rig = estimate_rig([eyes]) if len(eyes) == 2 else None
    disparity = estimate_disparity(eyes[0], eyes[1], rig) if rig else None
    labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return Planes(cv2.cvtColor(eyes[0], cv2.COLOR_RGB2GRAY), disparity, labels), people, zoom


class PictureReader:
    """Decodes labelled pictures and their labels, opening each clip only once."""

    def __init__(self) -> None:
        self._clip, self._reel = cache(Clip), cache(reel_of)

    def eyes(self, picture: LabelledPicture) -> Plates:
        """Decode the picture of each eye, as RGB."""
        if picture.frame is None:
            # COCO's labels are on the pixels as they are stored, whichever way up the camera was.
            decoded = cv2.imread(str(picture.path), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
            if decoded is None:
                raise InputError(f"{picture.path} cannot be read as a picture.")
            return (decoded,)
        reel = self._reel(self._clip(Path(picture.path)))
        (plates,) = read_reel(reel, range(picture.frame, picture.frame + 1), reel.eyes, None)
        if isinstance(plates, Exception):
            raise plates
        return plates

    def labels(self, picture: LabelledPicture, shape: tuple[int, ...]) -> tuple[np.ndarray, list[LabelledPerson]]:
        """Read the picture of labels, and list everyone in it with a box, those without keypoints too."""
        labels, boxes = np.zeros(shape, np.uint8), {person.id: person.box for person in picture.people}
        if picture.frame is None:
            for person in (person for person in picture.people if person.outline):
                labels[_decoded(person.outline, shape, picture.name)] = min(person.id, IGNORE)
        else:
            clip = self._clip(Path(picture.path))
            if picture.frame in clip.frames("labels_left"):
                labels = clip.picture("labels_left", picture.frame)
            if labels.shape != shape:
                sizes = ["×".join(map(str, one[::-1])) for one in (labels.shape, shape)]
                raise InputError(f"The labels of {picture.name} are {sizes[0]}, and the picture is {sizes[1]}.")
            boxes |= {person: box for person, box, _ in clip.listed.get(picture.frame, [])} | regions(labels)
        known = {person.id: person for person in picture.people}
        people = [replace(known.get(name, LabelledPerson(name, UNKNOWN)), box=box) for name, box in boxes.items()]
        people = [one if one.box else replace(one, box=_around(one.keypoints) & Box.of(labels)) for one in people]
        return labels, [person for person in people if person.box and person.box.area]


def _around(keypoints: np.ndarray) -> Box:
    known = keypoints[keypoints[:, 2] > 0, :2].astype(int)
    box = Box(*known.min(axis=0), *known.max(axis=0)) if len(known) else Box(0, 0, 0, 0)
    return box.grown(0.08 * max(box.width, box.height))


def _decoded(outline: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Decode a COCO segmentation, of polygons or of run lengths, to a mask."""
    try:
        if isinstance(outline, list):
            outline = pycocotools.mask.merge(pycocotools.mask.frPyObjects(outline, *shape))
        elif isinstance(outline["counts"], list):
            outline = pycocotools.mask.frPyObjects(outline, *shape)
        if tuple(outline["size"]) != shape:
            raise ValueError("it is not of the picture's size")
        return pycocotools.mask.decode(outline) > 0
    except Exception as error:  # pycocotools raises plain Exception too.
        raise InputError(f"A segmentation in {name} is malformed: {error}.") from error
