"""A stretch of frames that someone should look at."""

from typing import Literal

from stereoroto.core.base.frozen import Frozen

DOUBTFUL = 0.8
"""The confidence below which a matte is in doubt."""
NOBODY = 0
"""The person of a doubt about someone who has no matte."""
Reason = Literal[
    "missed person",
    "track lost",
    "identity unsure",
    "box not filled",
    "area leaps",
    "holes",
    "eyes disagree",
    "right eye unsure",
    "low confidence",
    "stopped fix",
]
"""No two have the same initial, by which the review page knows them."""
MEANINGS: dict[Reason, str] = {
    "missed person": "The detector sees someone here who has no matte.",
    "track lost": "They are in plain view on the frame beside this one, and have no matte here.",
    "identity unsure": "They come into view here, and could nearly as well be someone else.",
    "box not filled": "Their matte fills under a tenth of the box that the detector drew.",
    "area leaps": "Their matte's area changes by a quarter in one frame.",
    "holes": "Their matte encloses background, which may be a part of them.",
    "eyes disagree": "Their mattes in the two eyes differ much in area, or only the right eye sees them.",
    "right eye unsure": "Neither eye has evidence for a part of their right matte.",
    "low confidence": "Their outline is probably off.",
    "stopped fix": "A fix could be followed no further than here. Make it again on a frame beyond.",
}


class Doubt(Frozen):
    reason: Reason
    person: int
    first: int
    last: int
    weight: float
    """About how much of the person's matte is wrong on the worst frame, from 0 to 1."""
    at: int | None = None
    box: tuple[int, int, int, int] | None = None
    """Where someone who has no matte is best seen: on which frame, and in the source's pixels."""

    @property
    def shown_on(self) -> int:
        return self.first if self.at is None else self.at

    def moved(self, shift: int, frames: range) -> Doubt | None:
        """Renumber its frames, and cut it down to some. None is left if it lies outside them."""
        first, last = max(self.first + shift, frames[0]), min(self.last + shift, frames[-1])
        at = self.at + shift if self.at is not None and self.at + shift in frames else None
        place = {"first": first, "last": last, "at": at, "box": None if at is None else self.box}
        return self.model_copy(update=place) if first <= last else None

    @property
    def cost(self) -> float:
        """The doubt's priority for review.

        One fix mends a stretch of frames, so a long doubt is worse than a short one, but not in proportion.
        """
        return self.weight * (self.last - self.first + 1) ** 0.5
