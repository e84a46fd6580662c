"""Overlap, outline and identity. A true person has one id in the result for the whole clip, in both eyes."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.clip_folder import IGNORE, Clip

FEWEST_PIXELS = 200
"""A person of whom less is seen is not scored in that frame."""


@dataclass(frozen=True)
class Overlaps:
    """How each true person overlaps each of the result's ids, frame by frame, in one eye."""

    frames: list[int]
    ious: np.ndarray
    """(frame, true id, result id)."""
    scored: np.ndarray
    """(frame, true id): who counts."""
    areas: np.ndarray
    """(result id,): pixels over the whole clip."""

    @classmethod
    def count(cls, truth: Clip, result: Clip, part: str) -> Overlaps:
        """Measure the overlaps in `part`, which is `labels_left` or `labels_right`."""
        frames = truth.frames(part)
        codes = (
            256 * true.astype(np.int32) + own for true, own in (paired(truth, result, part, one) for one in frames)
        )
        shared = np.array([np.bincount(code.ravel(), minlength=256**2).reshape(256, 256)[:IGNORE] for code in codes])
        true, found = shared.sum(axis=2, keepdims=True), shared.sum(axis=1, keepdims=True)
        ious = shared / np.maximum(true + found - shared, 1)
        scored = true[..., 0] >= FEWEST_PIXELS
        scored[:, 0], ious[..., 0] = False, 0
        return cls(frames, ious * scored[..., None], scored, found.sum(axis=(0, 1)))

    def matches(self) -> dict[int, int]:
        """Assign each true person an id in the result, for the most overlap in all."""
        total = self.ious.sum(axis=0)
        return {
            int(a): int(b) for a, b in zip(*linear_sum_assignment(total, maximize=True), strict=True) if total[a, b]
        }

    def series(self, ids: dict[int, int]) -> dict[int, dict[int, float]]:
        """Give each true person's IoU with their assigned id, by frame."""
        return {
            person: {self.frames[k]: self.ious[k, person, ids.get(person, 0)] for k in np.flatnonzero(counts)}
            for person, counts in enumerate(self.scored.T)
            if counts.any()
        }

    def switches(self) -> int:
        """Count how often the id that covers most of a person changes."""
        owners = (ious.argmax(axis=1)[ious.max(axis=1) > 0.5] for ious in self.ious.swapaxes(0, 1))
        return sum(int(np.count_nonzero(np.diff(owner))) for owner in owners)

    def stray(self, ids: dict[int, int]) -> float:
        """Measure the share of the result's person pixels whose id is assigned to nobody."""
        covered = self.areas[1:].sum()
        return float(covered - self.areas[list(ids.values())].sum()) / max(covered, 1)


def paired(truth: Clip, result: Clip, part: str, frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Read one picture from the truth and from the result. Raises InputError if their sizes differ."""
    true, own = truth.picture(part, frame), result.picture(part, frame)
    if true.shape != own.shape:
        sizes = ["×".join(map(str, picture.shape[::-1])) for picture in (true, own)]
        raise InputError(f"Frame {frame} of {part} is {sizes[0]} in {truth.folder} and {sizes[1]} in {result.folder}.")
    return true, own


def outline_f(true: np.ndarray, found: np.ndarray) -> float:
    """Compute the F-measure of two masks' outlines, within 2 pixels in 960 of width."""
    reach = max(round(true.shape[1] / 480), 1)
    near = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1, 2 * reach + 1))
    outlines = [mask & ~cv2.erode(mask.view(np.uint8), None).view(bool) for mask in (true, found)]
    recall, precision = (
        cv2.dilate(other.view(np.uint8), near)[one].mean() if one.any() else 0
        for one, other in (outlines, outlines[::-1])
    )
    return float(2 * recall * precision / (recall + precision)) if recall else 0.0
