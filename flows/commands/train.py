"""`stereoroto train`."""

import sys
from typing import Annotated

import typer

from stereoroto.flows.commands import options

_FEATURES = "hogdisp or hogcomb, beside hog; give it once for each. By default hogcomb, if the clips are stereo."


def train(
    sources: Annotated[list[str], typer.Argument(help="Stores, clip folders, folders of them, or COCO files.")],
    *,
    output: Annotated[str, typer.Option("--output", "-o", help="The model folder.", metavar="FOLDER")],
    features: Annotated[list[str] | None, typer.Option(help=_FEATURES, metavar="NAME")] = None,
    pictures: Annotated[int | None, typer.Option(help="The most to learn from, evenly spread: 800 by default.")] = None,
    held_out: Annotated[
        float | None, typer.Option(help="The share of a store's shots to test on: 0.2 by default.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed and pictures give the same models.")] = 0,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
) -> None:
    """Learn a detector, poses and masks from your own footage, for `run --models`."""
    from stereoroto.flows.plans import LostTaskError, RunStoppedError
    from stereoroto.flows.train import train

    chosen = options.given(
        features=features, pictures=pictures, held_out=held_out, scheduler=scheduler, workers=workers
    )
    try:
        print(train(sources, output=output, seed=seed, **chosen))
    except (RunStoppedError, LostTaskError, OSError) as error:
        sys.exit(f"The training stopped, and {output} is as it was. {error}")
