"""The picture of a finished shot in Prefect's UI."""

import cv2
import numpy as np

from stereoroto.core.base.people import colour_of
from stereoroto.core.media.plates import read_plates
from stereoroto.core.store.reading import ShotResult

_SIDE = 320


def thumbnail(shot: ShotResult) -> bytes:
    """Make a JPEG of the middle frame's left eye, with the people tinted."""
    film, middle = shot.film, len(shot.frames) // 2
    shape = np.array([film.size[0] * float(film.pixel_aspect), film.size[1]])
    size = np.ceil(shape * _SIDE / shape.max()).astype(int).tolist()
    [[plate]] = read_plates(film, shot.shot.frames[middle : middle + 1], eyes=["left"])
    picture = cv2.resize(plate, size, interpolation=cv2.INTER_AREA)
    labels = cv2.resize(shot.labels(shot.frames[middle]), size, interpolation=cv2.INTER_NEAREST_EXACT)
    for person in np.unique(labels[labels > 0]).tolist():
        picture[labels == person] = (picture[labels == person] + np.array(colour_of(person))) / 2
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
