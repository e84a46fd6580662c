"""Moving a person's mask from the left eye to the right, and telling how far it can be believed there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.disparity import Disparity, Match
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Track, seen
from stereoroto.core.layers.shape import carried_evidence, trust
from stereoroto.core.stereo.flow import carry, dense_flow, sources

_MARGIN = 24
_IN_FRONT = 2.0
"""How many pixels of disparity nearer than a person something must be, to be taken as hiding them."""
_TOLERANCE = 25
"""The difference in colour between the eyes at which a match is half believed."""
_RIM = np.ones((7, 7), np.uint8)
_UNSEEN = 0.03
"""The share of a person that the left eye may fail to vouch for before the right eye looks for itself."""
_SAME = 0.4
"""The share of a box or a mask that lies on a person whose it is."""
_FITS = 0.8
"""The IoU from which the right eye's own box around someone is used in place of the left's, moved."""


@dataclass(frozen=True)
class Transfer:
    """A left eye's mask in the right eye."""

    original: Patch
    shape: Patch
    sources: np.ndarray
    """For each pixel of the shape's box, its (x, y) in the left eye."""
    trust: np.ndarray
    """Whether the left eye sees the same there, from 0 to 1."""

    def unseen(self, others: Sequence[Transfer] = ()) -> float:
        """Measure the share of the person that the left eye does not vouch for, and that others do not hide."""
        unseen = (self.shape.values > 0) & (self.trust < 0.5)
        for other in others:
            if other is not self and (other.shape.box & self.shape.box).area:
                unseen &= other.shape.over(self.shape.box) <= 0
        # Along an outline the colours always differ, as the background behind it does.
        return np.count_nonzero(cv2.morphologyEx(unseen.view(np.uint8), cv2.MORPH_OPEN, _RIM)) / max(self.shape.area, 1)


def transfer(mask: Patch, labels: np.ndarray | None, left: Footage, right: Footage, frame: int) -> Transfer | None:
    """Move a mask by the person's own disparity. `labels` are the left eye's, and tell scenery from other people."""
    box = mask.extent.grown(_MARGIN) & left.box
    inside = mask.over(box, 0) > 0
    original = Patch(box, 8 * (2 * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.2) - 1))

    def carried(shape: Patch, source: Patch) -> Transfer:
        return Transfer(original, carry(shape, source), source.values, _trust(source, left, right, frame))

    if frame not in left.stereo:  # The shot is flat, or its eyes could not be matched as a whole.
        return carried(original, sources(right.greys[frame], left.greys[frame], box, np.zeros(2)))
    rig, disparity = left.stereo[frame]
    own = _own_disparity(inside, disparity.within(box))
    shifts, drop = np.quantile(own[inside], [0.02, 0.5, 0.98]), rig.drop(box.centre, left.box).item()
    # Someone whom the left frame cuts off may go on to the edge of the right.
    reach = Box(*np.where(np.equal(box, left.box), left.box.grown(abs(drop) + np.abs(shifts).max()), box).tolist())
    if not (target := Box.hull(reach.moved(-shift, drop) for shift in shifts) & left.box).area:
        return None
    level = target.grid()
    level[..., 1] -= rig.drop(level, left.box)
    source = Patch(target, _trace_back(level, Patch(box, own), shifts[1]))
    ahead = Patch(box, np.where(inside, 0, disparity.within(box).pixels - own))
    continued = _continued(original, ahead.values)
    moved = carried(continued, source)
    if moved.unseen() > _UNSEEN:
        moved = carried(continued, _along_flow(source, left, right, frame))
    if labels is None:
        return moved
    return replace(moved, shape=_behind_scenery(moved, ahead, labels[box.slices] == 0))


def right_eye_seeds(
    tracks: Sequence[Track], detections: Sequence[Detection], left: Footage, right: Footage, frames: Sequence[int]
) -> list[Detection]:
    """List whom the right eye must follow itself: those it detects alone, and those the left cannot vouch for."""
    moved = {frame: _transfers(tracks, left, right, frame) for frame in frames}
    wanting = {k for own in moved.values() for k, one in own.items() if one.unseen(list(own.values())) > _UNSEEN}
    seeds = []
    for frame, people in moved.items():
        own, extents = (
            [one for one in detections if one.frame == frame],
            {k: one.shape.extent for k, one in people.items()},
        )
        seeds += [found for found in own if not any(_is_nested(found.box, extent) for extent in extents.values())]
        for extent in (extents[k] for k in sorted(wanting & extents.keys()) if extents[k].area):
            seeds.append(Detection(frame, next((one.box for one in own if one.box.iou(extent) > _FITS), extent), 1.0))
    return seeds


def right_only(tracks: Sequence[Track], known: Sequence[Track], left: Footage, right: Footage) -> list[int]:
    """Number the tracks of the right eye that overlap none of the left eye's people on any of their keyframes."""

    @cache
    def shapes(frame: int) -> list[Patch]:
        return [moved.shape for moved in _transfers(known, left, right, frame).values()]

    def is_known(track: Track) -> bool:
        keys = seen(track).items()
        return any(key.mask.shared(shape) > _SAME * key.mask.area for frame, key in keys for shape in shapes(frame))

    return [number for number, track in enumerate(tracks) if not is_known(track)]


