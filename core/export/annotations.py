"""Masks, boxes and keypoints as the research benchmarks have them: COCO and MOTChallenge."""

import csv
import io
import json
import posixpath
from typing import Any

import numpy as np
import pycocotools.mask

from stereoroto.core.base.files import write_text
from stereoroto.core.base.geometry import Box, regions
from stereoroto.core.base.people import coco_keypoints
from stereoroto.core.base.skeleton import BONES, KEYPOINTS
from stereoroto.core.export.order import Clip
from stereoroto.core.export.spelling import in_cell
from stereoroto.core.media.film import Eye

_CATEGORY = {"id": 1, "name": "person", "supercategory": "person", "keypoints": KEYPOINTS}


def write_coco(clip: Clip) -> None:
    for eye in clip.order.eyes:
        found = [annotation for frame in clip.frames for annotation in _annotations(clip, frame, eye)]
        document = {
            "info": {"description": f"{clip.film.name}, {clip.shot.name}, {eye} eye", "rate": str(clip.film.rate)},
            "categories": [_CATEGORY | {"skeleton": (np.array(BONES) + 1).tolist()}],
            "images": [_image(clip, frame, eye) for frame in clip.frames],
            "annotations": [{"id": number, **annotation} for number, annotation in enumerate(found, 1)],
        }
        write_text(clip.path(eye=eye), json.dumps(document, separators=(",", ":")))


def write_mot(clip: Clip) -> None:
    """The format has no room for names, or for the film's frame numbers, so a CSV file beside it has them."""
    for eye in clip.order.eyes:
        rows, seen = [], dict[int, list[int]]()
        for frame in clip.frames:
            confidences = {person.id: person.confidence for person in clip.people(frame)}
            for person, box in regions(clip.labels(frame, eye)).items():
                place = f"{box.left + 1},{box.top + 1},{box.width},{box.height}"  # It counts everything from 1.
                count = frame - clip.shot.frames.start + 1
                rows.append(f"{count},{person},{place},{confidences.get(person, 1):.3f},-1,-1,-1\n")
                seen.setdefault(person, []).append(frame)
        table = csv.writer(text := io.StringIO())
        table.writerow(["id", "name", "shot", "first frame", "last frame"])
        for person, frames in sorted(seen.items()):
            table.writerow([person, in_cell(clip.names[person]), in_cell(clip.shot.name), frames[0], frames[-1]])
        write_text(clip.path(eye=eye), "".join(rows))
        # Without the mark, Excel reads UTF-8 as the system's code page.
        write_text(clip.path(eye=eye).with_suffix(".csv"), "\N{BYTE ORDER MARK}" + text.getvalue())


def _image(clip: Clip, frame: int, eye: Eye) -> dict[str, Any]:
    index = clip.shot.index(frame)
    reel = clip.film.reel_of(index)
    file = reel.sources[reel.place_of(eye) % len(reel.sources)].file_of(index - reel.start)
    width, height = clip.film.size
    facts = {"file_name": posixpath.basename(file), "width": width, "height": height}
    return {"id": frame, **facts, "frame_id": frame, "timecode": clip.timecode(frame)}


def _annotations(clip: Clip, frame: int, eye: Eye) -> list[dict[str, Any]]:
    labels, people = clip.labels(frame, eye), {person.id: person for person in clip.people(frame)}
    annotations = []
    for identity, box in regions(labels).items():
        annotation = {"image_id": frame, "category_id": 1, "track_id": identity, "name": clip.names[identity]}
        annotation |= _outline(labels == identity, box) | {"keypoints": [0] * 3 * len(KEYPOINTS), "num_keypoints": 0}
        if person := people.get(identity):
            annotation |= {"score": round(person.confidence, 4), "rank": person.rank}
        if person and eye == "left":
            points = [point if point[2] else [0, 0, 0] for point in coco_keypoints(person, clip.film.size)]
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
