"""A clip folder, which holds either the truth or a result. docs/deliver.md describes it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box, regions
from stereoroto.core.base.people import Person, coco_keypoints
from stereoroto.core.media.documents import decode_picture, read_document
from stereoroto.core.media.locations import read_file, refusing_unreadable

IGNORE = 255
FEWEST_KEYPOINTS = 6
"""Someone with fewer in sight is neither scored nor learnt from."""
LARGEST_LABELS = 512 * 2**20
"""Bytes in one file of labels."""

Keypoint = tuple[FiniteFloat, FiniteFloat, Annotated[int, Field(ge=0, le=2)]]
"""x, y, and 0 if it is unknown, 1 if it is hidden, 2 if it is seen."""


class _Row(BaseModel):
    frame: int = Field(ge=0)
    person: int = Field(ge=1, lt=IGNORE)
    keypoints: Annotated[list[Keypoint], Field(min_length=17, max_length=17)] = [(0, 0, 0)] * 17
    distance: FiniteFloat | None = None
    rank: int | None = None
    confidence: FiniteFloat | None = None


@dataclass(frozen=True)
class Clip:
    """A clip folder, read as it is needed. Whatever is malformed raises InputError when it is read."""

    folder: Path

    def footage(self) -> list[Path]:
        """List the movie or the folder of frames of each eye."""
        names = ("left.mp4", "left", "right.mp4", "right")
        return [self.folder / name for name in names if (self.folder / name).exists()]

    def frames(self, part: str) -> list[int]:
        """List the frames for which a part, such as `labels_left`, `alpha_right` or `disparity`, has a picture."""
        return sorted(self._files(part))

    def picture(self, part: str, frame: int) -> np.ndarray:
        """Read one frame of a part."""
        path, kind = self._files(part).get(frame), np.uint16 if part == "disparity" else np.uint8
        name = str(path or self.folder / part / f"{frame:06}.png")
        picture = decode_picture(name, cv2.IMREAD_UNCHANGED, limit=LARGEST_LABELS)
        if picture is None or picture.ndim != 2 or picture.dtype != kind:
            raise InputError(f"{name} is not a grey PNG picture of {np.iinfo(kind).bits} bits.")
        return picture

    @cached_property
    def people(self) -> dict[tuple[int, int], dict[str, Any]]:
        """Read the rows of people.json, by frame and person."""
        path = self.folder / "people.json"
        rows = read_document(str(path), list[_Row], limit=LARGEST_LABELS) if path.exists() else []
        return {(row.frame, row.person): row.model_dump(exclude_none=True) for row in rows}

    @cached_property
    def listed(self) -> dict[int, list[tuple[int, Box, bool]]]:
        """Read boxes.txt, by frame: each person, their box, and whether it counts."""
        path, listed = self.folder / "boxes.txt", dict[int, list[tuple[int, Box, bool]]]()
        with refusing_unreadable(str(path)):
            content = read_file(str(path), limit=LARGEST_LABELS) if path.exists() else b""
        for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
            try:
                if line.strip(", \t"):
                    frame, person, x, y, width, height, flag = (round(float(cell)) for cell in line.split(",")[:7])
                    listed.setdefault(frame - 1, []).append((person, Box(x, y, x + width, y + height), flag != 0))
            except (ValueError, OverflowError) as error:
                raise InputError(
                    f"Line {number} of {path} is not seven numbers with commas between:"
                    " frame, id, left, top, width, height and flag."
                ) from error
        return listed

    def boxes(self, frame: int) -> list[tuple[int, Box, bool]]:
        """Give a frame's boxes from boxes.txt or, if that lists none, from around the labels."""
        if self.listed or frame not in self._files("labels_left"):
            return self.listed.get(frame, [])
        return [(person, box, person != IGNORE) for person, box in regions(self.picture("labels_left", frame)).items()]

    def _files(self, part: str) -> dict[int, Path]:
        if part not in self._listings:
            paths = [path for path in (self.folder / part).glob("[!.]*") if path.suffix.lower() == ".png"]
            if odd := next((path for path in paths if not path.stem.isdecimal()), None):
                raise InputError(f"{odd} is not named for its frame, as in 000012.png.")
            self._listings[part] = {int(path.stem): path for path in paths}
        return self._listings[part]

    @cached_property
    def _listings(self) -> dict[str, dict[int, Path]]:
        return {}


def is_in_sight(keypoints: Any) -> bool:
    """Tell whether enough of a person's keypoints are seen to score them or learn from them."""
    return int(np.count_nonzero(np.asarray(keypoints)[:, 2] == 2)) >= FEWEST_KEYPOINTS


def find_clips(folder: Path) -> list[Clip]:
    """List the folder itself if it is a clip, or else the clips in it."""
    if Clip(folder).footage():
        return [Clip(folder)]
    with refusing_unreadable(str(folder)):
        return [clip for clip in map(Clip, sorted(folder.iterdir())) if clip.footage()]


def coded_disparity(disparity: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    """Encode disparity in 16 bits: 64 × disparity + 32768, and 0 where it is unknown or does not fit."""
    coded = np.rint(64 * disparity + 32768) if disparity is not None else np.zeros(size[::-1])
    return np.where((coded > 0) & (coded < 2**16), coded, 0).astype(np.uint16)


def person_row(index: int, name: int, person: Person, size: tuple[int, int]) -> dict[str, Any]:
    """Make a row of people.json for a person, under the id `name`."""
    facts = {"rank": person.rank, "confidence": round(person.confidence, 4), "keypoints": coco_keypoints(person, size)}
    return {"frame": index, "person": name, **facts}
