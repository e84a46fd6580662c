"""`stereoroto export`."""

from typing import Annotated

import typer

from stereoroto.flows.commands import options


def export(
    store: options.StoreArgument,
    *,
    format: Annotated[str, typer.Option(help="dataset or preview.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The folder to write to.")],
    frames: options.Frames = None,
    shots: options.Shots = None,
) -> None:
    """Write a store's results in another form."""
    from stereoroto.flows.export import export

    print(f"Wrote {export(store, format=format, output=output, frames=frames, shots=shots)}")
