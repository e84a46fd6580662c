"""What a fix says.

Track ids last only until the next model, so a fix knows people by where they were seen. And it states what is true
instead of what to do, so that a swap does not cross two tracks that the next model has got right.
"""

from typing import Annotated, Literal, Self

import cv2
import numpy as np
import pycocotools.mask
from pydantic import Field

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.media.film import Eye


class MaskAnchor(Frozen):
    """Where someone was on one frame, in the left eye."""

    frame: int
    size: tuple[int, int]
    runs: str
    """COCO's run-length code of their mask."""

    @classmethod
    def of(cls, frame: int, mask: Patch, size: tuple[int, int]) -> Self:
        """Encode a mask that lies in a picture of the given size."""
        whole = np.asfortranarray(mask.over(Box(0, 0, *size)) > 0, np.uint8)
        return cls(frame=frame, size=size, runs=pycocotools.mask.encode(whole)["counts"].decode())

    def mask(self, size: tuple[int, int]) -> Patch:
        """Decode the mask, scaled to a picture of the given size."""
        whole = pycocotools.mask.decode({"size": list(self.size[::-1]), "counts": self.runs})
        return Patch(Box(0, 0, *size), cv2.resize(whole, size, interpolation=cv2.INTER_NEAREST).astype(np.float32))


PersonRef = tuple[MaskAnchor, ...]
"""One person. The anchor that tells most comes first."""


class _Fix(Frozen):
    frame: int
    """The frame's index in the plate, as that was when the fix was made."""
    summary: str
    """The fix in words, with the names that people had when it was made."""


class Name(_Fix):
    """States what a person is called."""

    kind: Literal["name"] = "name"
    who: PersonRef
    name: str


class Drop(_Fix):
    """States that what was tracked is not a person to be matted."""

    kind: Literal["drop"] = "drop"
    who: PersonRef
    onward: bool = False
    """Whether it holds only from its frame on."""

    @property
    def starts_at_frame(self) -> bool:
        return self.onward


class Relation(_Fix):
    """States which tracks are the same person.

    merge: the two of a pair are one person, who has the second's id.
    split: the first, who is seen before the frame, is not the second, who is seen from it on.
    swap: the first, who is seen before the frame, goes on from it as the second.
    """

    kind: Literal["merge", "split", "swap"]
    pairs: tuple[tuple[PersonRef, PersonRef], ...]
    onward: bool = False
    """Whether a merge holds only from its frame on, as the others always do."""

    @property
    def starts_at_frame(self) -> bool:
        return self.onward or self.kind != "merge"


class Region(_Fix):
    """States that the pixels of its picture are a person's too, are not theirs, or are their whole matte."""

    kind: Literal["add", "remove", "paint"]
    eye: Eye
    who: PersonRef
    """Empty for someone who was missed, and for a prop."""
    prop: str | None = None
    """The name of the thing that the region is, if it is to have a matte of its own."""


Fix = Annotated[Name | Drop | Relation | Region, Field(discriminator="kind")]
