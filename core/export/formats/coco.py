"""Masks, boxes and keypoints as the COCO benchmark has them."""

import json
import posixpath
from typing import Any

import numpy as np
import pycocotools.mask

from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.files import write_text
from stereoroto.core.base.geometry import Box, regions
from stereoroto.core.base.people import coco_keypoints
from stereoroto.core.base.skeleton import BONES, KEYPOINTS
from stereoroto.core.export.format import Format, shot_by_shot
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.film import Eye

_CATEGORY = {"id": 1, "name": "person", "supercategory": "person", "keypoints": KEYPOINTS}


def write_coco(excerpt: Excerpt) -> None:
    """Write a JSON file for each eye. Only the left eye has keypoints."""
    things = [
        {"id": number, "name": label, "supercategory": "thing"} for label, number in _categories(excerpt).items()
    ][1:]
    for eye in excerpt.eyes:
        found = [annotation for frame in excerpt.frames for annotation in _annotations(excerpt, frame, eye)]
        document = {
            "info": {
                "description": f"{excerpt.film.name}, {excerpt.shot.name}, {eye} eye",
                "rate": str(excerpt.film.rate),
            },
            "categories": [_CATEGORY | {"skeleton": (np.array(BONES) + 1).tolist()}, *things],
            "images": [_image(excerpt, frame, eye) for frame in excerpt.frames],
            "annotations": [{"id": number, **annotation} for number, annotation in enumerate(found, 1)],
        }
        write_text(excerpt.path(eye=eye), json.dumps(document, separators=(",", ":")))


def _categories(excerpt: Excerpt) -> dict[str, int]:
    """Number the shot's classes. People are 1."""
    things = sorted({*excerpt.shot.classes.values()} - {PERSON})
    return {label: number for number, label in enumerate([PERSON, *things], 1)}


def _image(excerpt: Excerpt, frame: int, eye: Eye) -> dict[str, Any]:
    file = excerpt.reel.source_of(eye).file_of(excerpt.shot.index(frame) - excerpt.reel.start)
    width, height = excerpt.film.size
    facts = {"file_name": posixpath.basename(file), "width": width, "height": height}
    return {"id": frame, **facts, "frame_id": frame, "timecode": excerpt.timecode(frame)}


def _annotations(excerpt: Excerpt, frame: int, eye: Eye) -> list[dict[str, Any]]:
    labels, people = excerpt.labels(frame, eye), {person.id: person for person in excerpt.people(frame)}
    annotations, categories = [], _categories(excerpt)
    for identity, box in regions(labels).items():
        annotation = {
            "image_id": frame,
            "category_id": categories[excerpt.shot.classes[identity]],
            "track_id": identity,
            "name": excerpt.names[identity],
        }
        annotation |= _outline(labels == identity, box) | {"keypoints": [0] * 3 * len(KEYPOINTS), "num_keypoints": 0}
        if person := people.get(identity):
            annotation |= {"score": round(person.confidence, 4), "rank": person.rank}
        if person and eye == "left":
            points = [point if point[2] else [0, 0, 0] for point in coco_keypoints(person, excerpt.film.size)]
            annotation["keypoints"] = [value for point in points for value in point]
            annotation["num_keypoints"] = sum(point[2] > 0 for point in points)
        annotations.append(annotation)
    return annotations


def _outline(mask: np.ndarray, box: Box) -> dict[str, Any]:
    coded = pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))
    return {
        "segmentation": coded | {"counts": coded["counts"].decode()},
        "area": int(pycocotools.mask.area(coded)),
        "bbox": [box.left, box.top, box.width, box.height],
        "iscrowd": 0,
    }


FORMAT = Format(template="{shot}/coco/{shot}_{eye}.json", write=shot_by_shot(write_coco))
