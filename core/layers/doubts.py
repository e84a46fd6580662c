"""The frames that someone should look at, and why."""

from collections.abc import Iterator, Mapping

import numpy as np

from stereoroto.core.base.doubts import DOUBTFUL, Doubt, Reason
from stereoroto.core.base.frames import runs
from stereoroto.core.base.geometry import Box

_UNEQUAL = 0.25
"""By how much of a person's usual area their two eyes may differ."""
_EDGE = 0.04
"""How near the picture's edge a person may come and go, as a share of its width."""


def find_doubts(table: Mapping[str, np.ndarray], frames: range, picture: Box) -> list[Doubt]:
    """From a shot's table of people, in order of time."""
    doubts: list[Doubt] = []
    for person in np.unique(table["person"]).tolist():
        own = {name: column[table["person"] == person] for name, column in table.items()}
        areas, (left, _, right, _) = own["area"] / np.median(own["area"][:, 0]), own["box"].T
        # At the sides, one eye truly sees more of a person than the other.
        inside = np.minimum(left - picture.left, picture.right - right) > _EDGE * picture.width
        unequal = np.ptp(areas, axis=1) * inside
        doubts += _stretches("eyes disagree", person, own["frame"], unequal * (unequal > _UNEQUAL))
        doubts += _stretches("low confidence", person, own["frame"], (own["confidence"] < DOUBTFUL) - own["confidence"])
        doubts += _losses(person, own, inside & (areas[:, 0] > 0.4), table, frames)
    return sorted(doubts, key=lambda doubt: (doubt.first, doubt.person))


def _stretches(reason: Reason, person: int, frames: np.ndarray, weights: np.ndarray) -> Iterator[Doubt]:
    frames, weights = frames[weights > 0], weights[weights > 0]
    for run in runs(frames):
        weight = round(min(float(weights[run].max()), 1), 3)
        yield Doubt(reason=reason, person=person, first=frames[run][0], last=frames[run][-1], weight=weight)


def _losses(
    person: int, own: Mapping[str, np.ndarray], in_view: np.ndarray, table: Mapping[str, np.ndarray], frames: range
) -> Iterator[Doubt]:
    """The frames next to one on which a person is in plain view, and on which they are neither there nor hidden."""
    missing = set()
    for run in runs(own["frame"]):
        for row, step in ((run.start, -1), (run.stop - 1, 1)):
            frame, box = int(own["frame"][row]), Box(*own["box"][row])
            nearer = table["box"][(table["frame"] == frame) & (table["rank"] < own["rank"][row])]
            hidden = any((box & Box(*other)).area > 0.6 * box.area for other in nearer)
            if in_view[row] and not hidden and frame + step in frames:
                missing.add(frame + step)
    yield from _stretches("track lost", person, np.array(sorted(missing)), np.ones(len(missing)))
