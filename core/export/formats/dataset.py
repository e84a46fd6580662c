"""A clip folder: the eyes, label and disparity pictures, and people.json. Its frames count from 0."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.errors import InputError
from stereoroto.core.export.format import Format
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.clip_folder import coded_disparity, person_row
from stereoroto.core.media.plates import Plates
from stereoroto.core.media.writing import h264_movie

_MOST_IDS = 254
_PARTS = ("left.mp4", "right.mp4", "labels_left", "labels_right", "disparity", "boxes.txt", "people.json")
_MARK = ".stereoroto-dataset"


def check_dataset(excerpts: Sequence[Excerpt]) -> None:
    """Raise InputError if there are too many people, or if the folder holds a clip that is not an export."""
    folder = Path(excerpts[0].spec.folder)
    if (count := sum(len(excerpt.names) for excerpt in excerpts)) > _MOST_IDS:
        raise InputError(f"A clip folder holds {_MOST_IDS} people and these shots have {count}; choose with --shots.")
    if len({(one.film.size, one.film.eyes) for one in excerpts}) > 1:
        raise InputError(
            "A clip folder has one size and these shots have several, or some are mono; choose with --shots."
        )
    # Ground truth and footage are kept in the same layout, and must never be taken for an earlier export.
    if not (folder / _MARK).exists() and (theirs := [part for part in _PARTS if (folder / part).exists()]):
        raise InputError(f"{folder} already has {theirs[0]}, which stereoroto did not write; choose another folder.")


def write_dataset(excerpts: Sequence[Excerpt]) -> None:
    """Write the shots in a row as one clip folder, with ids that no two shots share. Things are background."""
    folder = Path(excerpts[0].spec.folder)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        _write(excerpts, Path(scratch))
        (folder / _MARK).touch()
        for part in _PARTS:
            if (folder / part).is_dir():
                shutil.rmtree(folder / part)
            (folder / part).unlink(missing_ok=True)
            if Path(scratch, part).exists():
                Path(scratch, part).rename(folder / part)


def _write(excerpts: Sequence[Excerpt], folder: Path) -> None:
    film, eyes, people, boxes = excerpts[0].film, excerpts[0].eyes, [], []
    with ExitStack() as stack:
        movies = [
            stack.enter_context(
                h264_movie(folder / f"{eye}.mp4", film.size, film.rate, crf=12, pixel_aspect=film.pixel_aspect)
            )
            for eye in eyes
        ]
        for index, (excerpt, ids, frame, plates) in enumerate(_frames(excerpts)):
            for eye, add, plate in zip(eyes, movies, plates, strict=True):
                add(plate)
                _save(folder / f"labels_{eye}", index, ids[excerpt.labels(frame, eye)])
            if len(film.eyes) == 2:
                _save(folder / "disparity", index, coded_disparity(excerpt.shot.disparity(frame), film.size))
            for person in (one for one in excerpt.people(frame) if ids[one.id]):
                people.append(person_row(index, int(ids[person.id]), person, film.size))
                left, top, width, height = *person.box[:2], person.box.width, person.box.height
                boxes.append(f"{index + 1},{ids[person.id]},{left},{top},{width},{height},1\n")
    (folder / "people.json").write_text(json.dumps(people, separators=(",", ":")))
    (folder / "boxes.txt").write_text("".join(boxes))


def _frames(excerpts: Sequence[Excerpt]) -> Iterator[tuple[Excerpt, np.ndarray, int, Plates]]:
    """Yield each frame with its excerpt, a table from the shot's ids to the folder's, and its pictures."""
    used = 0
    for excerpt in excerpts:
        ids = np.zeros(2**16, np.uint8)
        people = [one for one in excerpt.names if excerpt.shot.classes[one] == PERSON]
        ids[people] = used + 1 + np.arange(len(people))
        used += len(people)
        for frame, plates in excerpt.plates():
            yield excerpt, ids, frame, plates


def _save(folder: Path, index: int, picture: np.ndarray) -> None:
    folder.mkdir(exist_ok=True)
    (folder / f"{index:06}.png").write_bytes(cv2.imencode(".png", picture)[1])


FORMAT = Format(template="people.json", write=write_dataset, continuous=True, fixed_layout=True, check=check_dataset)
