"""From detections to each person's path through a batch: linked, with gaps filled, and smoothed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import scipy

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.torso import Torso
from stereoroto.core.pose.steadying import robust_path
from stereoroto.core.tracking.appearance import appearance, likeness

_LONGEST_GAP = 24
"""The most frames for which a path goes on without a detection."""
_RECENT = 5
"""The detections that say where a person is going and what they look like."""
_GATE = 2.0
_ALIKE = 0.12
"""Of the overlap times the likeness of two chains that are one person."""


@dataclass(frozen=True)
class Placement:
    """Where one person is in one frame, how large and how near."""

    box: Box
    torso: Torso
    nearness: float
    is_detected: bool
    """False in a gap, where they are probably hidden."""


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A detection, with what it is linked by."""

    detection: Detection
    torso: Torso
    nearness: float
    colours: np.ndarray
    is_sure: bool = False
    """Whether it counts as evidence that its path is a person."""

    @classmethod
    def of(cls, detection: Detection, footage: Footage) -> _Candidate:
        x, y, size = torso = detection.torso or Torso.within(detection.box)
        trunk = Box(*np.rint([x - 0.2 * size, y - 0.4 * size, x + 0.2 * size, y + 1.2 * size]).astype(int).tolist())
        trunk = trunk & footage.box if (trunk & footage.box).area else detection.box
        mask, frame = Patch(trunk, np.ones((trunk.height, trunk.width))), detection.frame
        return cls(detection, torso, footage.nearness_of(frame, mask), appearance(footage.pictures[frame], mask))

    def differs_in_depth(self, other: _Candidate) -> bool:
        """Tell whether both depths are known, and are not those of one person."""
        return abs(self.nearness - other.nearness) > 1.5


