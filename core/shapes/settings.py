"""The `[shapes]` table of the settings."""

from pydantic import Field

from stereoroto.core.base.frozen import Frozen

FINEST, COARSEST = 0.05, 20


class ShapeSettings(Frozen):
    tolerance: float = Field(2.8, ge=FINEST, le=COARSEST)
    """How far a shape may stray from its outline before it gets another key, in pixels at the analysed size."""
