"""What the tracker knows of one person."""

from dataclasses import dataclass, field

import numpy as np

from stereoroto.core.base.detection import Detection
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.tracking.segmenter import Memory, Outline

EMPTIEST = 0.05
"""The least share of their box that a person fills."""


@dataclass(eq=False)
class Observation:
    """One person on one keyframe."""

    frame: int
    outline: Outline
    claim: Patch
    """Their logits as the segmenter drew them, before anyone else's were considered."""
    prior: Patch | None
    """Where flow from a neighbouring keyframe expects them. With none, they are new or have been hidden."""
    body: Box
    """Where the whole person is thought to be, hidden parts too."""
    expected: float
    """Their nearness on the keyframe that they were sought from, or NaN."""
    detection: Detection | None = None
    mask: Patch = field(init=False)
    """What they keep of their claim."""
    nearness: float = field(init=False)
    """As measured on their mask, or else as expected."""
    recognition: float | None = None
    """The detector's score for their mask seen alone, once it has been asked."""
    memory: Memory | None = None
    """Of their mask. It is made when it is first wanted."""

    def __post_init__(self) -> None:
        self.mask, self.nearness = self.claim, self.expected

    @property
    def support(self) -> float:
        """The score of their detection, if they have one and have kept enough of its box to be what it shows."""
        is_theirs = self.detection and self.mask.area >= EMPTIEST * self.detection.box.area
        return self.detection.score if self.detection and is_theirs else 0

    @property
    def quality(self) -> float:
        return self.outline.quality


@dataclass(eq=False)
class TrackState:
    observations: dict[int, Observation | None] = field(default_factory=dict)
    """By frame. None says that they were looked for there and not seen."""
    met: list[TrackState] = field(default_factory=list)
    """Whoever had the pixels that this person's memory pointed to, once for each time. They may be one person."""

    @property
    def seen(self) -> dict[int, Observation]:
        return {frame: one for frame, one in sorted(self.observations.items()) if one}

    @property
    def track(self) -> Track:
        ordered = sorted(self.observations.items())
        return {frame: Keyframe(one.mask, one.quality) if one else None for frame, one in ordered}

    def anchor(self) -> Observation:
        """Choose the keyframe that shows the person best: much of them, surely drawn, and known to the detector."""
        return max(self.seen.values(), key=lambda one: np.log(one.mask.area) + 2 * one.quality + one.support)

    def behind(self, frame: int, step: int) -> list[Observation]:
        """List the keyframes that show the person on the side from which a sweep comes, the nearest first."""
        return [one for other, one in self.seen.items() if (frame - other) * step > 0][::-step]
