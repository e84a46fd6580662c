"""The parts stage: a map of each person's body parts, on each frame of each eye."""

from collections import defaultdict

import numpy as np
import scipy

from stereoroto.core.base.geometry import Box
from stereoroto.core.base.parts import PARTS, PartMap
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Cost, Stage
from stereoroto.core.shapes.body import Body, body_sizes
from stereoroto.core.shapes.parts import Sighting, divide, in_other_eye, nearness_of_parts, whole
from stereoroto.core.store.output import PendingBatch
from stereoroto.core.store.reading import ShotResult

_STEADY = 25
"""The frames over which a body's size is a median."""


def bodies(shot: ShotResult, person: int) -> dict[int, Body]:
    """Read a person's poses, by frame number and in square pixels. A thing has none."""
    track = shot.track(person)
    poses = track["keypoints"][is_posed := track["keypoints"].any(axis=(1, 2))]
    joints = poses[..., 0] * float(shot.film.pixel_aspect) + 1j * poses[..., 1]
    sizes = scipy.ndimage.median_filter(body_sizes(joints), _STEADY, mode="nearest").tolist()
    return dict(
        zip(track["frame"][is_posed].tolist(), map(Body, joints, poses[..., 2], sizes, strict=True), strict=True)
    )


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    shot, film = context.result, context.film
    posed, zoom = {person: bodies(shot, person) for person in shot.ids}, 1 / film.to_source[0][1]
    sightings, depths = defaultdict[int, dict[int, Sighting]](dict), {}
    right_boxes: dict[tuple[int, int], Box] = {}
    for index, (picture,) in zip(batch, context.plates(batch, ["left"]), strict=True):
        frame = shot.number(index)
        for person, alpha in shot.matte(frame).alphas().items():
            body = posed.get(person, {}).get(frame)
            sightings[person][index] = Sighting.of(picture, alpha, body, float(film.pixel_aspect), zoom)
        if len(film.eyes) == 2:
            right_boxes |= {(index, person): one.box for person, one in shot.matte(frame, "right").alphas().items()}

    left = {
        (index, person): found
        for person, own in sightings.items()
        for index, found in zip(own, divide(list(own.values())), strict=True)
    }
    maps = {(index, 0, person): found for (index, person), found in left.items()}
    for index in batch if right_boxes else ():
        depth = _Depth(shot, shot.number(index))
        for person in (person for at, person in right_boxes if at == index):
            if (found := left.get((index, person))) is None:
                maps[index, 1, person] = whole(right_boxes[index, person])
                continue
            inside, box = sightings[person][index].inside, right_boxes[index, person]
            depths[index, 0, person], shifts = depth.shifts(found, inside, box)
            maps[index, 1, person] = in_other_eye(found, inside, shifts, box)
    pending.notes["seen"] = sorted(
        {(person, part) for (*_, person), one in maps.items() for part in np.unique(one.parts).tolist()}
    )
    nearness = [depths.get(place, np.full(len(PARTS), np.nan)) for place in maps]
    pending.tabulate(tables.pack_part_maps(maps) | {"nearness": np.array(nearness, np.float32).reshape(-1, len(PARTS))})


class _Depth:
    """One frame's disparity."""

    def __init__(self, shot: ShotResult, frame: int) -> None:
        self._stereo, self._film = shot.stereo(frame), shot.film
        self._disparity = shot.enlarged(self._stereo[1]) if self._stereo else np.empty(0)

    def shifts(self, found: PartMap, inside: np.ndarray, right: Box) -> tuple[np.ndarray, np.ndarray]:
        """Give each part's disparity, and its (x, y) to the right eye. With no depth, all go as the box does."""
        nearness, shifts = np.full(len(PARTS), np.nan), np.tile(right.centre - found.box.centre, (len(PARTS), 1))
        if self._stereo and np.isfinite(nearness := nearness_of_parts(found, inside, self._disparity)).all():
            (rig, disparity), (zoom, corner) = self._stereo, self._film.to_source
            drop = rig.drop((right.centre - corner) / zoom, Box.of(disparity.steps)) * zoom[1]
            shifts = np.column_stack([-nearness, np.full(len(PARTS), drop)])
        return nearness, shifts


STAGE = Stage(
    name="parts",
    version=1,
    compute=_compute,
    inputs=("matte", "people"),
    on_request=True,
    cost=Cost(seconds=lambda film: 0.04 * len(film.eyes)),
)
