"""`stereoroto probe`."""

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
    from stereoroto.core.media.editorial.cuts import read_cuts
    from stereoroto.core.pipeline import probing
    from stereoroto.core.pipeline.settings import load_settings
    from stereoroto.flows.probe import print_probe

    media = options.given(packing=packing, swap_eyes=swap_eyes, colourspace=colourspace, lut=lut, rate=rate)
    media |= options.given(timecode=timecode, first_frame=first_frame, pixel_aspect=pixel_aspect)
    pairs = [(left, right), *((reel, None) for reel in reels or ())]
    film = probing.probe(pairs, load_settings(config, {"media": media}).media)
    print_probe(console, film, read_cuts(cuts, film) if cuts else ())
