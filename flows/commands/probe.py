"""`stereoroto probe`."""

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
    ocio: options.Ocio = None,
    lut: options.Lut = None,
    layer: options.Layer = None,
    rate: options.Rate = None,
    timecode: options.Timecode = None,
    first_frame: options.FirstFrame = None,
    pixel_aspect: options.PixelAspect = None,
) -> None:
    """Print what is understood of the footage, before a night is spent on it."""
    from stereoroto.core.media.editorial.cuts import locate_cuts
    from stereoroto.core.media.show import list_show
    from stereoroto.core.pipeline import probing
    from stereoroto.core.pipeline.choices import Choices
    from stereoroto.flows.probe import print_probe

    media = options.given(packing=packing, swap_eyes=swap_eyes, colourspace=colourspace, lut=lut, rate=rate)
    media |= options.given(
        timecode=timecode, first_frame=first_frame, pixel_aspect=pixel_aspect, ocio=ocio, layer=layer
    )
    pairs = [(left, right), *((reel, None) for reel in reels or ())]
    chosen = Choices.typed(config, {"media": media})
    if (plates := None if right or reels else list_show(left)) is None:
        film = probing.probe(pairs, chosen.settings().media)
        print_probe(console, film, cuts and locate_cuts(cuts))
    for plate in plates or ():
        try:
            if plate.failure:
                raise InputError(plate.failure)
            film = probing.probe(plate.reels, chosen.media(plate.media))
            print_probe(console, film.model_copy(update={"name": plate.name}), plate.cuts)
        except InputError as error:
            print(f"{plate.name} cannot be used: {error}")
        print()
