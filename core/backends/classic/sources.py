"""What training learns from: the labelled pictures of clip folders and COCO files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat

from stereoroto.core.backends.classic.samples import is_example
from stereoroto.core.base.disparity import Disparity
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box
from stereoroto.core.media.clip_folder import LARGEST_LABELS, Clip, Keypoint, find_clips
from stereoroto.core.media.documents import read_document
from stereoroto.core.media.film import Reel
from stereoroto.core.media.locations import locate
from stereoroto.core.media.readers.opening import open_sources
from stereoroto.core.media.settings import MediaSettings

UNKNOWN = np.zeros((17, 3))


@dataclass(frozen=True)
class LabelledPerson:
    id: int
    keypoints: np.ndarray
    box: Box | None = None
    outline: Any = None
    """COCO's segmentation."""


class Planes(NamedTuple):
    grey: np.ndarray
    disparity: Disparity | None
    labels: np.ndarray


@dataclass(frozen=True)
class LabelledPicture:
    """A picture, and the people who are labelled in it."""

    path: Path | str
    """A clip folder, a picture's file, or the name of a store's shot."""
    frame: int | None
    """None for a picture's file."""
    people: tuple[LabelledPerson, ...]
    is_stereo: bool = False
    load: Callable[[], Planes] | None = None
    """For a store, reads its picture. That is at the working size, and so are its people."""

    @property
    def name(self) -> str:
        return str(self.path) if self.frame is None else f"frame {self.frame} of {self.path}"

    @property
    def examples(self) -> int:
        """How many of its people can be learnt from."""
        return sum(is_example(person.keypoints) for person in self.people)


def list_pictures(typed: str) -> list[LabelledPicture]:
    """List the labelled pictures of a clip folder, a folder of them, or a COCO file, without decoding any.

    Raises InputError if the labels are missing or malformed.
    """
    if "://" in (location := locate(typed)):
        raise InputError(f"{location} is a URL; training reads its clips from a disk that every worker has.")
    if (path := Path(location)).is_file():
        return _list_coco(path)
    if not (clips := find_clips(path)):
        raise InputError(f"{path} is neither a store, nor a clip folder with a left.mp4, nor a folder of them.")
    return [picture for clip in clips for picture in _list_clip(clip)]


def reel_of(clip: Clip) -> Reel:
    """Open a clip's footage as a reel."""
    left, *right = map(str, clip.footage())
    return Reel(sources=open_sources(left, right[0] if right else None, MediaSettings()))


def _list_clip(clip: Clip) -> Iterator[LabelledPicture]:
    by_frame: dict[int, list[LabelledPerson]] = {}
    for (frame, person), row in sorted(clip.people.items()):
        by_frame.setdefault(frame, []).append(LabelledPerson(person, np.array(row["keypoints"], float)))
    if not by_frame:
        raise InputError(f"{clip.folder} has no keypoints in a people.json, and training needs them.")
    reel = reel_of(clip)
    if len({(source.size, source.frame_count) for source in reel.sources}) > 1:
        raise InputError(f"The eyes of {clip.folder} differ in size or in length.")
    if (last := max(by_frame)) >= reel.frame_count:
        raise InputError(f"{clip.folder} has labels for frame {last}, but its frames are 0 to {reel.frame_count - 1}.")
    return (
        LabelledPicture(clip.folder, frame, tuple(people), len(reel.eyes) == 2) for frame, people in by_frame.items()
    )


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


def _list_coco(path: Path) -> list[LabelledPicture]:
    coco = read_document(str(path), _Coco, limit=LARGEST_LABELS)
    people: dict[int, list[LabelledPerson]] = {image.id: [] for image in coco.images}
    category = next((one.id for one in coco.categories if one.name.casefold() == "person"), 1)
    for number, row in enumerate(coco.annotations):
        if row.image_id not in people:
            raise InputError(f"{path} is malformed: annotations[{number}] is of image {row.image_id}, which it lacks.")
        if row.category_id == category:
            x, y, width, height = row.bbox
            keypoints = UNKNOWN if row.iscrowd or not row.keypoints else np.array(row.keypoints, float)
            box, own = Box(round(x), round(y), round(x + width), round(y + height)), people[row.image_id]
            own.append(LabelledPerson(len(own) + 1, keypoints, box, row.segmentation))
    # Beside the file, or as COCO's own download has them.
    split = path.stem.rpartition("_")[2]
    folders = [path.parent, path.parent / "images", path.parent / split, path.parent.parent / split]
    pictures = []
    for image in coco.images:
        if not (file := next(filter(Path.is_file, (folder / image.file_name for folder in folders)), None)):
            raise InputError(f"{path} names {image.file_name}, which is not beside it or in {folders[1]}.")
        pictures.append(LabelledPicture(file, None, tuple(people[image.id])))
    return pictures
