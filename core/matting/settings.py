"""How soft edges are made, and which other views they are made with."""

from pydantic import Field

from stereoroto.core.base.frozen import Frozen


class MatteSettings(Frozen):
    other_eye: bool = True
    """Whether the edge network is shown the other eye."""
    other_frames: int = Field(2, ge=0, le=6)
    """How many other frames it is shown. With no other eye, it is shown one more."""
    sweeps: int = Field(12, ge=0, le=200)
    """Of the classic models' matting solver. With 0, edges are only anti-aliased, whatever the models."""
