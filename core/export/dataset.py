"""A clip folder: the eyes, label and disparity pictures, and people.json. Its frames count from 0."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.export.order import Clip
from stereoroto.core.media.clip_folder import coded_disparity, person_row
from stereoroto.core.media.plates import Plates
from stereoroto.core.media.writing import h264_movie

_MOST_IDS = 254
_PARTS = ("left.mp4", "right.mp4", "labels_left", "labels_right", "disparity", "boxes.txt", "people.json")
_MARK = ".stereoroto-dataset"


def check_dataset(clips: Sequence[Clip]) -> None:
    folder = Path(clips[0].order.folder)
    if (count := sum(len(clip.names) for clip in clips)) > _MOST_IDS:
        raise InputError(f"A clip folder holds {_MOST_IDS} people and these shots have {count}; choose with --shots.")
    # Ground truth and footage are kept in the same layout, and must never be taken for an earlier export.
    if not (folder / _MARK).exists() and (theirs := [part for part in _PARTS if (folder / part).exists()]):
        raise InputError(f"{folder} already has {theirs[0]}, which stereoroto did not write; choose another folder.")


def write_dataset(clips: Sequence[Clip]) -> None:
    """The shots in a row, with ids that no two shots share."""
    folder = Path(clips[0].order.folder)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        _write(clips, Path(scratch))
        (folder / _MARK).touch()
        for part in _PARTS:
            if (folder / part).is_dir():
                shutil.rmtree(folder / part)
            (folder / part).unlink(missing_ok=True)
            if Path(scratch, part).exists():
                Path(scratch, part).rename(folder / part)


def _write(clips: Sequence[Clip], folder: Path) -> None:
    film, eyes, people, boxes = clips[0].film, clips[0].order.eyes, [], []
    with ExitStack() as stack:
        movies = [
            stack.enter_context(
                h264_movie(folder / f"{eye}.mp4", film.size, film.rate, crf=12, pixel_aspect=film.pixel_aspect)
            )
            for eye in eyes
        ]
        for index, (clip, ids, frame, plates) in enumerate(_frames(clips)):
            for eye, add, plate in zip(eyes, movies, plates, strict=True):
                add(plate)
                _save(folder / f"labels_{eye}", index, ids[clip.labels(frame, eye)])
            if len(film.eyes) == 2:
                _save(folder / "disparity", index, coded_disparity(clip.shot.disparity(frame), film.size))
            for person in clip.people(frame):
                people.append(person_row(index, int(ids[person.id]), person, film.size))
                left, top, width, height = *person.box[:2], person.box.width, person.box.height
                boxes.append(f"{index + 1},{ids[person.id]},{left},{top},{width},{height},1\n")
    (folder / "people.json").write_text(json.dumps(people, separators=(",", ":")))
    (folder / "boxes.txt").write_text("".join(boxes))


def _frames(clips: Sequence[Clip]) -> Iterator[tuple[Clip, np.ndarray, int, Plates]]:
    used = 0
    for clip in clips:
        ids = np.zeros(2**16, np.uint8)
        ids[list(clip.names)] = used + 1 + np.arange(len(clip.names))
        used += len(clip.names)
        for frame, plates in clip.plates():
            yield clip, ids, frame, plates


def _save(folder: Path, index: int, picture: np.ndarray) -> None:
    folder.mkdir(exist_ok=True)
    (folder / f"{index:06}.png").write_bytes(cv2.imencode(".png", picture)[1])
