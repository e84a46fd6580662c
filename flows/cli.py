"""The command line."""

import atexit
import gc
import importlib
import os
import sys

import typer

from stereoroto.core.base.errors import DamagedFrameError, DamagedStoreError, InputError

_COMMANDS = (
    "run",
    "probe",
    "status",
    "export",
    "review",
    "correct",
    "serve",
    "submit",
    "shots",
    "clean",
    "models",
    "train",
    "evaluate",
    "exemplar",
)

app = typer.Typer(
    help="Mattes, identities, poses and depth order for every person in a 2D or stereo film.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
# Each module has a function, or a group of commands, of its own name.
for name in _COMMANDS:
    command = getattr(importlib.import_module(f"stereoroto.flows.commands.{name}"), name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command()(command)


def main() -> None:
    """Run a command. Bad input ends it with one sentence and the exit status 2."""
    # The terminal has the progress and the summary. Workers inherit this; a server's UI still gets every log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # Imports make a million objects that last. Python would search them for garbage again and again.
    gc.set_threshold(20_000)
    atexit.register(_skip_last_collection)
    try:
        if os.environ.get("PREFECT_API_URL", "").startswith("https:") and os.environ.get("STEREOROTO_SECRETS"):
            _join_farm()
        app()
    except (InputError, DamagedFrameError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except DamagedStoreError as error:
        sys.exit(str(error))


def _skip_last_collection() -> None:
    """Spare Python its search for garbage at exit, which is a quarter of a brief command's time.

    These libraries would then report their own objects as leaks.
    """
    if sys.modules.keys().isdisjoint({"OpenImageIO", "triton"}):
        gc.freeze()


def _join_farm() -> None:
    """Take the login and the certificates from a farm's secrets, unless a login is given or they are yet to be made."""
    from stereoroto.flows.credentials import LOGIN, adopt_secrets, secrets_folder

    if "PREFECT_API_AUTH_STRING" not in os.environ and (secrets_folder() / LOGIN).exists():
        adopt_secrets()
