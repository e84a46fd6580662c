"""`stereoroto submit`."""

import os
import time
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import typer

from stereoroto.core.base.errors import InputError
from stereoroto.flows.commands import options
from stereoroto.flows.commands.run import Exemplar, Find, First, Models, Quality, Reset, Store, Timeout
from stereoroto.flows.commands.serve import find_server


def submit(
    left: options.Left,
    right: options.Right = None,
    *,
    store: Store,
    quality: Quality = None,
    config: options.Config = None,
    models: Models = None,
    exemplar: Exemplar = None,
    find: Find = None,
    cuts: options.Cuts = None,
    reels: options.Reels = None,
    frames: options.Frames = None,
    shots: options.Shots = None,
    first: First = None,
    reset: Reset = False,
    timeout: Timeout = None,
    once: Annotated[bool, typer.Option("--once", help="Keep the film off the schedule, or take it off.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the run, and exit 1 unless it completes.")] = False,
) -> None:
    """Hand a film to `stereoroto serve`, or to the server at PREFECT_API_URL, and register it for reruns."""
    from stereoroto.flows.credentials import read_login, trust_server

    find_server()
    trust_server()
    os.environ["PREFECT_API_AUTH_STRING"] = os.environ.get("PREFECT_API_AUTH_STRING") or read_login()
    from prefect.deployments import run_deployment
    from prefect.exceptions import ObjectNotFound

    from stereoroto.core.media.editorial.cuts import locate_cuts
    from stereoroto.core.media.locations import locate
    from stereoroto.core.pipeline.settings import load_settings
    from stereoroto.flows.deployments import SUBMITTED
    from stereoroto.flows.engine import check_server
    from stereoroto.flows.request import check_footage
    from stereoroto.flows.submission import Submission

    paths = options.given(left=left, right=right, store=store, config=config, exemplar=exemplar)
    cuts = cuts and locate_cuts(cuts)
    if models and Path(models).expanduser().is_dir():
        models = locate(models)
    film = Submission(
        **{name: locate(path) for name, path in paths.items()},
        reels=[locate(reel) for reel in reels or ()],
        quality=load_settings(None, {"quality": quality}).quality if quality else None,
        **options.given(
            models=models, find=find, cuts=cuts, reset=reset, frames=frames, shots=shots, first=first, timeout=timeout
        ),
    )
    check_server()
    # Checking the footage here reports a mistake now, and not in the morning.
    name = check_footage(film.request())[1].name
    parameters = {"film": film.model_dump(exclude_defaults=True), "keep_up_to_date": not once}
    try:
        run: Any = run_deployment(SUBMITTED, parameters=parameters, flow_run_name=name, timeout=0)
    except ObjectNotFound as error:
        raise InputError("The server has no deployments of stereoroto; `stereoroto serve flows` adds them.") from error
    ui = os.environ["PREFECT_API_URL"].removesuffix("/api")
    print(f"Submitted {name}: {ui}/v2/runs/flow-run/{run.id}", flush=True)
    if wait:
        raise typer.Exit(_await(run.id))


def _await(run: UUID) -> int:
    """Wait for a flow run to end, print its state, and return the exit status."""
    from prefect import get_client

    with get_client(sync_client=True) as client:
        while not ((state := client.read_flow_run(run).state) and state.is_final()):
            time.sleep(2)
    print(f"{state.name}. {state.message or ''}".strip())
    return 0 if state.is_completed() else 1
