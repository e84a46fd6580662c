"""How often and how closely people are looked for and followed."""

from typing import Any

from pydantic import Field, field_validator

from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.frozen import Frozen


class DetectSettings(Frozen):
    every: int = Field(8, ge=1, le=48)
    """Frames from one detection to the next. Someone who is in view for fewer can be missed."""
    pixels: int = Field(832 * 480, ge=128**2, le=1920 * 1088)
    """The area of the picture that the detector is shown, at the finest of its scales."""
    find: tuple[str, ...] = Field((PERSON,), min_length=1)
    """Which of the detector's classes get mattes."""

    @field_validator("find", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """Take a list or a line with commas, in any case and order."""
        names = value.split(",") if isinstance(value, str) else value
        if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
            return value
        plain = {" ".join(name.lower().replace("_", " ").split()) for name in names} - {""}
        return tuple(sorted(plain, key=lambda name: (name != PERSON, name)))


class TrackSettings(Frozen):
    threshold: float = Field(0.9, gt=0, le=1)
    """The score, on DETR's scale, from which one detection is enough. Weaker ones must persist."""
    smallest: float = Field(0.06, ge=0, le=1)
    """A person's longer side, as a share of the picture's height, under which they start no track."""
    every: int = Field(4, ge=1, le=24)
    """Frames from one keyframe to the next, before any are added. It is doubled while a person is calm."""
    agreement: float = Field(0.83, ge=0, le=1)
    """A keyframe is added halfway between two that, carried there by flow, have a lower IoU than this."""
    pixels: int = Field(150_000, ge=128**2, le=1024**2)
    """The area in which the segmenter sees one person. A close-up gets more, and each of a crowd less."""
    memories: int = Field(1, ge=1, le=6)
    """How many recent keyframes the segmenter remembers, beside the one that shows the person best."""
