"""A store's results as something to train on: the people who are approved, or of whom there is no doubt."""

from collections.abc import Iterator
from functools import lru_cache, partial

import cv2
import numpy as np

from stereoroto.core.backends.classic.sources import UNKNOWN, LabelledPerson, LabelledPicture, Planes
from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box
from stereoroto.core.base.people import coco_keypoints
from stereoroto.core.media.plates import read_plates, to_working
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.store.records import Result
from stereoroto.core.store.verdicts import Verdicts

_MOST_FRAMES = 4000
"""Of a store, that are listed. Training takes fewer still."""


def list_lessons(store: Store, held_out: float) -> tuple[list[LabelledPicture], list[LabelledPicture]]:
    """List a store's pictures to learn from, and those that are held out: about that share of the shots.

    With too few shots for that, it is the end of each. A shot that has been sent back is in neither.
    """
    records = ((shot, store.record(shot)) for shot in store.root.shots)
    usable = [
        (shot, one.current) for shot, one in records if one.current and (one.locked or not Verdicts(store, shot).note)
    ]
    if not usable:
        raise InputError(f"{store.location} has no result to learn from that has not been sent back.")
    step, learnt, tested = -(-sum(len(shot.frames) for shot, _ in usable) // _MOST_FRAMES), [], []
    for place, (shot, result) in enumerate(usable):
        own = list(_pictures(ShotResult(store, shot, result), step))
        if len(usable) * held_out >= 1:
            kept = 0 if int((place + 1) * held_out + 1e-9) > int(place * held_out + 1e-9) else len(own)
        else:
            kept = round(len(own) * (1 - held_out))
        learnt += own[:kept]
        tested += own[kept:]
    return learnt, tested


def _pictures(shot: ShotResult, step: int) -> Iterator[LabelledPicture]:
    """Whoever is in doubt has only a box, and so is learnt neither as a person nor as background."""
    store, (zoom, corner) = shot.store, shot.film.to_source
    dismissed, is_approved = Verdicts(store, shot.whole).dismissed(shot), store.record(shot.whole).locked
    doubts = [] if is_approved else [one for one in shot.doubts if one not in dismissed]

    def small(box: tuple[int, ...]) -> Box:
        return Box(*np.rint((np.reshape(box, (2, 2)) - corner) / zoom).astype(int).ravel().tolist())

    for frame in shot.frames[::step] if shot.is_in_place else ():
        here = [one for one in doubts if one.first <= frame <= one.last]
        if any(one.reason == "track lost" or (one.reason == "missed person" and not one.box) for one in here):
            continue  # Someone is there, and it is not known where.
        people = [LabelledPerson(0, UNKNOWN, small(one.box)) for one in here if one.box]
        for person in (one for one in shot.people(frame) if shot.classes[one.id] == PERSON):
            keypoints = (np.array(coco_keypoints(person, shot.film.size)) - (*corner, 0)) / (*zoom, 1)
            is_doubted = any(one.person == person.id for one in here)
            people.append(LabelledPerson(person.id, UNKNOWN if is_doubted else keypoints, small(person.box)))
        load = partial(_planes, store.location, shot.whole, shot.result, frame)
        yield LabelledPicture(f"{store.location} {shot.name}", frame, tuple(people), len(shot.film.eyes) == 2, load)


def _planes(location: str, stored: StoredShot, result: Result, frame: int) -> Planes:
    shot = _opened(location, stored, result.model_dump_json())
    ((plate,),) = read_plates(shot.film, range(shot.index(frame), shot.index(frame) + 1), eyes=["left"])
    grey, stereo = cv2.cvtColor(to_working(shot.film, plate), cv2.COLOR_RGB2GRAY), shot.stereo(frame)
    labels = shot.labels(frame)[shot.film.active.slices]
    # A result that is stale may have been analysed at another size.
    disparity = stereo[1] if stereo and stereo[1].steps.shape == grey.shape else None
    return Planes(grey, disparity, cv2.resize(labels, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))


@lru_cache(maxsize=1)
def _opened(location: str, shot: StoredShot, result: str) -> ShotResult:
    return ShotResult(Store.open(location), shot, Result.model_validate_json(result))
