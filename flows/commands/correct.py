"""`stereoroto correct`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from stereoroto.core.base.errors import InputError
from stereoroto.flows.commands import options

if TYPE_CHECKING:
    from stereoroto.core.review.builder import FixBuilder
    from stereoroto.core.store.catalogue import StoredShot
    from stereoroto.core.store.layout import Store


class _AnyOrder(TyperGroup):
    """Takes the group's own options wherever they stand."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own, others, words = [], [], iter(args)
        for word in words:
            if word.partition("=")[0] in ("--scheduler", "--workers"):
                own += [word] if "=" in word else [word, *islice(words, 1)]
            else:
                others += [word, *words] if word == "--" else [word]
        return super().parse_args(ctx, own + others)


correct = typer.Typer(cls=_AnyOrder, no_args_is_help=True, help="Make an artist's fix, and recompute its shot.")

Person = Annotated[str, typer.Argument(help="A name or an id.")]
Owner = Annotated[str | None, typer.Option("--person", help="A name or an id. Without it, a missed person is added.")]
Frame = Annotated[int, typer.Option(help="The frame's number.")]
AnyFrame = Annotated[int | None, typer.Option("--frame", help="A frame of the shot, in place of --shot.")]
ShotName = Annotated[str | None, typer.Option("--shot", "--shots", help="The shot, if the film has several.")]
Start = Annotated[int | None, typer.Option("--from", help="Only from this frame on.")]
EyeName = Annotated[str, typer.Option("--eye", help="left or right.")]
Inside = Annotated[
    list[str] | None, typer.Option("--at", metavar="X,Y", help="A pixel of the region, from the top left.")
]
Outside = Annotated[list[str] | None, typer.Option("--not-at", metavar="X,Y", help="A pixel that is not of it.")]
Corners = Annotated[str | None, typer.Option("--box", metavar="X,Y,X,Y", help="Two corners of a box around it.")]
Later = Annotated[bool, typer.Option("--later", help="Only keep the fix; the next fix or run recomputes the shot.")]


@dataclass(frozen=True)
class _Invocation:
    store: str
    scheduler: str | None
    workers: int | None


@correct.callback()
def _open(
    context: typer.Context,
    store: options.StoreArgument,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
) -> None:
    context.obj = _Invocation(store, scheduler, workers)


@correct.command()
def name(
    context: typer.Context,
    person: Person,
    name: str,
    shot: ShotName = None,
    frame: AnyFrame = None,
    later: Later = False,
) -> None:
    """Name a person."""
    _fix(context, shot, frame, later, lambda builder, _: (builder.name(person, name, frame),))


@correct.command()
def drop(
    context: typer.Context,
    person: Person,
    shot: ShotName = None,
    frame: AnyFrame = None,
    start: Start = None,
    later: Later = False,
) -> None:
    """Take someone out of the shot's mattes."""
    _fix(context, shot, frame if start is None else start, later, lambda builder, _: (builder.drop(person, start),))


@correct.command()
def merge(
    context: typer.Context,
    person: Person,
    into: Person,
    shot: ShotName = None,
    frame: AnyFrame = None,
    start: Start = None,
    later: Later = False,
) -> None:
    """Make two tracks one person, who has the second's id."""
    _fix(
        context,
        shot,
        frame if start is None else start,
        later,
        lambda builder, _: (builder.merge(person, into, start),),
    )


@correct.command()
def split(context: typer.Context, person: Person, frame: Frame, shot: ShotName = None, later: Later = False) -> None:
    """From a frame on, the track is someone else."""
    _fix(context, shot, frame, later, lambda builder, _: (builder.split(person, frame),))


@correct.command()
def swap(
    context: typer.Context, person: Person, other: Person, frame: Frame, shot: ShotName = None, later: Later = False
) -> None:
    """From a frame on, each of two people has the other's track."""
    _fix(context, shot, frame, later, lambda builder, _: (builder.swap(person, other, frame),))


