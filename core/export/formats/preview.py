"""A movie to look at: the eyes side by side, with tinted people, their names, skeletons and depth order."""

from collections.abc import Sequence

import cv2
import numpy as np

from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.base.people import Person, colour_of
from stereoroto.core.base.skeleton import BONES
from stereoroto.core.export.format import Format
from stereoroto.core.export.spec import Excerpt
from stereoroto.core.media.film import Eye
from stereoroto.core.media.writing import h264_movie, preview_size

_FONT = cv2.FONT_HERSHEY_SIMPLEX


def write_preview(excerpts: Sequence[Excerpt]) -> None:
    """Write the shots in a row, at the size and the rate of the first. Any of another shape are given bars."""
    film, eyes = excerpts[0].film, excerpts[0].spec.eyes
    width, height = preview_size(film)
    with h264_movie(excerpts[0].path(), (width * len(eyes), height), film.rate, crf=20) as add:
        for excerpt in excerpts:
            for frame, plates in excerpt.plates():
                drawn = [_draw(excerpt, frame, eye, plate) for eye, plate in zip(excerpt.eyes, plates, strict=True)]
                add(_fitted(np.hstack(drawn), Box(0, 0, width * len(eyes), height)))


def _fitted(picture: np.ndarray, frame: Box) -> np.ndarray:
    zoom = min(frame.width / picture.shape[1], frame.height / len(picture))
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return Patch(Box.of(picture).moved(*(frame.centre - Box.of(picture).centre)), picture).over(frame, 0)


def _draw(excerpt: Excerpt, frame: int, eye: Eye, plate: np.ndarray) -> np.ndarray:
    size = preview_size(excerpt.film)
    picture = cv2.resize(plate, size, interpolation=cv2.INTER_AREA)
    labels = cv2.resize(excerpt.labels(frame, eye), size, interpolation=cv2.INTER_NEAREST_EXACT)
    boxes, people = regions(labels), {person.id: person for person in excerpt.people(frame)}
    for person, box in boxes.items():
        inside, region = (labels[box.slices] == person).astype(np.uint8), picture[box.slices]
        region[inside > 0] = 0.6 * region[inside > 0] + 0.4 * np.array(colour_of(person))
        outlines, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=box[:2])
        cv2.drawContours(picture, outlines, -1, colour_of(person))
    if eye == "left":
        for one in people.values():
            _skeleton(picture, one, np.divide(size, excerpt.film.size))
    for person, box in boxes.items():
        rank = _rank_label(people[person]) if person in people else ""
        _tag(picture, excerpt.names[person] + rank, (box.left, box.top - 20), colour_of(person))
    title = f"{excerpt.shot.name}  {frame}"
    if len(excerpt.film.eyes) == 2:
        title += f"  {eye}"
    _tag(picture, title, (0, size[1]), (235, 235, 235))
    return picture


def _rank_label(person: Person) -> str:
    return f"  rank {person.rank}" if person.rank_sure else f"  rank {person.rank}?"


def _skeleton(picture: np.ndarray, person: Person, zoom: np.ndarray) -> None:
    points = np.rint(person.keypoints[:, :2] * zoom).astype(int).tolist()
    for start, end in BONES:
        if person.keypoints[[start, end], 2].min() > 0.3:
            cv2.line(picture, points[start], points[end], (255, 255, 255), 2, cv2.LINE_AA)


def _tag(picture: np.ndarray, text: str, corner: tuple[int, int], colour: tuple[int, ...]) -> None:
    width = cv2.getTextSize(text, _FONT, 0.45, 1)[0][0] + 8
    x, y = max(min(corner[0], picture.shape[1] - width), 0), max(min(corner[1], picture.shape[0] - 18), 0)
    cv2.rectangle(picture, (x, y), (x + width, y + 18), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 4, y + 13), _FONT, 0.45, (0, 0, 0), 1, cv2.LINE_AA)


FORMAT = Format(template="preview.mp4", write=write_preview, continuous=True, reads_plate=True)
