"""What a user can say about footage that its metadata does not, or gets wrong."""

from fractions import Fraction
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.editorial.timecode import TIMECODE, exact_rate

PackingChoice = Literal[
    "mono",
    "side-by-side",
    "over-under",
    "full-side-by-side",
    "full-over-under",
    "half-side-by-side",
    "half-over-under",
]
Fields = Literal["progressive", "upper", "lower"]
WORKING_AREA = 960 * 540


class MediaSettings(Frozen):
    """The `[media]` table. A setting that is left out is read from the footage."""

    packing: PackingChoice | None = None
    """How one picture holds both eyes. Without `full-` or `half-`, the picture's shape tells whether it is squeezed."""
    swap_eyes: bool | None = None
    """True exchanges the eyes, false takes them as they come. Left out, they are exchanged if occlusions prove it."""
    colourspace: str | None = None
    """What the code values mean: a short name such as `logc4`, or a space of an OpenColorIO config."""
    ocio: str | None = None
    """The show's OpenColorIO config, in place of $OCIO."""
    layer: str | None = None
    """The layer of an EXR that holds the picture."""
    lut: str | None = None
    """A LUT (.cube, .3dl, .csp, .clf) from the code values to a display picture, in place of `colourspace`."""
    rate: Fraction | None = None
    """Frames a second, such as 25, 23.976 or "24000/1001". A sequence that states none runs at 24."""
    timecode: str | None = None
    """The first frame's timecode, with a semicolon before the frames if it is drop-frame."""
    first_frame: int | None = None
    """The first frame's number. Left out, a movie counts from 0 and a sequence keeps its files' numbers."""
    pixel_aspect: float | None = Field(default=None, ge=0.25, le=4)
    """A pixel's width over its height: 2 for an anamorphic scan."""
    fields: Fields | None = None
    """Which field of an interlaced movie comes first, or `progressive`."""
    crop_bars: bool = True
    """Leave black bars out of the analysis. Mattes have the whole picture's size either way."""
    pixels: int = Field(default=WORKING_AREA, ge=320 * 180, le=WORKING_AREA)
    """The largest area at which the picture is analysed."""

    @field_validator("packing", "fields", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("colourspace", "layer")
    @classmethod
    def _trimmed(cls, value: str | None) -> str | None:
        return (value and value.strip()) or None

    @field_validator("rate", mode="before")
    @classmethod
    def _exact(cls, value: Any) -> Fraction | None:
        if value is None:
            return None
        try:
            rate = Fraction(str(value))
        except ValueError, ZeroDivisionError:
            raise ValueError(f"{value} is not a rate such as 25, 23.976 or 24000/1001") from None
        if not 1 <= rate <= 1000:
            raise ValueError("the rate must be from 1 to 1000 frames a second")
        return exact_rate(rate)

    @field_validator("timecode")
    @classmethod
    def _well_formed(cls, value: str | None) -> str | None:
        if value is not None and not TIMECODE.fullmatch(value.strip()):
            raise ValueError(f"{value} is not a timecode such as 01:00:00:00")
        return value and value.strip()

    @model_validator(mode="after")
    def _one_way_to_the_display(self) -> MediaSettings:
        if self.lut and self.colourspace:
            raise ValueError("a LUT takes the place of the colourspace, so give only one of them")
        return self
