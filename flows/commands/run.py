"""`stereoroto run`."""

import time
from typing import Annotated

import typer

from stereoroto.flows.commands import console, options


def run(
    left: options.Left,
    right: options.Right = None,
    *,
    store: Annotated[str, typer.Option("--output", "-o", help="The store: a folder or an fsspec URL.")],
    quality: Annotated[str | None, typer.Option(help="draft, standard (the default) or best.")] = None,
    config: options.Config = None,
    frames: options.Frames = None,
    shots: options.Shots = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    reels: options.Reels = None,
    cuts: options.Cuts = None,
    packing: options.Packing = None,
    swap_eyes: options.SwapEyes = None,
    colourspace: options.Colourspace = None,
    lut: options.Lut = None,
    rate: options.Rate = None,
    timecode: options.Timecode = None,
    first_frame: options.FirstFrame = None,
    pixel_aspect: options.PixelAspect = None,
) -> None:
    """Matte every person in a film. Run it again to resume, or to bring the store up to date."""
    from stereoroto.core.settings import load_settings
    from stereoroto.flows import api
    from stereoroto.flows.report import print_summary

    started = time.monotonic()
    media = options.given(packing=packing, swap_eyes=swap_eyes, colourspace=colourspace, lut=lut, rate=rate)
    media |= options.given(timecode=timecode, first_frame=first_frame, pixel_aspect=pixel_aspect)
    summary = api.run(
        left,
        right,
        store=store,
        settings=load_settings(config, options.given(quality=quality, media=media)),
        reels=reels or (),
        cuts=cuts,
        frames=frames,
        shots=shots,
        scheduler=scheduler,
        workers=workers,
    )
    print_summary(console, summary, time.monotonic() - started)
    raise typer.Exit(1 if summary.failed else 0)
