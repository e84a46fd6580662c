"""`stereoroto run`."""

import sys
import time
from typing import TYPE_CHECKING, Annotated

import typer

from stereoroto.flows.commands import console, options

if TYPE_CHECKING:
    from stereoroto.flows.request import Request

Store = Annotated[str, typer.Option("--output", "-o", help="The store: a folder or an fsspec URL.")]
Quality = Annotated[str | None, typer.Option(help="draft, standard or best. A new shot is standard.")]
Models = Annotated[
    str | None, typer.Option(help="classic, or a folder that `train` made, in place of the networks.", metavar="FOLDER")
]
Exemplar = Annotated[
    str | None, typer.Option(help="Follow only the performer whom `exemplar make` described.", metavar="FILE")
]
Find = Annotated[str | None, typer.Option(help="The detector's classes to matte, as in person,horse,car.")]
First = Annotated[str | None, typer.Option(help="Shots to do before the others, named as for --shots.")]
Reset = Annotated[bool, typer.Option("--reset", help="Forget the options and the cut list that the store has kept.")]
Timeout = Annotated[
    float | None,
    typer.Option(help="Minutes before one stage of one batch counts as hung: 30 by default.", min=0.01, max=10_000),
]
Exports = Annotated[
    list[str] | None, typer.Option("--export", help="Export in this format. Give it once for each.", metavar="FORMAT")
]
ExportTo = Annotated[str | None, typer.Option(help="The folder for --export.", metavar="FOLDER")]


def run(
    left: options.Left,
    right: options.Right = None,
    *,
    store: Store,
    quality: Quality = None,
    config: options.Config = None,
    models: Models = None,
    exemplar: Exemplar = None,
    find: Find = None,
    frames: options.Frames = None,
    shots: options.Shots = None,
    first: First = None,
    reset: Reset = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only tell what would be computed, and why.")] = False,
    exports: Exports = None,
    export_to: ExportTo = None,
    timeout: Timeout = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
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
    """Matte every person in a film, or in many plates. Run it again to resume, or to bring the store up to date."""
    started = time.monotonic()
    from stereoroto.core.pipeline.choices import Choices
    from stereoroto.core.pipeline.settings import choices
    from stereoroto.flows.api import carry_out
    from stereoroto.flows.plans import RunStoppedError
    from stereoroto.flows.report import print_notes, print_summary
    from stereoroto.flows.request import Request, prepare

    media = options.given(packing=packing, swap_eyes=swap_eyes, colourspace=colourspace, lut=lut, rate=rate)
    media |= options.given(
        timecode=timecode, first_frame=first_frame, pixel_aspect=pixel_aspect, ocio=ocio, layer=layer
    )
    request = Request(
        reels=((left, right), *((reel, None) for reel in reels or ())),
        store=store,
        choices=Choices.typed(config, choices(quality, models, exemplar, find) | {"media": media}),
        reset=reset,
        exports=tuple(exports or ()),
        **options.given(cuts=cuts, frames=frames, shots=shots, first=first, timeout=timeout, export_to=export_to),
    )
    try:
        if dry_run:
            return _print_dry_run(request, scheduler, workers)
        prepared = prepare(request)
        print_notes(console, told := prepared.intake.notes)  # Now, while a wrong guess has cost nothing.
        summary = carry_out(prepared, scheduler, workers)
        summary = summary.model_copy(update={"notes": [note for note in summary.notes if note not in told]})
    except RunStoppedError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        print("Interrupted; what was done is kept, and the same command resumes.", file=sys.stderr)
        raise
    print_summary(console, summary, time.monotonic() - started)
    raise typer.Exit(0 if summary.succeeded else 1)


def _print_dry_run(request: Request, scheduler: str | None, workers: int | None) -> None:
    from stereoroto.core.pipeline.forecast import check_space, forecast
    from stereoroto.core.pipeline.status import film_status
    from stereoroto.flows.engine import count_workers
    from stereoroto.flows.report import print_forecast, print_notes
    from stereoroto.flows.request import prepare
    from stereoroto.flows.summary import notes_of

    prepared = prepare(request)
    # With nothing to match new pictures to, the forecast need not read them.
    store = prepared.rehearsed(scans=bool(prepared.store.root.plates))
    is_guessed = not store.root.plates[0].chunks if store.root.plates else True
    shots = [shot for shot in store.root.shots if shot.recipe] if is_guessed else request.chosen(store)
    print_notes(console, [*notes_of(prepared, store), *(f"{name}: {why}" for name, why in store.root.refused.items())])
    changed = [one for one in film_status(store, shots) if one.locked and one.state == "stale"]
    print_notes(console, [f"{one.name} is approved, and keeps its result; {one.reason}." for one in changed])
    print_forecast(console, store.root.name, forecast(store, shots), count_workers(scheduler, workers))
    check_space(store, shots)