def _is_nested(first: Box, second: Box) -> bool:
    return (first & second).area > _SAME * min(first.area, second.area)


def _transfers(tracks: Sequence[Track], left: Footage, right: Footage, frame: int) -> dict[int, Transfer]:
    """Move each track's keyframes to a frame, and from there to the right eye."""
    moved = {}
    for number, track in enumerate(tracks):
        known = track.get(frame)
        shape = known.mask if known else (carried := carried_evidence(track, left, frame)) and carried.shape
        if shape and shape.area and (found := transfer(shape, None, left, right, frame)):
            moved[number] = found
    return moved


def _trust(source: Patch, left: Footage, right: Footage, frame: int) -> np.ndarray:
    x, y = source.values[..., 0], source.values[..., 1]
    in_frame = (x > -1) & (x < left.box.width) & (y > -1) & (y < left.box.height)
    here = right.colours[frame][source.box.slices]
    return trust(here, left.colours[frame], source.values, tolerance=_TOLERANCE) * in_frame


def _along_flow(source: Patch, left: Footage, right: Footage, frame: int) -> Patch:
    """Mend the sources by flow, where that matches better. Eyes that are out of step differ by motion too."""
    warped = cv2.remap(left.greys[frame], source.values, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    flow = dense_flow(right.greys[frame][source.box.slices].copy(), warped, fine=True)
    mended = Patch(source.box, source.values + flow)
    before, after = (cv2.blur(_trust(one, left, right, frame), (9, 9)) for one in (source, mended))
    return Patch(source.box, np.where((after > before + 0.1)[..., None], mended.values, source.values))


def _own_disparity(inside: np.ndarray, disparity: Disparity) -> np.ndarray:
    """Smooth a person's disparity and continue it beyond their outline, where the measured one is another's."""
    pixels = disparity.pixels
    found = inside & (disparity.match == Match.FOUND)
    middle = np.median(pixels[found if found.any() else inside])
    sure = cv2.erode(found.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(np.float32)
    # On a thin limb matching often returns the background. A limb is seldom far behind its body.
    sure *= pixels > middle - 1 - 2 * np.quantile(np.abs(pixels[inside] - middle), 0.7)
    smooth = np.full(inside.shape, middle, np.float32)
    for size in (41, 9):
        smooth = (cv2.blur(pixels * sure, (size, size)) + 0.02 * smooth) / (cv2.blur(sure, (size, size)) + 0.02)
    return smooth


def _trace_back(right_points: np.ndarray, own: Patch, middle: float) -> np.ndarray:
    """Solve x_left = x_right + disparity(x_left) by iteration."""
    source = right_points + np.array([middle, 0], np.float32)
    for _ in range(2):
        source[..., 0] = right_points[..., 0] + carry(own, Patch(own.box, source)).values
    return source


def _continued(mask: Patch, ahead: np.ndarray) -> Patch:
    """Lean a mask to the person where something nearer hides them from the left eye but not from the right.

    `ahead` is how much nearer than the person each pixel is. The right eye sees that many pixels further round it.
    """
    columns = np.arange(mask.box.width, dtype=np.float32)
    next_inside = np.minimum.accumulate(np.where(mask.values > 0, columns, np.inf)[:, ::-1], axis=1)[:, ::-1]
    revealed = (ahead > _IN_FRONT) & (next_inside - columns <= ahead + 2)
    beside = cv2.dilate(revealed.astype(np.uint8), np.ones((1, 7), np.uint8)) > 0
    values = np.where(beside & (next_inside - columns <= 3), np.maximum(mask.values, 1.5), mask.values)
    return Patch(mask.box, np.where(revealed, np.float32(1.5), values))


def _behind_scenery(moved: Transfer, ahead: Patch, scenery: np.ndarray) -> Patch:
    """Take out what nearer scenery covers, as it slides further between the eyes than the person does.

    A pixel that looks the same in both eyes stays: on a plain surface it is the disparity that is wrong.
    """
    in_front = (scenery & (ahead.values > _IN_FRONT)).astype(np.uint8)
    y, x = np.nonzero(cv2.morphologyEx(in_front, cv2.MORPH_OPEN, np.ones((9, 9))))
    covered = np.zeros(scenery.shape, np.float32)
    covered[y, np.rint(x - ahead.values[y, x]).astype(int).clip(0)] = 1
    covered = cv2.morphologyEx(covered, cv2.MORPH_CLOSE, np.ones((1, 3)))
    shape = moved.shape
    is_hidden = (carry(Patch(ahead.box, covered), Patch(shape.box, moved.sources)).values > 0.5) & (moved.trust < 0.9)
    return Patch(shape.box, np.where(is_hidden, np.minimum(shape.values, -1), shape.values))
