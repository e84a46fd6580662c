"""A clip folder: the eyes, label and disparity pictures, and people.json. Its frames count from 0."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stereoroto.core.deliver.files import h264_movie
from stereoroto.core.errors import InputError
from stereoroto.core.media.plates import read_plates
from stereoroto.core.store.reading import Person, ShotResult

_MOST_IDS = 254
_PARTS = ("left.mp4", "right.mp4", "labels_left", "labels_right", "disparity", "people.json", "boxes.txt")
_MARK = ".stereoroto-dataset"


def write_dataset(shots: Sequence[ShotResult], folder: Path) -> Path:
    """The shots in a row, with ids that no two shots share."""
    if (count := sum(len(shot.ids) for shot in shots)) > _MOST_IDS:
        raise InputError(f"A clip folder holds {_MOST_IDS} people and these shots have {count}; choose with --shots.")
    # Ground truth and footage are kept in the same layout, and must never be taken for an earlier export.
    if not (folder / _MARK).exists() and (theirs := [part for part in _PARTS if (folder / part).exists()]):
        raise InputError(f"{folder} already has {theirs[0]}, which stereoroto did not write; choose another folder.")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        _write(shots, Path(scratch))
        (folder / _MARK).touch()
        for part in _PARTS:
            if (folder / part).is_dir():
                shutil.rmtree(folder / part)
            (folder / part).unlink(missing_ok=True)
            if Path(scratch, part).exists():
                Path(scratch, part).rename(folder / part)
    return folder


def _write(shots: Sequence[ShotResult], folder: Path) -> None:
    film, people, boxes = shots[0].film, [], []
    with ExitStack() as stack:
        movies = [
            stack.enter_context(
                h264_movie(folder / f"{eye}.mp4", film.size, film.rate, crf=12, pixel_aspect=film.pixel_aspect)
            )
            for eye in film.eyes
        ]
        for index, (shot, ids, frame, plates) in enumerate(_frames(shots)):
            for eye, add, plate in zip(film.eyes, movies, plates, strict=True):
                add(plate)
                _save(folder / f"labels_{eye}", index, ids[shot.labels(frame, eye)])
            if len(film.eyes) == 2:
                _save(folder / "disparity", index, _coded(shot.disparity(frame), film.size))
            for person in shot.people(frame):
                people.append(_row(index, int(ids[person.id]), person, film.size))
                left, top, width, height = *person.box[:2], person.box.width, person.box.height
                boxes.append(f"{index + 1},{ids[person.id]},{left},{top},{width},{height},1\n")
    (folder / "people.json").write_text(json.dumps(people, separators=(",", ":")))
    (folder / "boxes.txt").write_text("".join(boxes))


def _frames(shots: Sequence[ShotResult]) -> Iterator[tuple[ShotResult, np.ndarray, int, tuple[np.ndarray, ...]]]:
    used = 0
    for shot in shots:
        ids = np.zeros(2**16, np.uint8)
        ids[shot.ids] = used + 1 + np.arange(len(shot.ids))
        used += len(shot.ids)
        for frame, plates in zip(shot.frames, read_plates(shot.film, shot.shot.frames), strict=True):
            yield shot, ids, frame, plates


def _save(folder: Path, index: int, picture: np.ndarray) -> None:
    folder.mkdir(exist_ok=True)
    (folder / f"{index:06}.png").write_bytes(cv2.imencode(".png", picture)[1])


def _coded(disparity: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    """64 × disparity + 32768, and 0 where it is unknown or does not fit."""
    coded = np.rint(64 * disparity + 32768) if disparity is not None else np.zeros(size[::-1])
    return np.where((coded > 0) & (coded < 2**16), coded, 0).astype(np.uint16)


def _row(index: int, name: int, person: Person, size: tuple[int, int]) -> dict[str, Any]:
    keypoints = [
        [round(x, 1), round(y, 1), (1 + (seen >= 0.5)) * (0 <= x < size[0] and 0 <= y < size[1] and bool(seen))]
        for x, y, seen in person.keypoints.tolist()
    ]
    confidence = round(person.confidence, 4)
    return {"frame": index, "person": name, "rank": person.rank, "confidence": confidence, "keypoints": keypoints}
