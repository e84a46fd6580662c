"""Every figure that a clip's truth allows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import numpy as np

from stereoroto.core.base.torso import HIPS, middle
from stereoroto.core.evaluate.alpha import alpha_errors
from stereoroto.core.evaluate.detection import Curve, true_boxes
from stereoroto.core.evaluate.masks import FEWEST_PIXELS, Overlaps, outline_f, paired
from stereoroto.core.evaluate.poses import STICKS, stick_hits
from stereoroto.core.media.clip_folder import IGNORE, Clip, is_in_sight

MEANINGS = {
    "ap": "average precision of the left eye's boxes, ranked by confidence",
    "iou": "mean overlap of each person's matte",
    "iou_right": "the same in the right eye",
    "iou_upper": "the same in the left eye above the hips",
    "boundary_f": "F-measure of the outline, within 2 pixels in 960",
    "jitter": "mean change of a person's overlap from frame to frame",
    "stray": "share of matted pixels whose id is nobody's",
    "switches": "times that a person's id changes",
    "sad": "summed error of everyone's soft matte, in thousands of pixels",
    "gradient": "summed squared error of its gradient, in thousands",
    "chatter": "summed error of its change from frame to frame, in thousands of pixels",
    "order": "share of pairs, 0.3 m or more apart, that are ranked rightly",
    "pcp_upper": "torsos and half arms with both ends within half their length",
    "pcp_limbs": "the same for the eight half limbs",
    **{f"pcp_{part}": f"the same for the {part.replace('_', ' ')}" for part in STICKS},
    "bad2_people": "share of people's pixels whose disparity is off by more than 2",
}


@dataclass
class Score:
    figures: dict[str, float] = field(default_factory=dict)
    curve: Curve = field(default_factory=Curve)


def score(truth: Clip, result: Clip) -> Score:
    """Compute every figure of `MEANINGS` that the truth and the result allow.

    Raises InputError if either is malformed, or if the result lacks a frame or has another size.
    """
    found, samples = Score(), defaultdict[str, list[Any]](list)
    ids = _add_boxes(found.curve, truth, result)
    if found.curve.people:
        samples["ap"] = [found.curve.average_precision]
    if truth.frames("labels_left") and result.frames("labels_left"):
        overlaps = Overlaps.count(truth, result, "labels_left")
        ids = overlaps.matches()
        samples |= {"stray": [overlaps.stray(ids)], "switches": [overlaps.switches()]}
        for person, series in overlaps.series(ids).items():
            samples["iou"] += series.values()
            samples["jitter"] += list(np.abs(np.diff(list(series.values()))))
            for frame in series:
                true, own = paired(truth, result, "labels_left", frame)
                masks = true == person, (own == ids.get(person, -1)) & (true != IGNORE)
                samples["boundary_f"].append(outline_f(*masks))
                if row := truth.people.get((frame, person)):
                    samples["iou_upper"] += _above_the_hips(*masks, np.array(row["keypoints"]))
    if truth.frames("labels_right") and result.frames("labels_right"):
        for series in Overlaps.count(truth, result, "labels_right").series(ids).values():
            samples["iou_right"] += series.values()
    for part in ("alpha_left", "alpha_right"):
        for name, error in alpha_errors(truth, result, part):
            samples[name].append(error)
    for name, hit in _people_hits(truth, result, ids):
        samples[name].append(hit)
    for frame in sorted({*truth.frames("disparity")} & {*truth.frames("labels_left")} & {*result.frames("disparity")}):
        true, own = (picture.astype(int) for picture in paired(truth, result, "disparity", frame))
        on_people = (true > 0) & ~np.isin(truth.picture("labels_left", frame), (0, IGNORE))
        samples["bad2_people"] += (np.abs(true - own)[on_people] > 2 * 64).tolist()
    found.figures = {name: float(np.mean(values)) for name, values in samples.items() if values}
    return found


def _add_boxes(curve: Curve, truth: Clip, result: Clip) -> dict[int, int]:
    """Add every frame's boxes to the curve, and return each true person's likeliest id in the result.

    The ids serve a result that has no mattes to tell them. With no boxes, each person keeps their own.
    """
    if not all(clip.listed or clip.frames("labels_left") for clip in (truth, result)):
        return {person: person for _, person in truth.people}
    finders = defaultdict[int, list[int]](list)
    for frame in sorted(truth.listed) or truth.frames("labels_left"):
        true, own = true_boxes(truth, frame), [one for one in result.boxes(frame) if one[2]]
        scored = [(box, result.people.get((frame, name), {}).get("confidence", 1)) for name, box, _ in own]
        for person, k in curve.add(list(true.values()), scored).items():
            finders[list(true)[person]].append(own[k][0])
    return {person: max(names, key=names.count) for person, names in finders.items()}


def _above_the_hips(true: np.ndarray, found: np.ndarray, keypoints: np.ndarray) -> list[float]:
    """Measure the IoU above the hips, if enough of the person is there.

    Hips that are unknown are taken to be below the picture.
    """
    rows = slice(max(round(np.nan_to_num(middle(keypoints, HIPS)[1], nan=len(true))), 0))
    true, found = true[rows], found[rows]
    return [np.count_nonzero(true & found) / np.count_nonzero(true | found)] if true.sum() >= FEWEST_PIXELS else []


def _people_hits(truth: Clip, result: Clip, ids: dict[int, int]) -> Iterator[tuple[str, bool]]:
    """Yield whether each stick of a pose, and each pair's depth order, is right, under its figure's name."""
    stands = defaultdict(list)
    for (frame, person), row in truth.people.items():
        if is_in_sight(true := np.array(row["keypoints"])):
            own = result.people.get((frame, ids.get(person, 0)), {})
            if "distance" in row:
                stands[frame].append((row["distance"], own.get("rank", np.nan)))
            yield from (
                (f"pcp_{name}", hit) for name, hit in stick_hits(true, np.array(own["keypoints"]) if own else None)
            )
    for people in stands.values():
        for (near, front), (far, back) in permutations(people, 2):
            if far - near >= 0.3:
                yield "order", front < back
