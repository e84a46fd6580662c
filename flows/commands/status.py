"""`stereoroto status`."""

import json
from typing import Annotated

import typer

from stereoroto.flows.commands import console, options


def status(
    store: options.StoreArgument, *, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Tell what is done, stale or failed, and why."""
    from stereoroto.core.pipeline.conform.notes import unapplied
    from stereoroto.core.pipeline.status import film_status
    from stereoroto.core.store.layout import Store
    from stereoroto.flows.report import print_notes, print_status

    opened = Store.open(store)
    shots, notes = film_status(opened), list(unapplied(opened))
    if as_json:
        print(
            json.dumps(
                {"film": opened.root.name, "shots": [shot.model_dump() for shot in shots], "notes": notes}, indent=2
            )
        )
    else:
        print_notes(console, notes)
        print_status(console, opened.root.name, shots)
    raise typer.Exit(1 if any(shot.state == "failed" for shot in shots) else 0)
