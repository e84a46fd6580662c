"""A stored fix as it lies on the frames that a shot is computed on."""

import cv2
import numpy as np

from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.fixes.kinds import Fix, MaskAnchor, Region
from stereoroto.core.fixes.moving import moved
from stereoroto.core.media.matching import is_unchanged_within
from stereoroto.core.media.plates import to_working
from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.store.fixes import places, read_entry, read_picture, scan_of
from stereoroto.core.store.scans import read_frames, read_plate


def placed_fix(context: StageContext, key: str) -> Fix | None:
    """Read a fix, with its frames as the stages count them.

    On pictures that are not the same bits, each of its masks counts only if the picture under it is as it was. With
    too little left, the fix is None.
    """
    store, shot, entry = context.store, context.job.shot, read_entry(context.store, key)
    scan, plate = scan_of(store, entry), store.plate(shot)
    then = plate if scan == shot.scan else read_plate(store.keys, scan)

    def place(frame: int) -> int | None:
        return next((index - shot.start + shot.basis.start for index, _ in places(shot, scan, frame)), None)

    def fits(frame: int, mask: np.ndarray, *, if_unknown: bool) -> bool:
        index, is_exact = next(places(shot, scan, frame))
        if is_exact:
            return True
        try:
            looks = [
                read_frames(store.keys, one, range(at, at + 1))["look"][0]
                for one, at in ((then, frame), (plate, index))
            ]
        except DamagedStoreError:
            return if_unknown
        return is_unchanged_within(mask, *looks)

    def carried(anchor: MaskAnchor) -> MaskAnchor | None:
        if then is plate:
            return anchor
        active = then.film.active
        mask = Patch(active.box, anchor.mask((active.width, active.height)).values).over(Box(0, 0, *then.film.size), 0)
        # An anchor must also lie on someone, which is a check of its own.
        if not fits(anchor.frame, mask, if_unknown=True):
            return None
        if (active, then.film.size) == (context.film.active, context.film.size):
            return anchor
        inside = to_working(context.film, cv2.resize(mask, context.film.size)) > 0.5
        return MaskAnchor.of(anchor.frame, Patch(Box.of(inside), inside), context.film.working_size)

    fix = moved(entry.fix, place, carried)
    if isinstance(fix, Region):
        is_fitting = fix.eye in context.film.eyes and fits(entry.fix.frame, read_picture(store, key), if_unknown=False)
        return fix if is_fitting else None
    return fix


def placed_picture(context: StageContext, key: str) -> np.ndarray:
    """Read a region's coverage in 255ths, at the size that the source now has."""
    picture = read_picture(context.store, key)
    return picture if picture.shape[::-1] == context.film.size else cv2.resize(picture, context.film.size)
