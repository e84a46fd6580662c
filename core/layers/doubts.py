"""Finding the frames that someone should look at: those with a doubtful matte, and those that may lack one."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.doubts import DOUBTFUL, NOBODY, Doubt, Reason
from stereoroto.core.base.frames import runs
from stereoroto.core.base.geometry import Box

Table = Mapping[str, np.ndarray]

_UNEQUAL = 0.25
"""By how much of a person's usual area their two eyes may differ."""
_EDGE = 0.04
"""How near the picture's edge a person may come and go, as a share of its width."""
_LEAP = 0.25
"""By how much of itself a matte's area may change from one frame to the next."""
_HOLES, _UNSEEN = 0.02, 0.1
"""The share of a matte that may be holes, and the share of the right eye's for which there may be no evidence."""
_EMPTY = 0.1
"""The share of its detection's box under which a matte is taken for only a part of the person."""
_THEIRS = 0.3
"""The IoU from which a box is someone's."""
_AROUND = 4
"""For how many frames each way a detection, or an entrance, speaks."""


def find_doubts(table: Table, frames: range, picture: Box) -> list[Doubt]:
    """Find the doubts that a shot's table of people raises by itself."""
    doubts: list[Doubt] = []
    for person in np.unique(table["person"]).tolist():
        own = {name: column[table["person"] == person] for name, column in table.items()}
        areas, (left, _, right, _) = own["area"] / np.median(own["area"][:, 0]), own["box"].T
        # At the sides, one eye truly sees more of a person than the other, and people come and go.
        inside = np.minimum(left - picture.left, picture.right - right) > _EDGE * picture.width
        measures: dict[Reason, tuple[np.ndarray, float]] = {
            "low confidence": (1 - own["confidence"], 1 - DOUBTFUL + 1e-6),
            "eyes disagree": (np.where(inside, np.ptp(areas, axis=1), 0), _UNEQUAL),
            "right eye unsure": (own["unseen"], _UNSEEN),
            "area leaps": (np.where(inside, _leaps(own["frame"], areas[:, 0]), 0), _LEAP),
            "holes": (own["holes"], _HOLES),
        }
        for reason, (measure, limit) in measures.items():
            doubts += stretches(reason, person, own["frame"][measure > limit], measure[measure > limit])
        doubts += _losses(person, own, inside & (areas[:, 0] > 0.4), table, frames)
    return doubts


def missed_people(table: Table, frames: range, unexplained: Sequence[Detection]) -> list[Doubt]:
    """Doubt the frames around each detection that the tracker made no matte of, unless a fix has since."""
    missed = [found for found in unexplained if _owner(table, found.frame, found.box) is None]

    def placed(doubt: Doubt) -> Doubt:
        best = max((one for one in missed if doubt.first <= one.frame <= doubt.last), key=lambda one: one.score)
        return doubt.model_copy(update={"at": best.frame, "box": tuple(best.box)})

    return list(map(placed, _around("missed person", frames, [(NOBODY, one.frame, one.score) for one in missed])))


def unfilled_boxes(table: Table, frames: range, sure: Sequence[Detection]) -> list[Doubt]:
    """Doubt whoever fills little of the box that the detector drew around them."""
    events = []
    for found in sure:
        row = _owner(table, found.frame, found.box)
        if row is not None and (share := table["area"][row, 0] / found.box.area) < _EMPTY:
            events.append((int(table["person"][row]), found.frame, 1 - share / _EMPTY / 2))
    return _around("box not filled", frames, events)


def close_calls(table: Table, frames: range, entrances: Sequence[tuple[int, Box]]) -> list[Doubt]:
    """Doubt the identity of whoever is in each box, on its frame."""
    rows = ((frame, _owner(table, frame, box)) for frame, box in entrances)
    return _around(
        "identity unsure", frames, [(int(table["person"][row]), at, 0.5) for at, row in rows if row is not None]
    )


def stopped_fixes(frames: range, stops: Sequence[tuple[int, int]]) -> list[Doubt]:
    """Doubt each person around the frame at which a fix of theirs could be followed no further."""
    return _around("stopped fix", frames, [(person, frame, 0.5) for person, frame in stops if person])


def stretches(reason: Reason, person: int, frames: np.ndarray, weights: np.ndarray) -> Iterator[Doubt]:
    """Make one doubt of each run of consecutive frames."""
    for run in runs(frames):
        weight = round(min(float(weights[run].max()), 1), 3)
        yield Doubt(reason=reason, person=person, first=frames[run][0], last=frames[run][-1], weight=weight)


def _around(reason: Reason, frames: range, events: Sequence[tuple[int, int, float]]) -> list[Doubt]:
    """Make doubts of the frames around some events, each a person, a frame and a weight."""
    doubts: list[Doubt] = []
    for person in sorted({person for person, _, _ in events}):
        weights = np.zeros(len(frames))
        for _, frame, weight in (event for event in events if event[0] == person):
            near = weights[max(frame - frames.start - _AROUND, 0) : frame - frames.start + _AROUND + 1]
            np.maximum(near, weight, out=near)
        doubts += stretches(reason, person, np.flatnonzero(weights) + frames.start, weights[weights > 0])
    return doubts


def _owner(table: Table, frame: int, box: Box) -> int | None:
    """Find the row of whoever's box on a frame is most like this one, if any is."""
    overlaps = {row: box.iou(Box(*table["box"][row])) for row in np.flatnonzero(table["frame"] == frame).tolist()}
    return max((row for row in overlaps if overlaps[row] > _THEIRS), key=overlaps.__getitem__, default=None)


def _leaps(frames: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Measure how much each frame's area differs from the last or the next, as a share of the larger."""
    steps = np.where(np.diff(frames) == 1, np.abs(np.diff(areas)) / np.maximum(areas[1:], areas[:-1]), 0)
    return np.maximum(np.append(steps, 0), np.append(0, steps))


def _losses(person: int, own: Table, in_view: np.ndarray, table: Table, frames: range) -> Iterator[Doubt]:
    """Doubt the frames next to one on which a person is in plain view, if they are neither there nor hidden."""
    missing = set()
    for run in runs(own["frame"]):
        for row, step in ((run.start, -1), (run.stop - 1, 1)):
            frame, box = int(own["frame"][row]), Box(*own["box"][row])
            nearer = table["box"][(table["frame"] == frame) & (table["rank"] < own["rank"][row])]
            hidden = any((box & Box(*other)).area > 0.6 * box.area for other in nearer)
            if in_view[row] and not hidden and frame + step in frames:
                missing.add(frame + step)
    yield from stretches("track lost", person, np.array(sorted(missing)), np.ones(len(missing)))
