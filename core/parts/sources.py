"""What training learns from: clip folders and COCO files, in lots that one task each turns into samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import pycocotools.mask
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat

from stereoroto.core.documents import read_document
from stereoroto.core.errors import InputError
from stereoroto.core.evaluate.clip import IGNORE, LARGEST_LABELS, Clip, Keypoint, find_clips
from stereoroto.core.geometry import Box, regions
from stereoroto.core.media.film import Reel
from stereoroto.core.media.locations import locate
from stereoroto.core.media.opening import open_sources
from stereoroto.core.media.plates import Plates, read_reel
from stereoroto.core.media.settings import WORKING_AREA, MediaSettings
from stereoroto.core.parts.samples import Sample, is_example
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.stereo.rig import estimate_rig

_UNKNOWN = np.zeros((17, 3))


@dataclass(frozen=True)
class Person:
    id: int
    keypoints: np.ndarray
    box: Box | None = None
    outline: Any = None
    """COCO's segmentation."""


@dataclass(frozen=True)
class Labelled:
    """A picture, and the people who are labelled in it."""

    path: Path
    """A clip folder, or a picture's file."""
    frame: int | None
    """None for a picture's file."""
    people: tuple[Person, ...]
    is_stereo: bool = False

    @property
    def name(self) -> str:
        return str(self.path) if self.frame is None else f"frame {self.frame} of {self.path}"

    @property
    def examples(self) -> int:
        return sum(is_example(person.keypoints) for person in self.people)


def survey(typed: str) -> list[Labelled]:
    """Everything in a clip folder, a folder of them, or a COCO file. No picture is decoded. Raises InputError."""
    if "://" in (location := locate(typed)):
        raise InputError(f"{location} is a URL; training reads its clips from a disk that every worker has.")
    if (path := Path(location)).is_file():
        return _survey_coco(path)
    if not (clips := find_clips(path)):
        raise InputError(f"{path} is neither a clip folder, with a left.mp4, nor a folder of them.")
    return [picture for clip in clips for picture in _survey_clip(clip)]


def gather(pictures: Sequence[Labelled], paths: Sequence[Path]) -> None:
    """Write each as a sample. Disparity is measured as a run measures it, so the models learn its faults too."""
    for picture, path in zip(pictures, paths, strict=True):
        plates = read_eyes(picture)
        labels, people = read_labels(picture, plates[0].shape[:2])
        zoom = min(math.sqrt(WORKING_AREA / labels.size), 1)
        size = round(labels.shape[1] * zoom), round(labels.shape[0] * zoom)
        eyes = tuple(cv2.resize(plate, size, interpolation=cv2.INTER_AREA) for plate in plates)
        rig = estimate_rig([eyes]) if len(eyes) == 2 else None
        masked = set(np.unique(labels).tolist()) - {IGNORE}
        Sample.write(
            path,
            cv2.cvtColor(eyes[0], cv2.COLOR_RGB2GRAY),
            estimate_disparity(eyes[0], eyes[1], rig) if rig else None,
            cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT),
            ids=np.array([person.id * (person.id in masked) for person in people], int),
            boxes=np.rint(zoom * np.array([person.box for person in people])).astype(int).reshape(-1, 4),
            keypoints=np.array([person.keypoints for person in people]).reshape(-1, 17, 3) * [zoom, zoom, 1],
        )


