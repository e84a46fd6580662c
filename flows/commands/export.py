"""`stereoroto export`."""

from typing import Annotated, Any

import typer

from stereoroto.core.base.errors import InputError
from stereoroto.core.export.formats import NAMES
from stereoroto.flows.commands import options

_FORMATS = f"{', '.join(NAMES[:-1])} or {NAMES[-1]}. Give it once for each."


def export(
    store: options.StoreArgument,
    *,
    formats: Annotated[list[str] | None, typer.Option("--format", help=_FORMATS, metavar="FORMAT")] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", help="The folder to write to.")] = None,
    frames: Annotated[str | None, typer.Option(help="Only these frames or timecodes, as in 1001-1100,1250.")] = None,
    shots: options.Shots = None,
    people: Annotated[
        list[str] | None, typer.Option("--person", help="Only this person, by name or id. Give it once for each.")
    ] = None,
    largest: Annotated[
        int | None, typer.Option(metavar="N", help="Only the N people who fill most of each shot.")
    ] = None,
    min_size: Annotated[
        str | None, typer.Option(metavar="HEIGHT", help="Only those who get this tall, as in 25% or 200px.")
    ] = None,
    parts: Annotated[bool, typer.Option("--parts", help="Add each body part to cryptomatte, exr and png.")] = False,
    tolerance: Annotated[
        float | None, typer.Option(help="Pixels that a spline may stray. More means fewer keys.")
    ] = None,
    eye: Annotated[str | None, typer.Option(help="Only left, or only right.")] = None,
    path: Annotated[
        str | None, typer.Option(help="Each file's path in the folder, as in {shot}/{eye}/{person}.{frame}.png.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and list the exports that are stale.")] = False,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
) -> None:
    """Deliver mattes, splines, tracks and poses. Run it again to resume, or to bring the folder up to date."""
    if check:
        raise typer.Exit(_list_stale(store, output, frames, shots))
    if not formats or output is None:
        raise InputError("An export needs a --format and a folder, given with -o.")
    from stereoroto.core.export.formats import known_format, load_format
    from stereoroto.core.export.options import check_options
    from stereoroto.flows.export import check_export, export

    check_export(formats, output)
    check_options(formats, parts=parts, tolerance=tolerance)
    chosen: dict[str, Any] = {"frames": frames, "shots": shots, "eye": eye, "path": path, "people": people or ()}
    chosen |= {"largest": largest, "min_size": min_size, "scheduler": scheduler, "workers": workers}
    whole = True
    for format in formats:
        own = load_format(known_format(format))
        chosen |= {"parts": parts and own.takes_parts, "tolerance": tolerance if own.splines else None}
        report = export(store, format=format, output=output, **chosen)
        print(*report.lines(), sep="\n")
        whole &= not report.missing
    raise typer.Exit(0 if whole else 1)


def _list_stale(store: str, folder: str | None, frames: str | None, shots: str | None) -> int:
    """Print the stale exports in one folder, or in all, and return the exit status."""
    from pathlib import Path

    from stereoroto.core.media.locations import locate
    from stereoroto.core.pipeline.manifests import ExportFolder, stale_exports
    from stereoroto.core.store.layout import Store

    opened = Store.open(store)
    chosen = opened.select(frames, shots)
    exported = None if folder is None else ExportFolder(opened, Path(locate(folder)))
    if exported is not None and exported.is_empty:
        raise InputError(f"{folder} has no export of this film.")
    stale = stale_exports(opened, chosen) if exported is None else exported.stale(chosen)
    print("\n".join(map(str, stale)) or "No export is stale.")
    return 1 if stale else 0
