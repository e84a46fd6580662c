"""`stereoroto shots`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from stereoroto.core.base.errors import InputError
from stereoroto.flows.commands import console, options

Names = Annotated[str, typer.Argument(help="The shots, as in sh0010,sh0040-sh0070,12A_*.")]

shots = typer.Typer(help="See what a rerun changed, and approve shots or roll them back.", no_args_is_help=True)


@shots.command()
def changes(store: options.StoreArgument) -> None:
    """Rank the shots by how much each result differs from the one that it replaced."""
    from stereoroto.core.pipeline.status import by_change, film_status
    from stereoroto.core.store.layout import Store
    from stereoroto.flows.report import print_changes

    if changed := by_change(film_status(Store.open(store))):
        print_changes(console, changed)
    else:
        print("No shot has been redone.")


@shots.command()
def lock(store: options.StoreArgument, names: Names) -> None:
    """Approve shots: no run replaces their results."""
    from stereoroto.core.store.history import lock_shots

    _apply(lock_shots, store, names, "Locked")


@shots.command()
def unlock(store: options.StoreArgument, names: Names) -> None:
    """Let runs bring shots up to date again."""
    from stereoroto.core.store.history import unlock_shots

    _apply(unlock_shots, store, names, "Unlocked", retired=True)


@shots.command("send-back")
def return_shots(
    store: options.StoreArgument, names: Names, note: Annotated[str, typer.Option(help="What is wrong.")]
) -> None:
    """Send shots back with a note, which stays until they are approved."""
    from stereoroto.core.store.history import send_back
    from stereoroto.core.store.layout import Store
    from stereoroto.core.store.lock import SharedHold
    from stereoroto.flows.report import plural

    opened = Store.open(store)
    send_back(opened, chosen := opened.select(None, names), note, SharedHold(opened.location))
    print(f"Sent back {plural(len(chosen), 'shot')}.")


@shots.command()
def rollback(store: options.StoreArgument, names: Names) -> None:
    """Go back to the shots' results before, and lock them."""
    from stereoroto.core.store.history import roll_back

    _apply(roll_back, store, names, "Rolled back and locked")


def _apply(action: Callable[[Any, Any], None], location: str, names: str, done: str, *, retired: bool = False) -> None:
    """Do something to the named shots. With `retired`, the name may be that of a locked shot that has left the edit."""
    from stereoroto.core.store.layout import Store
    from stereoroto.core.store.lock import writable
    from stereoroto.flows.report import plural

    with Store.held(location) as store, writable(store.location):
        if not store.root.shots:
            raise InputError(f"No shots have been found in {store.location} yet.")
        chosen = [shot for shot in store.root.retired if retired and shot.name == names and store.record(shot).locked]
        chosen = chosen or store.select(None, names)
        action(store, chosen)
    print(f"{done} {plural(len(chosen), 'shot')}.")
