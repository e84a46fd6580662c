"""`stereoroto review`."""

import signal
from typing import Annotated

import typer

from stereoroto.core.base.errors import InputError
from stereoroto.flows.commands import options


def review(
    store: options.StoreArgument,
    *,
    output: Annotated[str | None, typer.Option("--output", "-o", help="Write the page into this folder.")] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the page on this machine, to make fixes on it.")
    ] = False,
    host: Annotated[
        str, typer.Option(help="For --serve in a container whose port is published on loopback.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="For --serve. By default, any that is free.", min=0, max=65535)] = 0,
    shots: options.Shots = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
) -> None:
    """Look through the shots, the worst first, and fix what is wrong."""
    if serve == (output is not None):
        raise InputError("Give either -o and a folder to write the page to, or --serve.")
    from stereoroto.flows.review import recompute_until_interrupted, serving, write_review

    if output is not None:
        page, failures = write_review(store, output, shots=shots, scheduler=scheduler, workers=workers)
        print(f"Open {page}", *(f"{shot} has no pictures: {why}" for shot, why in failures.items()), sep="\n")
        raise typer.Exit(1 if failures else 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(store, shots=shots, host=host, port=port) as served:
        print(
            f"Open {served.url}\nAnyone on this machine who has that address can make fixes. Ctrl-C stops.", flush=True
        )
        recompute_until_interrupted(served, scheduler, workers)
