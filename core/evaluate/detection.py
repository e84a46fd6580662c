"""Precision and recall of boxes, as PASCAL VOC has measured them since 2010."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stereoroto.core.base.geometry import Box
from stereoroto.core.media.clip_folder import IGNORE, Clip, is_in_sight

_MATCH = 0.5
"""The IoU at which a box has found a person."""
_LEAST_AREA = 400
"""Of a true box that must be found."""


@dataclass
class Curve:
    """A curve of precision against recall, gathered picture by picture."""

    scores: list[float] = field(default_factory=list)
    hits: list[bool] = field(default_factory=list)
    people: int = 0

    def add(self, truth: Sequence[tuple[Box, bool]], found: Sequence[tuple[Box, float]]) -> dict[int, int]:
        """Match one picture's scored boxes to its true ones, and map each true box that is found to its finder.

        Each true box comes with whether it counts. A box that is on someone who does not count, or mostly within their
        box, is neither right nor wrong.
        """
        self.people += sum(counts for _, counts in truth)
        finders: dict[int, int] = {}
        for k, (box, score) in sorted(enumerate(found), key=lambda one: -one[1][1]):
            overlap, person = max(((box.iou(true), j) for j, (true, _) in enumerate(truth)), default=(0, 0))
            hit = overlap >= _MATCH and truth[person][1] and person not in finders
            if overlap >= _MATCH:
                is_excused = not truth[person][1]
            else:
                is_excused = any((box & true).area > 0.7 * box.area for true, counts in truth if not counts)
            if hit:
                finders[person] = k
            if not is_excused:
                self.scores.append(score)
                self.hits.append(hit)
        return finders

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Compute recall and precision as the threshold falls. Boxes of the same score come together."""
        scores, levels = np.unique(-np.array(self.scores), return_inverse=True)
        hits, boxes = (np.bincount(levels, weights, len(scores)).cumsum() for weights in (self.hits, None))
        return hits / max(self.people, 1), hits / boxes

    @property
    def average_precision(self) -> float:
        recall, precision = self.points()
        return float(np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1])


def true_boxes(truth: Clip, frame: int) -> dict[int, tuple[Box, bool]]:
    """Give each person's box, and whether it counts: not if it is flagged, tiny, or has few keypoints in sight."""
    boxes = {}
    for k, (person, box, counts) in enumerate(truth.boxes(frame)):
        row = truth.people.get((frame, person))
        is_difficult = box.area < _LEAST_AREA or (
            row and np.any(row["keypoints"]) and not is_in_sight(row["keypoints"])
        )
        boxes[person if person > 0 and person not in boxes else IGNORE + 1 + k] = box, counts and not is_difficult
    return boxes