@correct.command()
def add(
    context: typer.Context,
    frame: Frame,
    person: Owner = None,
    prop: Annotated[str | None, typer.Option(help="Add a thing, under this name.", metavar="NAME")] = None,
    inside: Inside = None,
    outside: Outside = None,
    box: Corners = None,
    eye: EyeName = "left",
    shot: ShotName = None,
    later: Later = False,
) -> None:
    """Add a region to a person, or add a missed person or a prop."""
    _fix(context, shot, frame, later, partial(_click, "add", person, frame, eye, inside, outside, box, prop=prop))


@correct.command()
def remove(
    context: typer.Context,
    frame: Frame,
    person: Annotated[str, typer.Option(help="A name or an id.")],
    inside: Inside = None,
    outside: Outside = None,
    box: Corners = None,
    eye: EyeName = "left",
    shot: ShotName = None,
    later: Later = False,
) -> None:
    """Take a region out of a person's matte."""
    _fix(context, shot, frame, later, partial(_click, "remove", person, frame, eye, inside, outside, box))


@correct.command()
def paint(
    context: typer.Context,
    picture: Annotated[str, typer.Argument(help="A PNG, TIFF or EXR file of the film's size.")],
    frame: Frame,
    person: Owner = None,
    eye: EyeName = "left",
    shot: ShotName = None,
    later: Later = False,
) -> None:
    """Give a person's whole matte on one frame."""
    from stereoroto.core.fixes.painted_file import LARGEST, read_painting
    from stereoroto.core.media.locations import locate, read_file, refusing_unreadable

    with refusing_unreadable(picture):
        content = read_file(locate(picture), limit=LARGEST)

    def painted(builder: FixBuilder, store: Store) -> tuple[Any, ...]:
        return builder.paint(person, frame, eye, read_painting(picture, content, builder.shot.film.size))

    _fix(context, shot, frame, later, painted)


@correct.command()
def undo(
    context: typer.Context,
    number: Annotated[int | None, typer.Argument(help="As `list` gives it. By default, the latest.")] = None,
    later: Later = False,
) -> None:
    """Take a fix back. It stays in the store."""
    _set_undone(context, number, later, undone=True)


@correct.command()
def redo(context: typer.Context, number: int, later: Later = False) -> None:
    """Make a fix that was undone count again."""
    _set_undone(context, number, later, undone=False)


@correct.command("list")
def list_fixes(
    context: typer.Context,
    shots: Annotated[
        str | None, typer.Option("--shot", "--shots", help="Only these, as in sh0010,sh0040-sh0070.")
    ] = None,
) -> None:
    """List the fixes, and the people of the shots that are asked for."""
    from stereoroto.core.review.rows import read_rows
    from stereoroto.core.store.fixes import Fixes
    from stereoroto.core.store.reading import FilmResult

    film = FilmResult(context.obj.store)
    chosen = film.store.select(None, shots)
    rows = [row for row in read_rows(film.store, chosen) if row.fixes or shots or len(chosen) == 1]
    for row in rows:
        people = film[row.name].names.items() if row.folder else ()
        print(f"{row.name}: " + (", ".join(f"{person} {name}" for person, name in people) or "nobody"))
        for fix in row.fixes:
            undone, lost = " (undone)" if fix.undone else "", " (finds nobody)" if fix.lost else ""
            print(
                f"  fix {fix.number}: {fix.summary}{undone}{lost}"
                + (" (frames {} to {})".format(*fix.reach) if fix.reach else "")
            )
    unplaced = [] if shots else Fixes(film.store).unplaced()
    for entry in unplaced:
        print(f"fix {entry.number}: {entry.fix.summary} (its pictures are in no shot)")
    if not (unplaced or any(row.fixes for row in rows)):
        print("There are no fixes.")


