"""Every figure that a clip's truth allows. docs/figures.md defines them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import numpy as np

from stereoroto.core.evaluate.clip import IGNORE, Clip
from stereoroto.core.evaluate.masks import Overlaps, outline_f

_UPPER_BODY = (([5, 6], [11, 12]), ([5], [7]), ([7], [9]), ([6], [8]), ([8], [10]))
"""Sticks, whose ends are means of keypoints: the torso, and the halves of each arm."""


@dataclass
class Score:
    figures: dict[str, float] = field(default_factory=dict)
    judged: list[tuple[float, float]] = field(default_factory=list)
    """The confidence and the IoU of each person in each frame. Someone who was missed was given no warning: 1."""


def score(truth: Clip, result: Clip) -> Score:
    found, samples, ids = Score(), defaultdict[str, list[Any]](list), {}
    if truth.frames("labels_left"):
        overlaps = Overlaps.count(truth, result, "labels_left")
        ids = overlaps.matches()
        samples |= {"stray": [overlaps.stray(ids)], "switches": [overlaps.switches()]}
        for person, series in overlaps.series(ids).items():
            samples["iou"] += series.values()
            samples["jitter"] += list(np.abs(np.diff(list(series.values()))))
            for frame, iou in series.items():
                true, own = (clip.picture("labels_left", frame) for clip in (truth, result))
                samples["boundary_f"].append(outline_f(true == person, (own == ids.get(person, -1)) & (true != IGNORE)))
                found.judged.append((result.people.get((frame, ids.get(person, 0)), {}).get("confidence", 1), iou))
    if truth.frames("labels_right") and result.frames("labels_right"):
        for series in Overlaps.count(truth, result, "labels_right").series(ids).values():
            samples["iou_right"] += series.values()
    for name, hit in _people_hits(truth, result, ids):
        samples[name].append(hit)
    for frame in truth.frames("disparity") if result.frames("disparity") else ():
        true, own = (clip.picture("disparity", frame).astype(int) for clip in (truth, result))
        on_people = (true > 0) & ~np.isin(truth.picture("labels_left", frame), (0, IGNORE))
        samples["bad2_people"] += (np.abs(true - own)[on_people] > 2 * 64).tolist()
    found.figures = {name: float(np.mean(values)) for name, values in samples.items() if values}
    return found


def caught(judged: list[tuple[float, float]]) -> tuple[int, int]:
    """How many of the person-frames with an IoU under 0.8 are in the least confident tenth, and how many there are."""
    poor = [iou < 0.8 for _, iou in sorted(judged, key=lambda pair: pair[0])]
    return int(sum(poor[: len(poor) // 10])), int(sum(poor))


def _people_hits(truth: Clip, result: Clip, ids: dict[int, int]) -> Iterator[tuple[str, bool]]:
    """Of people with six keypoints or more in sight."""
    stands = defaultdict(list)
    for (frame, person), row in truth.people.items():
        true, own = np.array(row["keypoints"]), result.people.get((frame, ids.get(person, 0)), {})
        if np.count_nonzero(true[:, 2] == 2) < 6:
            continue
        if "distance" in row:
            stands[frame].append((row["distance"], own.get("rank", np.nan)))
        guess = np.array(own.get("keypoints") or np.full((17, 3), np.nan))
        for start, end in _UPPER_BODY:
            if true[start + end, 2].all():
                want, got = (np.array([pose[start, :2].mean(0), pose[end, :2].mean(0)]) for pose in (true, guess))
                yield "pcp_upper", np.hypot(*(want - got).T).max() <= np.hypot(*(want[0] - want[1])) / 2
    for people in stands.values():
        for (near, front), (far, back) in permutations(people, 2):
            if far - near >= 0.3:
                yield "order", front < back
