"""Tracking things beside people. Each class is followed as people are, and by itself."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from stereoroto.core.backends.protocols import Methods
from stereoroto.core.base.detection import PERSON, Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.tracks import Track, seen
from stereoroto.core.fixes import masks


def track_classes(
    methods: Methods, footage: Footage, detections: Sequence[Detection], classes: Sequence[str]
) -> list[tuple[str, Track]]:
    """Track everything of some classes through one batch, and give each track with its class."""
    found = []
    for label in classes:
        if label == PERSON:
            own = [
                one
                for one in detections
                if one.kind == "person" or (methods.tracker.needs.props and one.kind != "thing")
            ]
        elif not (
            own := [replace(one, kind="person") for one in detections if one.kind == "thing" and one.label == label]
        ):
            continue
        tracks = methods.tracker.track(footage, own, partial(methods.detector.recognise, label=label))
        found += [(label, track) for track in tracks]
    return [(label, track) for label, track in _apart(found, footage) if seen(track)]


def _apart(found: Sequence[tuple[str, Track]], footage: Footage) -> list[tuple[str, Track]]:
    """Give what two classes both claim to the smaller: the bag on someone's back, or the driver in a car."""
    sizes = [np.median([key.mask.area for key in seen(track).values()] or 0) for _, track in found]
    tracks = [track for _, track in found]
    for large, small in permutations(range(len(found)), 2):
        if found[large][0] != found[small][0] and (sizes[large], large) > (sizes[small], small):
            tracks[large] = masks.without(tracks[large], found[small][1], lambda: footage.greys, rim=1)
    return [(label, track) for (label, _), track in zip(found, tracks, strict=True)]
