"""`stereoroto clean`."""

from typing import Annotated

import typer

from stereoroto.flows.commands import options


def clean(
    store: options.StoreArgument,
    *,
    keep: Annotated[int, typer.Option(help="Earlier results of each shot to keep, for rolling back.", min=0)] = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only tell how much would be removed.")] = False,
) -> None:
    """Remove old results. Current results, unfinished work and fixes stay."""
    from stereoroto.core.pipeline import cleaning
    from stereoroto.core.pipeline.forecast import in_bytes
    from stereoroto.core.store.layout import Store
    from stereoroto.core.store.lock import writable
    from stereoroto.flows.report import plural

    with Store.held(store) as held, writable(held.location):
        cleared = cleaning.clean(held, keep=keep, dry_run=dry_run)
    done = "Would remove" if dry_run else "Removed"
    print(f"{done} {plural(cleared.outputs, 'old stage output')}, of {in_bytes(cleared.size)}.")
