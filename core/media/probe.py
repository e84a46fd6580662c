"""Working out what a film is, once and before any work, from its metadata and a few of its frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import cast

import cv2

from stereoroto.core.base.errors import DamagedFrameError, InputError
from stereoroto.core.media.bars import find_active
from stereoroto.core.media.colour import Lut, choose_colour
from stereoroto.core.media.editorial.timecode import USUAL_RATE, is_drop_frame, to_frames
from stereoroto.core.media.film import Film, Rectangle, Reel
from stereoroto.core.media.limits import check_length, check_size
from stereoroto.core.media.packing import find_layout, is_squeezed
from stereoroto.core.media.plates import Plates, read_reel, to_working, unpack
from stereoroto.core.media.readers.movie import Movie
from stereoroto.core.media.readers.opening import open_sources
from stereoroto.core.media.readers.source import Layout, Source
from stereoroto.core.media.settings import MediaSettings

SwapTest = Callable[[Sequence[Plates]], bool]
"""Tells from a few pairs at the working size whether the eyes are the wrong way round."""

_SAMPLES, _CLOSER_SAMPLES = 7, 64
_BAR_CHECK_EVERY = 240
"""Frames. Some films open up to the full frame for a scene, so bars are checked all through."""


@dataclass(frozen=True)
class _Examined:
    """A reel that has yet to be given its place in the film."""

    reel: Reel
    pixel_aspect: Fraction
    active: Rectangle
    notes: list[str]


def probe_film(reels: Sequence[tuple[str, str | None]], settings: MediaSettings, look_swapped: SwapTest) -> Film:
    """Describe a film from its reels, each a left and a right eye, or one path and None.

    Raises InputError for unusable footage.
    """
    if not reels:
        raise InputError("No footage was given.")
    colourspace, lut = choose_colour(settings)
    settings = settings.model_copy(update={"colourspace": colourspace})
    opened = [Reel(sources=open_sources(left, right, settings)) for left, right in reels]
    for reel in opened:
        _check_eyes(reel, settings)
    check_length("The film", sum(reel.frame_count for reel in opened))
    rate = settings.rate or _common_rate(opened)
    examined = [_examine(reel, settings, lut, look_swapped) for reel in opened]
    _check_reels(examined)

    notes = [note for each in examined for note in each.notes]
    if rate is None:
        notes.append(f"The footage states no rate, so it is taken to be {USUAL_RATE}; --rate gives another.")
    placed = _place_reels([each.reel for each in examined], rate or USUAL_RATE, settings, notes)
    x, y = min(each.active.x for each in examined), min(each.active.y for each in examined)
    width, height = placed[0].size
    return Film(
        name=_title(placed[0].sources[0]),
        reels=placed,
        rate=rate or USUAL_RATE,
        pixel_aspect=examined[0].pixel_aspect,
        active=Rectangle(x=x, y=y, width=width - 2 * x, height=height - 2 * y),
        working_area=settings.pixels,
        lut=lut,
        notes=tuple(notes),
    )


def _title(source: Source) -> str:
    """Name a film after its source. A file that is named only for its eye takes its folder's name."""
    names = source.name, *reversed(PurePosixPath(source.location).parts[1:-1])
    return next((name for name in names if name.lower() not in ("left", "right", "l", "r")), source.name)


def _check_eyes(reel: Reel, settings: MediaSettings) -> None:
    if len(reel.eyes) == 2 and settings.packing not in (None, "mono"):
        raise InputError(f"--packing is for one picture with both eyes, but {reel.origin('left')} is one eye.")
    if len(reel.sources) == 1:
        return
    left, right = reel.sources
    names = reel.origin("left"), reel.origin("right")

    def differ(what: str, one: object, other: object) -> InputError:
        return InputError(f"The eyes differ in {what}: {names[0]} has {one} and {names[1]} has {other}.")

    if left.size != right.size:
        raise differ("size", _size_text(left.size), _size_text(right.size))
    if left.pixel_aspect != right.pixel_aspect and not settings.pixel_aspect:
        raise differ("pixel aspect, which --pixel-aspect overrides", left.pixel_aspect, right.pixel_aspect)
    if left.frame_count != right.frame_count:
        raise differ("length", f"{left.frame_count} frames", right.frame_count)
    if left.kind == right.kind and left.first_number != right.first_number:
        raise differ("their first frame", left.first_number, right.first_number)
    if left.rate and right.rate and left.rate != right.rate and not settings.rate:
        raise differ("rate, which --rate overrides", f"{float(left.rate):.5g}", f"{float(right.rate):.5g}")
    timecodes = [source.timecode for source in reel.sources if _is_set(source.timecode)]
    if len(set(timecodes)) == 2 and not settings.timecode:
        raise differ("start timecode, which --timecode overrides if they are in step", *timecodes)
    if left.colourspace and right.colourspace and left.colourspace != right.colourspace:  # noqa: SIM102
        if not (settings.colourspace or settings.lut):
            raise differ("colourspace", left.colourspace, right.colourspace)


