"""The arguments and options that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option


def _footage(help: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel="Footage", show_default=False)


Left = Annotated[
    str,
    Argument(help="A movie, a sequence, or a folder, glob, CSV or OTIO of plates. %V stands for left and right."),
]
Right = Annotated[str | None, Argument(help="The right eye, if it has a file of its own.", show_default=False)]
StoreArgument = Annotated[str, Argument(help="A store's folder or fsspec URL.")]
Config = Annotated[str | None, Option(help="A TOML file of settings.", metavar="FILE")]
Frames = Annotated[str | None, Option(help="Only the shots with these frames or timecodes, as in 1001-1100,1250.")]
Shots = Annotated[str | None, Option(help="Only these shots, as in sh0010,sh0040-sh0070,12A_*.")]
Scheduler = Annotated[str | None, Option(help="A running Dask cluster's address.", metavar="ADDRESS")]
Workers = Annotated[int | None, Option(help="Local workers. By default, one for each core.", min=1, max=1024)]

Reels = Annotated[list[str] | None, _footage("A further reel; give it once for each.", "--reel", metavar="PATH")]
Cuts = Annotated[str | None, _footage("The shots, as an EDL, OTIO or CSV file; or find.", metavar="FILE")]
Packing = Annotated[str | None, _footage("mono, side-by-side or over-under, perhaps after full- or half-.")]
SwapEyes = Annotated[
    bool | None, _footage("Exchange the eyes, or take them as they come.", "--swap-eyes/--no-swap-eyes")
]
Colourspace = Annotated[
    str | None, _footage("display, linear, acescg, cineon, logc4, pq and so on, or a space of an OpenColorIO config.")
]
Ocio = Annotated[str | None, _footage("The show's OpenColorIO config, in place of $OCIO.", metavar="FILE")]
Layer = Annotated[str | None, _footage("The layer of an EXR that holds the picture.")]
Lut = Annotated[str | None, _footage("A LUT from the code values to a display picture.", metavar="FILE")]
Rate = Annotated[str | None, _footage("Frames a second, such as 25 or 23.976.")]
Timecode = Annotated[str | None, _footage("The first frame's timecode.")]
FirstFrame = Annotated[int | None, _footage("The first frame's number.")]
PixelAspect = Annotated[float | None, _footage("A pixel's width over its height.")]


def given(**values: Any) -> dict[str, Any]:
    """Keep only the options that were typed, so that the others leave the settings file alone."""
    return {name: value for name, value in values.items() if value is not None}
