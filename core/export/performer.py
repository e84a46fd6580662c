"""Taking a performer's picture, joints and mask from a result, to make an exemplar of."""

import cv2
import numpy as np

from stereoroto.core.backends.exemplar.files import PerformerPicture
from stereoroto.core.base.errors import InputError
from stereoroto.core.media.plates import read_plates
from stereoroto.core.store.reading import FilmResult


def from_store(store: str, person: str, frame: int) -> PerformerPicture:
    """Read a person's picture, joints and mask on one frame of the left eye, with square pixels."""
    result = FilmResult(store)
    shots = result.store.select(str(frame))
    if not (found_in := [one for one in map(result.result_of, shots) if frame in one.frames]):
        raise InputError(f"{result.store.root.name} has no frame {frame} in any shot.")
    named = [one for one in found_in if person.strip().casefold() in map(str.casefold, one.names.values())]
    if len(found_in) > 1 and len(named) != 1:
        raise InputError(f"Several plates have frame {frame}; give the performer a name in just one of them.")
    shot = (named or found_in)[0]
    film, index = shot.film, shot.index(frame)
    identity = shot.id_of(person)
    if not (found := [one for one in shot.people(frame) if one.id == identity]):
        raise InputError(f"{shot.names[identity]} is not in view on frame {frame}.")
    ((plate,),) = read_plates(film, range(index, index + 1), eyes=["left"])
    places, weights = found[0].keypoints[:, :2] * [float(film.pixel_aspect), 1], found[0].keypoints[:, 2]
    size = round(plate.shape[1] * film.pixel_aspect), len(plate)
    mask = cv2.resize((shot.labels(frame) == identity).view(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
    return PerformerPicture(
        cv2.resize(plate, size), np.column_stack([places, (weights > 0) * (1 + (weights >= 0.5))]), mask
    )
