"""How people are found when the segmenter is a folder of classic models."""

from typing import Literal

from pydantic import Field

from stereoroto.core.base.frozen import Frozen

Shape = Literal["pose", "universal", "none", "colour"]


class PartsSettings(Frozen):
    every: int = Field(2, ge=1, le=12)
    """Frames between detections, in place of `detect.every`: boxes are followed by nothing but the next box."""
    shape: Shape = "pose"
    """The shape prior. With `none` there is only disparity, and `colour` has only the colours of what that finds."""
