"""`stereoroto models`."""

from pathlib import Path
from typing import Annotated

import typer

from stereoroto.flows.commands import options

models = typer.Typer(help="Fetch the models, list them, or use a folder of them.", no_args_is_help=True)


@models.command()
def fetch(
    folder: Annotated[Path | None, typer.Argument(help="Copy them here too, for machines with no network.")] = None,
    config: options.Config = None,
) -> None:
    """Download the models now, and not in the first run."""
    from stereoroto.core.models.weights import copy_to_folder, resolve
    from stereoroto.core.pipeline.settings import load_settings

    for job, source in load_settings(config).models:
        weights = resolve(source)
        print(f"{job}: {copy_to_folder(weights, folder) if folder else weights.folder()}")


@models.command("list")
def list_models(config: options.Config = None) -> None:
    """Tell which models a run would use, and where they lie. Nothing is downloaded."""
    from stereoroto.core.models.weights import local_copy
    from stereoroto.core.pipeline.settings import load_settings

    for job, source in load_settings(config).models:
        print(f"{job}: {source}\n  {local_copy(source) or 'not fetched yet'}")


@models.command()
def use(folder: Annotated[Path, typer.Argument(help="A folder that `stereoroto models fetch FOLDER` filled.")]) -> None:
    """Take the models from a folder from now on, with no network."""
    from stereoroto.core.models.weights import use_folder

    print(f"Models now come from {use_folder(folder)}")
