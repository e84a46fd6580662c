"""What a worker does as it starts."""

import importlib
import signal


def dask_setup(_worker: object) -> None:
    """Prepare a worker. Dask calls a preloaded module's function of this name."""
    # Ctrl-C reaches every process of the terminal, but it is for the command to close its workers, in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Now, while the Prefect server is starting too, and not when the first task comes.
    importlib.import_module("stereoroto.tasks.steps")
