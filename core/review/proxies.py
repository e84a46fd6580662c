"""One shot's proxy movies and data. Data are scripts, since a page opened from a disk may load nothing else.

shot.js      each person's confidence and rank through the shot, and the doubts
poster.jpg   the most doubtful frame
<k>.mp4      batch k: the eyes across, with the plate above and the mattes below
<k>.js       its outlines and timecodes
"""

import json
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stereoroto.core.base.errors import DamagedFrameError
from stereoroto.core.base.files import whole_file, write_text
from stereoroto.core.base.geometry import regions
from stereoroto.core.base.matte import Matte
from stereoroto.core.base.people import colour_of
from stereoroto.core.media.film import Film
from stereoroto.core.media.plates import read_or_report
from stereoroto.core.media.writing import h264_movie, preview_size
from stereoroto.core.store.reading import ShotResult

PROXY_RATE = 24
"""Of every proxy, whatever the film's: the page finds a frame by its time, and this keeps that exact."""
_POSTER = 192


def picture_size(film: Film) -> tuple[int, int]:
    """Give the size of one eye in a proxy."""
    return preview_size(film, widest=960)


def file_names(shot: ShotResult) -> list[str]:
    """List the files of a shot's folder, but for each proxy's outlines, which are written with it."""
    return ["shot.js", "poster.jpg", *(f"{place}.mp4" for place in range(len(shot.batches)))]


def write_file(shot: ShotResult, path: Path) -> None:
    """Write one of a shot's `file_names`, which is the last part of `path`."""
    if path.name == "shot.js":
        _write_script(path, _details(shot))
    elif path.name == "poster.jpg":
        _write_poster(shot, path)
    else:
        _write_proxy(shot, shot.batches[int(path.stem)], path)


def outline_of(inside: np.ndarray, corner: tuple[int, int] = (0, 0)) -> str:
    """Trace a mask as an SVG path, to be filled by the even-odd rule."""
    contours, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=corner)
    rings = (cv2.approxPolyDP(contour, 0.7, closed=True)[:, 0] for contour in contours)
    return "".join("M{} {}l{}z".format(*ring[0], _deltas(ring)) for ring in rings if len(ring) > 2)


def _deltas(ring: np.ndarray) -> str:
    return " ".join(map(str, np.diff(ring, axis=0).ravel().tolist())).replace(" -", "-")


def _details(shot: ShotResult) -> dict[str, Any]:
    """Gather the content of shot.js. Frames count from the shot's first, and a person out of view has -1."""
    people = []
    for person, name in shot.names.items():
        track, series = shot.track(person), np.full((2, len(shot.frames)), -1)
        series[:, track["frame"] - shot.frames.start] = np.floor(100 * track["confidence"]), track["rank"]
        colour = "#{:02x}{:02x}{:02x}".format(*colour_of(person))
        facts = {"id": person, "name": name, "colour": colour}
        people.append(facts | {"confidence": series[0].tolist(), "rank": series[1].tolist()})
    start = shot.frames.start
    doubts = [one.model_dump() | {"first": one.first - start, "last": one.last - start} for one in shot.doubts]
    return {"batch": len(shot.batches[0]), "people": people, "doubts": doubts}


def _write_poster(shot: ShotResult, path: Path) -> None:
    worst = max(shot.doubts, key=lambda doubt: doubt.cost, default=None)
    frame = worst.first if worst else shot.frames[len(shot.frames) // 2]
    size, index = preview_size(shot.film, widest=_POSTER), shot.index(frame)
    (plates,) = read_or_report(shot.film, range(index, index + 1), eyes=["left"])
    tint = _coloured(shot.matte(frame), size)
    plate = tint if isinstance(plates, DamagedFrameError) else cv2.resize(plates[0], size, interpolation=cv2.INTER_AREA)
    picture = np.where(tint.any(axis=2, keepdims=True), cv2.addWeighted(plate, 0.5, tint, 0.5, 0), plate)
    with whole_file(path) as partial:
        partial.write_bytes(cv2.imencode(".jpg", picture[..., ::-1])[1])


def _write_proxy(shot: ShotResult, batch: range, path: Path) -> None:
    film, (width, height), frames = shot.film, picture_size(shot.film), []
    # Short groups with no reordering, so that a step back costs little more than a step on.
    with h264_movie(path, (width * len(film.eyes), 2 * height), Fraction(PROXY_RATE), crf=22, g=8, bf=0) as add:
        for index, plates in zip(batch, read_or_report(film, batch), strict=True):
            mattes = [shot.matte(film.number(index), eye) for eye in film.eyes]
            below = np.hstack([_coloured(matte, (width, height)) for matte in mattes])
            above = np.full_like(below, 48)
            if not isinstance(plates, DamagedFrameError):
                above = np.hstack(
                    [cv2.resize(plate, (width, height), interpolation=cv2.INTER_AREA) for plate in plates]
                )
            add(np.vstack([above, below]))
            frames.append(
                {"timecode": film.timecode(index), "eyes": [_outlines(one, (width, height)) for one in mattes]}
            )
        _write_script(path.with_suffix(".js"), frames)


def _coloured(matte: Matte, size: tuple[int, int]) -> np.ndarray:
    owner, other, share = (
        cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for plane in (matte.owner, matte.other, matte.share)
    )
    palette = np.array([(0, 0, 0), *map(colour_of, range(1, int(max(owner.max(), other.max())) + 1))], np.uint8)
    picture, soft = palette[owner], share > 0
    picture[soft] = picture[soft] + share[soft, None] / 255 * (palette[other[soft]] - picture[soft].astype(int))
    return picture


def _outlines(matte: Matte, size: tuple[int, int]) -> dict[int, dict[str, Any]]:
    labels = cv2.resize(matte.owner, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return {
        person: {"box": box, "path": outline_of(labels[box.slices] == person, box[:2])}
        for person, box in regions(labels).items()
    }


def _write_script(path: Path, data: Any) -> None:
    write_text(path, f"document.currentScript.data={json.dumps(data, separators=(',', ':'))}\n")
