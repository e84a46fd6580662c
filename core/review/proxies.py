"""A shot's small pictures and data, which the page plays and lists. Frames count from the shot's first."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stereoroto.core.base.doubts import NOBODY, Doubt
from stereoroto.core.base.errors import DamagedFrameError
from stereoroto.core.base.geometry import regions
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


def css_colour(person: int) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour_of(person))


def outline_of(inside: np.ndarray, corner: tuple[int, int] = (0, 0)) -> str:
    """Trace a mask as an SVG path through its pixels' centres, to be filled by the even-odd rule."""
    contours, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=corner)
    rings = (cv2.approxPolyDP(contour, 0.7, closed=True)[:, 0] for contour in contours)
    return "".join("M{} {}l{}z".format(*ring[0], _deltas(ring)) for ring in rings if len(ring) > 2)


def _deltas(ring: np.ndarray) -> str:
    return " ".join(map(str, np.diff(ring, axis=0).ravel().tolist())).replace(" -", "-")


def outlines_of(labels: np.ndarray) -> dict[int, dict[str, Any]]:
    return {
        person: {"box": box, "path": outline_of(labels[box.slices] == person, box[:2])}
        for person, box in regions(labels).items()
    }


def details(shot: ShotResult) -> dict[str, Any]:
    """Gather each person's confidence and rank through the shot, with -1 out of view, and the doubts."""
    people, start = [], shot.frames.start
    for person, name in shot.names.items():
        track, series = shot.track(person), np.full((2, len(shot.frames)), -1)
        series[:, track["frame"] - start] = np.floor(100 * track["confidence"]), track["rank"]
        facts = {"id": person, "name": name, "colour": css_colour(person)}
        people.append(facts | {"confidence": series[0].tolist(), "rank": series[1].tolist()})
    doubts = [
        one.model_dump()
        | {"first": one.first - start, "last": one.last - start, "at": one.shown_on - start, "box": _place(shot, one)}
        for one in shot.doubts
    ]
    return {"batch": len(shot.batches[0]), "people": people, "doubts": doubts}


def _place(shot: ShotResult, doubt: Doubt) -> Any:
    """Find the box that a doubt is about: its own, or its person's on the nearest frame that has them."""
    if doubt.box or doubt.person == NOBODY or not len((track := shot.track(doubt.person))["frame"]):
        return doubt.box
    return track["box"][np.abs(track["frame"] - doubt.shown_on).argmin()].tolist()


def poster(shot: ShotResult) -> bytes:
    """Draw the most doubtful frame small, as a JPEG."""
    worst = max(shot.doubts, key=lambda doubt: doubt.cost, default=None)
    frame = worst.shown_on if worst else shot.frames[len(shot.frames) // 2]
    size, index = preview_size(shot.film, widest=_POSTER), shot.index(frame)
    (plates,) = read_or_report(shot.film, range(index, index + 1), eyes=["left"])
    labels = cv2.resize(shot.labels(frame), size, interpolation=cv2.INTER_NEAREST_EXACT)
    tint = np.array([(0, 0, 0), *map(colour_of, range(1, int(labels.max()) + 1))], np.uint8)[labels]
    plate = tint if isinstance(plates, DamagedFrameError) else cv2.resize(plates[0], size, interpolation=cv2.INTER_AREA)
    picture = np.where(labels[..., None], cv2.addWeighted(plate, 0.5, tint, 0.5, 0), plate)
    return cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()


def batch_outlines(shot: ShotResult, batch: range) -> list[dict[str, Any]]:
    """List each frame's timecode, and everyone's outlines in each eye, at the proxy's size."""
    film, size = shot.film, picture_size(shot.film)

    def small(labels: np.ndarray) -> dict[int, dict[str, Any]]:
        return outlines_of(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))

    return [
        {"timecode": film.timecode(index), "eyes": [small(shot.labels(film.number(index), eye)) for eye in film.eyes]}
        for index in batch
    ]


def write_proxy(film: Film, batch: range, path: Path) -> None:
    """Write a movie of the eyes side by side, with a damaged frame grey. Raises DamagedFrameError if all are."""
    (width, height), errors = picture_size(film), []
    # Short groups with no reordering, so that a step back costs little more than a step on.
    with h264_movie(path, (width * len(film.eyes), height), Fraction(PROXY_RATE), crf=22, g=8, bf=0) as add:
        for plates in read_or_report(film, batch):
            if isinstance(plates, DamagedFrameError):
                errors.append(plates)
                add(np.full((height, width * len(film.eyes), 3), 48, np.uint8))
            else:
                add(np.hstack([cv2.resize(plate, (width, height), interpolation=cv2.INTER_AREA) for plate in plates]))
        if len(errors) == len(batch):
            raise errors[0]
