"""The report of `stereoroto probe`: what was understood of the footage, before a night is spent on it."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stereoroto.core.media.editorial.cuts import read_cuts
from stereoroto.core.media.editorial.shots import FIND
from stereoroto.core.media.film import Film, Reel
from stereoroto.core.media.readers.movie import Movie


def print_probe(console: Console, film: Film, cuts: str | None) -> None:
    """Print a film's facts, and the shots of its cut list if it has one. Raises InputError for a bad list."""
    notes = list(film.notes)
    shots = read_cuts(cuts, film, notes) if cuts and cuts != FIND else []
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold", no_wrap=True)
    facts.add_column(overflow="fold")
    for label, value in [*_facts(film), *(("note", note) for note in notes)]:
        # As Text, a path with brackets in it is not taken for markup.
        facts.add_row(label, Text(value))
    console.print(facts)
    if shots:
        table = Table("shot", "frames", "timecode", "length", box=None, pad_edge=False)
        for shot in shots:
            cells = shot.name, *_extent(film, shot.start, shot.stop), str(shot.stop - shot.start)
            table.add_row(*map(Text, cells))
        console.print()
        console.print(table)


def _facts(film: Film) -> Iterator[tuple[str, str]]:
    (width, height), active = film.size, film.active
    numbers, timecodes = _extent(film, 0, film.frame_count)
    yield "film", f"{film.name}, {'stereo' if len(film.eyes) == 2 else 'mono'}"
    yield "frames", f"{film.frame_count:,}, numbered {numbers}"
    yield "rate", f"{float(film.rate):.5g}" + (f" ({film.rate})" if film.rate.denominator > 1 else "")
    yield "timecode", timecodes + ("" if film.reels[0].has_timecode else ", counted from the frame numbers")
    aspect = "" if film.pixel_aspect == 1 else f", pixel aspect {float(film.pixel_aspect):.4g}"
    yield "picture", f"{width}×{height}{aspect}"
    if (active.width, active.height) != film.size:
        yield "without bars", f"{active.width}×{active.height} at {active.x}, {active.y}"
    yield "analysed at", "{}×{}".format(*film.working_size)
    for place, reel in enumerate(film.reels, 1):
        if len(film.reels) > 1:
            yield f"reel {place}", ", ".join(_extent(film, reel.start, reel.stop))
        yield from _reel_facts(film, reel)


def _reel_facts(film: Film, reel: Reel) -> Iterator[tuple[str, str]]:
    for eye in reel.eyes:
        yield f"{eye} eye" if len(reel.eyes) == 2 else "source", reel.origin(eye)
    source = reel.sources[0]
    form = [source.codec]
    if isinstance(source, Movie):
        if source.fields != "progressive":
            form.append(f"interlaced, {source.fields} field first")
        if any(source.orientation.model_dump().values()):
            form.append("turned upright")
    yield "format", ", ".join(form)
    if film.lut:
        yield "colour", f"{f'{reel.colourspace} of' if film.lut.colourspace else 'through'} {film.lut.location}"
    else:
        yield "colour", reel.colourspace


def _extent(film: Film, start: int, stop: int) -> tuple[str, str]:
    return f"{film.number(start)}-{film.number(stop - 1)}", f"{film.timecode(start)} to {film.timecode(stop - 1)}"
