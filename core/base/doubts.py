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
    "fix stopped",
]
"""No two have the same initial, by which the review page knows them."""


class Doubt(Frozen):
    reason: Reason
    person: int
    first: int
    last: int
    weight: float
    """About how much of the person's matte is wrong on the worst frame, from 0 to 1."""

    @property
    def cost(self) -> float:
        """The doubt's priority for review.

        One fix mends a stretch of frames, so a long doubt is worse than a short one, but not in proportion.
        """
        return self.weight * (self.last - self.first + 1) ** 0.5
