"""`stereoroto probe`."""

from dataclasses import replace

from stereoroto.core.base.errors import InputError
from stereoroto.flows.commands import console, options


def probe(
    left: options.Left,
    right: options.Right = None,
    *,
    config: options.Config = None,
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
    """Print what is understood of the footage, before a night is spent on it."""
    from stereoroto.core.media.editorial.cuts import FIND, read_cuts
    from stereoroto.core.media.show import list_show
    from stereoroto.core.pipeline import probing
    from stereoroto.core.pipeline.choices import Choices
    from stereoroto.flows.probe import print_probe

    media = options.given(packing=packing, swap_eyes=swap_eyes, colourspace=colourspace, lut=lut, rate=rate)
    media |= options.given(timecode=timecode, first_frame=first_frame, pixel_aspect=pixel_aspect)
    pairs = [(left, right), *((reel, None) for reel in reels or ())]
    chosen = Choices.typed(config, {"media": media})
    if (plates := None if right or reels else list_show(left)) is None:
        film = probing.probe(pairs, chosen.settings().media)
        print_probe(console, film, read_cuts(cuts, film) if cuts and cuts != FIND else ())
    for plate in plates or ():
        try:
            film = probing.probe(plate.reels, chosen.media(plate.media)).model_copy(update={"name": plate.name})
            listed = read_cuts(plate.cuts, film) if plate.cuts and plate.cuts != FIND else ()
        except InputError as error:
            plate = replace(plate, failure=str(error))
        if plate.failure:
            print(f"{plate.name} cannot be used: {plate.failure}")
        else:
            print_probe(console, film, listed)
        print()