def _common_rate(reels: list[Reel]) -> Fraction | None:
    rates = {source.rate: source.location for reel in reels for source in reel.sources if source.rate}
    if len(rates) > 1:
        listed = " and ".join(f"{location} has {float(rate):.5g}" for rate, location in rates.items())
        raise InputError(f"The reels differ in rate, which --rate overrides: {listed}.")
    return next(iter(rates), None)


def _examine(reel: Reel, settings: MediaSettings, lut: Lut | None, look_swapped: SwapTest) -> _Examined:
    """Work out a reel's colourspace, packing, pixel aspect, bars and order of eyes."""
    source, name, notes = reel.sources[0], reel.origin("left"), []
    reel = reel.model_copy(update={"colourspace": settings.colourspace or source.colourspace or "display"})
    if isinstance(source, Movie) and source.variable_rate:
        notes.append(f"{name} has a variable rate; its frames are numbered one by one.")
    if isinstance(source, Movie) and source.lost:
        notes.append(f"{name} has lost frames. The others keep their numbers, and the shots that lack some will fail.")
    if source.codec == "dpx" and not (settings.colourspace or lut):
        notes.append(f"By its header and levels, {name} is taken to be {reel.colourspace}; --colourspace overrides.")
    samples = [_grey(plates) for plates in _survey(reel, lut)]
    if not samples:
        raise InputError(f"None of the frames that were tried in {name} can be decoded.")

    layout: Layout = "mono"
    if len(reel.eyes) == 1:
        asked = settings.packing and cast(Layout, settings.packing.removeprefix("full-").removeprefix("half-"))
        layout = asked or source.layout or find_layout([plates[0] for plates in samples])
    pixel_aspect = Fraction(settings.pixel_aspect or source.pixel_aspect).limit_denominator(1000)
    if not 0.25 <= pixel_aspect <= 4:
        raise InputError(f"{name} states a pixel aspect of {float(pixel_aspect):.3g}; give --pixel-aspect.")
    if layout != "mono":
        reel = reel.model_copy(update={"layout": layout, "swapped": source.right_first})
        check_size(f"Each eye of {name}", *reel.size)
        samples = [tuple(unpack(whole, layout, reel.place_of(eye)) for eye in reel.eyes) for (whole,) in samples]
        if not (settings.packing or source.layout):
            notes.append(f"The halves of {name} match, so it is taken to be {layout} stereo; --packing overrides.")
        squeezed = is_squeezed(layout, pixel_aspect * Fraction(*source.size))
        if settings.packing and settings.packing != layout:
            squeezed = settings.packing.startswith("half-")
        if squeezed:
            pixel_aspect *= 2 if layout == "side-by-side" else Fraction(1, 2)

    active = _active(reel, samples, lut) if settings.crop_bars else find_active([], reel.size)
    if settings.swap_eyes and len(reel.eyes) == 1:
        raise InputError(f"--swap-eyes needs two eyes, but {name} is mono.")
    swap = settings.swap_eyes
    if swap is None and len(reel.eyes) == 2:
        alone = Film(name=name, reels=(reel,), rate=USUAL_RATE, pixel_aspect=pixel_aspect, active=active, lut=lut)
        swap = look_swapped(_working_samples(alone))
        if swap:
            notes.append(
                f"Occlusions show that the eyes are swapped, so the left eye is {reel.origin('right')};"
                " --no-swap-eyes takes them as they come."
            )
    return _Examined(reel.model_copy(update={"swapped": reel.swapped != bool(swap)}), pixel_aspect, active, notes)