def _click(
    kind: Literal["add", "remove"],
    person: str | None,
    frame: int,
    eye: str,
    inside: list[str] | None,
    outside: list[str] | None,
    box: str | None,
    builder: FixBuilder,
    store: Store,
    prop: str | None = None,
) -> tuple[Any, ...]:
    from stereoroto.core.pipeline.recipe import Recipe

    return builder.click(
        Recipe.of(store, builder.shot.whole).methods.tracker.segmenter,
        kind,
        person,
        frame,
        eye,
        inside=[_numbers(point, "480,270") for point in inside or ()],
        outside=[_numbers(point, "480,270") for point in outside or ()],
        box=_numbers(box, "400,80,560,500") if box else None,
        prop=prop,
    )


def _numbers(typed: str, example: str) -> Any:
    """Parse as many numbers, with commas between, as `example` has."""
    try:
        numbers = tuple(map(float, typed.split(",")))
    except ValueError:
        numbers = ()
    if len(numbers) != len(example.split(",")) or not all(map(math.isfinite, numbers)):
        raise InputError(f"{typed} is not a place such as {example}.")
    return numbers


def _fix(
    context: typer.Context,
    name: str | None,
    frame: int | None,
    later: bool,
    make: Callable[[FixBuilder, Store], tuple[Any, ...]],
) -> None:
    """Keep a fix, and recompute its shot unless `later`. `make` gives the fix, and its picture if it has one."""
    from stereoroto.core.review.builder import FixBuilder
    from stereoroto.core.store.fixes import add_fix
    from stereoroto.core.store.reading import FilmResult

    film = FilmResult(context.obj.store)
    shot = _shot_for(film.store, name, frame)
    entry = add_fix(film.store, shot, *make(FixBuilder(film.result_of(shot)), film.store))
    print(f"{shot.name}: fix {entry.number} is kept: {entry.fix.summary}.", flush=True)
    _recompute_and_report(context.obj, film.store, [shot], later)


def _shot_for(store: Store, name: str | None, frame: int | None) -> StoredShot:
    """Find the one shot that has a name or a frame. A film of one shot needs neither."""
    if not store.root.shots:
        raise InputError(f"No shot in {store.location} has a result yet.")
    shots = store.select(None if frame is None else str(frame), name)
    if len(shots) > 1:
        raise InputError("A fix is for one shot; say which with --shot, or in a film with --frame.")
    return shots[0]


def _set_undone(context: typer.Context, number: int | None, later: bool, *, undone: bool) -> None:
    from stereoroto.core.store.fixes import set_undone
    from stereoroto.core.store.layout import Store

    store = Store.open(context.obj.store)
    shots, entry = set_undone(store, number, undone=undone)
    names, state = ", ".join(shot.name for shot in shots) or "no shot", "is undone" if undone else "counts again"
    print(f"{names}: fix {entry.number} {state}: {entry.fix.summary}.", flush=True)
    _recompute_and_report(context.obj, store, shots, later)


def _recompute_and_report(invocation: _Invocation, store: Store, shots: Sequence[StoredShot], later: bool) -> None:
    from stereoroto.core.pipeline.relabelling import relabel_now
    from stereoroto.core.review.rows import read_rows
    from stereoroto.core.store.layout import Store

    if shots and not later:
        with Store.held(store.location) as held:
            if left := [shot for shot in shots if not relabel_now(held, shot)]:
                from stereoroto.flows.correct import recompute
                from stereoroto.flows.engine import engine

                with engine(invocation.scheduler, invocation.workers) as runner:
                    recompute(held, left, runner)
    for row in (rows := read_rows(Store.open(store.location), shots)):
        print(f"{row.name} is {row.state}" + (f" ({row.why})" if row.why else "."))
        for fix in (fix for fix in row.fixes if fix.lost and not fix.undone):
            print(f"Fix {fix.number} finds nobody: {fix.summary}.")
        for export in row.stale_exports:
            print(f"Now stale: {export}")
    raise typer.Exit(1 if any(row.state == "failed" for row in rows) else 0)