def find_paths(detections: Sequence[Detection], footage: Footage, threshold: float) -> list[dict[int, Placement]]:
    """Link detections into a path for each person, by frame.

    A path needs detections that reach the threshold. Fainter ones only carry it on.
    """
    chains: list[list[_Candidate]] = []
    usable = sorted((one for one in detections if 1 - one.score <= 3 * (1 - threshold)), key=lambda one: one.frame)
    for frame, found in groupby(usable, lambda one: one.frame):
        free = [_Candidate.of(one, footage) for one in found]
        free = [replace(one, is_sure=one.detection.score >= threshold and not _is_duplicate(one, free)) for one in free]
        live = [chain for chain in chains if frame - chain[-1].detection.frame <= _LONGEST_GAP]
        # Those who are surely people choose first.
        for rank in [[chain for chain in live if any(one.is_sure for one in chain) == sure] for sure in (True, False)]:
            costs = np.array([[_mismatch(chain, one) for one in free] for chain in rank]).reshape(len(rank), len(free))
            pairs = [
                pair
                for pair in zip(*scipy.optimize.linear_sum_assignment(costs.clip(max=_GATE)), strict=True)
                if costs[pair] < _GATE
            ]
            for row, column in pairs:
                rank[row].append(free[column])
            free = [one for column, one in enumerate(free) if column not in {taken for _, taken in pairs}]
        chains += [[one] for one in free]

    needed = min(3, (len({one.frame for one in detections}) + 1) // 2)
    # Someone who tumbles is found in pieces, none of which is enough alone. So they are joined before they are judged.
    faint = [chain for chain in chains if not any(one.is_sure for one in chain)]
    joined = _mended([chain for chain in chains if chain not in faint], [])
    people = [chain for chain in joined if sum(one.is_sure for one in chain) >= max(needed, 0.3 * len(chain))]
    return [_path(chain, footage) for chain in _mended(people, faint + [one for one in joined if one not in people])]


def _mended(people: list[list[_Candidate]], others: list[list[_Candidate]]) -> list[list[_Candidate]]:
    """Join chains that are one person, seen now at one size and now at another. `others` can only be added."""
    mended: list[list[_Candidate]] = []
    waiting = sorted(people, key=len, reverse=True)
    while waiting:
        chain = waiting.pop(0)
        while same := next((one for one in (*waiting, *others) if _is_same(chain, one)), None):
            waiting, others = ([one for one in own if one is not same] for own in (waiting, others))
            by_frame = {one.detection.frame: one for one in sorted(chain + same, key=lambda one: one.detection.score)}
            chain = [by_frame[frame] for frame in sorted(by_frame)]
        mended.append(chain)
    return sorted(mended, key=lambda chain: chain[0].detection.frame)


def _is_same(first: Sequence[_Candidate], second: Sequence[_Candidate]) -> bool:
    """Tell whether two chains lie on each other wherever they are near in time, and are seldom both sure at once."""
    gaps = np.abs(np.subtract.outer(*([one.detection.frame for one in chain] for chain in (first, second))))
    pairs = [(first[row], second[column]) for row, column in np.argwhere(gaps <= gaps.min() + 2)]
    if gaps.min() > _LONGEST_GAP / 3 or np.count_nonzero(gaps == 0) > min(gaps.shape) / 2:
        return False

    def alike(one: _Candidate, other: _Candidate) -> float:
        boxes = one.detection.box, other.detection.box
        return 0 if one.differs_in_depth(other) else boxes[0].iou(boxes[1]) * likeness(one.colours, other.colours)

    return float(np.mean([alike(one, other) for one, other in pairs])) > _ALIKE


def _is_duplicate(seen: _Candidate, others: Sequence[_Candidate]) -> bool:
    """Tell whether a detection shows nothing but someone whom a surer one has."""
    return any(
        other.detection.score > seen.detection.score
        and (other.detection.box & seen.detection.box).area > 0.6 * seen.detection.box.area
        and likeness(other.colours, seen.colours) > 0.7
        and not other.differs_in_depth(seen)
        for other in others
    )


def _mismatch(chain: Sequence[_Candidate], new: _Candidate) -> float:
    """Measure how badly a detection continues a chain, by place, size, depth, colour and score.

    Depth and colour are those of whoever is in front, so neither can rule a match out alone.
    """
    recent = chain[-_RECENT:]
    first, last = recent[0], recent[-1]
    gap, size = new.detection.frame - last.detection.frame, np.median([one.torso.size for one in recent])
    pace = (last.torso.neck - first.torso.neck) / (last.detection.frame - first.detection.frame + 1)
    depths = [one.nearness for one in chain[-3 * _RECENT :] if np.isfinite(one.nearness)] or [np.nan]
    terms = (
        np.linalg.norm(last.torso.neck + gap * pace - new.torso.neck) / size / (0.3 + 0.05 * gap),
        np.log(new.torso.size / size) / (0.2 + 0.005 * gap),
        min(np.nan_to_num(abs(new.nearness - np.median(depths))) / 2.5, 1.1),
        min((1 - max(likeness(one.colours, new.colours) for one in recent)) / 0.4, 1.1),
        3 * (1 - new.detection.score),
    )
    return float(np.linalg.norm(terms))


def _path(chain: Sequence[_Candidate], footage: Footage) -> dict[int, Placement]:
    """Smooth a chain of detections, and fill its gaps."""
    frames = np.array([one.detection.frame for one in chain])
    span, size = range(frames[0], frames[-1] + 1), float(np.median([one.torso.size for one in chain]))
    weights = np.array([one.detection.score for one in chain]) ** 8

    def smoothed(values: Sequence[Sequence[float]], trust: float) -> np.ndarray:
        return robust_path(frames - frames[0], np.array(values, float), trust * weights, len(span), outlier=0.15 * size)

    boxes = np.rint(smoothed([one.detection.box for one in chain], 0.3)).astype(int).tolist()
    necks, sizes = smoothed([one.torso[:2] for one in chain], 0.3), smoothed([one.torso[2:] for one in chain], 0.02)
    torsos = np.hstack([necks, sizes.clip(min=size / 4)]).tolist()
    nearness = _steady_nearness(span, frames, np.array([one.nearness for one in chain]))
    gaps = np.abs(np.array(span)[:, None] - frames).min(axis=1)
    return {
        frame: Placement(box, Torso(*torsos[k]), nearness[k], gaps[k] <= 2)
        for k, frame in enumerate(span)
        if (box := Box(*boxes[k]) & footage.box).area
    }


def _steady_nearness(span: range, frames: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Smooth nearness by a running median about its trend.

    So someone who passes in front has no say, and an approach to the camera is kept.
    """
    if not (known := np.isfinite(depths)).any():
        return np.full(len(span), np.nan)
    frames, depths = frames[known], depths[known]
    slope = scipy.stats.theilslopes(depths, frames).slope if len(frames) > 2 else 0
    return slope * np.array(span) + np.interp(
        span, frames, scipy.ndimage.median_filter(depths - slope * frames, 11, mode="mirror")
    )