def _working_samples(film: Film) -> list[Plates]:
    """Read a one-reel film's samples again at the working size. Kept at full size, they could take gigabytes."""
    samples = _survey(film.reels[0], film.lut)
    return [tuple(to_working(film, eye) for eye in plates) for plates in samples]


def _sample(reel: Reel, count: int, lut: Lut | None) -> Iterator[Plates]:
    """Yield about `count` intact frames, evenly spread and clear of the leader and the credits."""
    step = -(-reel.frame_count // count)
    for plates in read_reel(reel, range(step // 2, reel.frame_count, step), reel.eyes, lut):
        if not isinstance(plates, DamagedFrameError):
            yield plates


def _survey(reel: Reel, lut: Lut | None) -> Iterator[Plates]:
    """Yield the frames that the film is judged by. If the first few are mostly blank, look for more that are not."""
    showing = 0
    for plates in _sample(reel, _SAMPLES, lut):
        showing += _shows_something(plates)
        yield plates
    if showing < _SAMPLES // 2 and reel.frame_count > _SAMPLES:
        yield from islice(filter(_shows_something, _sample(reel, _CLOSER_SAMPLES, lut)), _SAMPLES - showing)


def _shows_something(plates: Plates) -> bool:
    return bool(plates[0][::4, ::4].std(axis=(0, 1)).max() >= 2)


def _grey(plates: Plates) -> Plates:
    return tuple(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in plates)


def _active(reel: Reel, samples: list[Plates], lut: Lut | None) -> Rectangle:
    active = find_active(chain(*samples), reel.size)
    count = reel.frame_count // _BAR_CHECK_EVERY
    if (active.width, active.height) == reel.size or count <= _SAMPLES:
        return active
    return find_active(chain.from_iterable(chain(samples, map(_grey, _sample(reel, count, lut)))), reel.size)


def _check_reels(examined: list[_Examined]) -> None:
    def form(each: _Examined) -> str:
        eyes = "stereo" if len(each.reel.eyes) == 2 else "mono"
        return f"{eyes} at {_size_text(each.reel.size)} with a pixel aspect of {float(each.pixel_aspect):.4g}"

    first = examined[0]
    for other in examined[1:]:
        if form(other) != form(first):
            raise InputError(
                f"The reels differ: {first.reel.origin('left')} is {form(first)},"
                f" and {other.reel.origin('left')} is {form(other)}."
            )


def _place_reels(reels: list[Reel], rate: Fraction, settings: MediaSettings, notes: list[str]) -> tuple[Reel, ...]:
    """Give each reel its indices, numbers and timecode. It keeps its own numbers unless an earlier reel has them."""
    placed: list[Reel] = []
    for reel in reels:
        before = placed[-1] if placed else None
        numbered = next((source for source in reel.sources if not isinstance(source, Movie)), None)
        number = numbered.first_number if numbered else 0
        if before is None:
            number = number if settings.first_frame is None else settings.first_frame
        elif number < (following := before.first_number + before.frame_count) or settings.first_frame is not None:
            number = following
            if numbered and number != numbered.first_number:
                notes.append(
                    f"The frames of {reel.origin('left')} are numbered on from {number}, after the reel before."
                )

        own = next((source.timecode for source in reel.sources if _is_set(source.timecode)), None)
        stated = (None if before else settings.timecode) if settings.timecode else own
        clock: dict[str, object] = {"first_timecode": max(number, 0)}
        if before and before.has_timecode:
            clock = before.model_dump(include={"drop_frame", "has_timecode"})
            clock["first_timecode"] = before.first_timecode + before.frame_count
        if stated:
            drop = is_drop_frame(stated, rate)
            try:
                clock = {"first_timecode": to_frames(stated, rate, drop=drop), "drop_frame": drop, "has_timecode": True}
            except ValueError as error:
                raise InputError(
                    f"{reel.origin('left')} cannot start at its timecode: {error}; give --rate or --timecode."
                ) from error
        placed.append(reel.model_copy(update={"start": before.stop if before else 0, "first_number": number, **clock}))
    return tuple(placed)


def _is_set(timecode: str | None) -> bool:
    """Tell whether a timecode says anything.

    Programs write zeros when they have none, but with a semicolon they still say that it is drop-frame.
    """
    return timecode not in (None, "", "00:00:00:00")


def _size_text(size: tuple[int, int]) -> str:
    return f"{size[0]}×{size[1]}"