def read_eyes(picture: Labelled) -> Plates:
    if picture.frame is None:
        # COCO's labels are on the pixels as they are stored, whichever way up the camera was.
        decoded = cv2.imread(str(picture.path), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
        if decoded is None:
            raise InputError(f"{picture.path} cannot be read as a picture.")
        return (decoded,)
    reel = _reel(Clip(picture.path))
    (plates,) = read_reel(reel, range(picture.frame, picture.frame + 1), reel.eyes, None)
    if isinstance(plates, Exception):
        raise plates
    return plates


def read_labels(picture: Labelled, shape: tuple[int, ...]) -> tuple[np.ndarray, list[Person]]:
    """The label picture, and everyone in it with a box. Those who have no keypoints are there too."""
    labels, boxes = np.zeros(shape, np.uint8), {person.id: person.box for person in picture.people}
    if picture.frame is None:
        for person in (person for person in picture.people if person.outline):
            labels[_decoded(person.outline, shape, picture.name)] = min(person.id, IGNORE)
    else:
        clip = Clip(picture.path)
        if picture.frame in clip.frames("labels_left"):
            labels = clip.picture("labels_left", picture.frame)
        if labels.shape != shape:
            sizes = ["×".join(map(str, one[::-1])) for one in (labels.shape, shape)]
            raise InputError(f"The labels of {picture.name} are {sizes[0]}, and the picture is {sizes[1]}.")
        boxes |= {person: box for person, box, _ in clip.listed.get(picture.frame, [])} | regions(labels)
    known = {person.id: person for person in picture.people}
    people = [replace(known.get(name, Person(name, _UNKNOWN)), box=box) for name, box in boxes.items()]
    people = [one if one.box else replace(one, box=_around(one.keypoints) & Box.of(labels)) for one in people]
    return labels, [person for person in people if person.box and person.box.area]


def _around(keypoints: np.ndarray) -> Box:
    known = keypoints[keypoints[:, 2] > 0, :2].astype(int)
    box = Box(*known.min(axis=0), *known.max(axis=0)) if len(known) else Box(0, 0, 0, 0)
    return box.grown(0.08 * max(box.width, box.height))


def _reel(clip: Clip) -> Reel:
    left, *right = map(str, clip.footage())
    return Reel(sources=open_sources(left, right[0] if right else None, MediaSettings()))


def _survey_clip(clip: Clip) -> Iterator[Labelled]:
    by_frame: dict[int, list[Person]] = {}
    for (frame, person), row in sorted(clip.people.items()):
        by_frame.setdefault(frame, []).append(Person(person, np.array(row["keypoints"], float)))
    if not by_frame:
        raise InputError(f"{clip.folder} has no keypoints in a people.json, and training needs them.")
    reel = _reel(clip)
    if len({(source.size, source.frame_count) for source in reel.sources}) > 1:
        raise InputError(f"The eyes of {clip.folder} differ in size or in length.")
    if (last := max(by_frame)) >= reel.frame_count:
        raise InputError(f"{clip.folder} has labels for frame {last}, but its frames are 0 to {reel.frame_count - 1}.")
    return (Labelled(clip.folder, frame, tuple(people), len(reel.eyes) == 2) for frame, people in by_frame.items())


def _in_threes(values: Any) -> Any:
    return [values[start : start + 3] for start in range(0, len(values), 3)] if isinstance(values, list) else values


class _Image(BaseModel):
    id: int
    file_name: str


class _Annotation(BaseModel):
    image_id: int
    category_id: int = 1
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    keypoints: Annotated[list[Keypoint], BeforeValidator(_in_threes), Field(min_length=17, max_length=17)] | None = None
    segmentation: list[list[FiniteFloat]] | dict[str, Any] | None = None
    iscrowd: bool = False


class _Category(BaseModel):
    id: int
    name: str


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def _survey_coco(path: Path) -> list[Labelled]:
    coco = read_document(str(path), _Coco, limit=LARGEST_LABELS)
    people: dict[int, list[Person]] = {image.id: [] for image in coco.images}
    category = next((one.id for one in coco.categories if one.name.casefold() == "person"), 1)
    for number, row in enumerate(coco.annotations):
        if row.image_id not in people:
            raise InputError(f"{path} is malformed: annotations[{number}] is of image {row.image_id}, which it lacks.")
        if row.category_id == category:
            x, y, width, height = row.bbox
            keypoints = _UNKNOWN if row.iscrowd or not row.keypoints else np.array(row.keypoints, float)
            box, own = Box(round(x), round(y), round(x + width), round(y + height)), people[row.image_id]
            own.append(Person(len(own) + 1, keypoints, box, row.segmentation))
    # Beside the file, or as COCO's own download has them.
    split = path.stem.rpartition("_")[2]
    folders = [path.parent, path.parent / "images", path.parent / split, path.parent.parent / split]
    pictures = []
    for image in coco.images:
        if not (file := next(filter(Path.is_file, (folder / image.file_name for folder in folders)), None)):
            raise InputError(f"{path} names {image.file_name}, which is not beside it or in {folders[1]}.")
        pictures.append(Labelled(file, None, tuple(people[image.id])))
    return pictures


def _decoded(outline: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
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
