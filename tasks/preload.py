"""What a worker does as it starts."""

import gc
import importlib
import signal
from typing import Any

from stereoroto.core.models.cards import own_card
from stereoroto.tasks.tls import isolate_tls_errors

HAS_GPU = "stereoroto-gpu"
"""What a worker tells its scheduler: whether it has a seat on a GPU."""


def dask_setup(worker: Any) -> None:
    """Prepare a worker. Dask calls a preloaded module's function of this name."""
    isolate_tls_errors()
    # Ctrl-C reaches every process of the terminal, but it is for the command to close its workers, in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Now, while the Prefect server is starting too, and not when the first task comes.
    gc.disable()  # What is imported lasts, so searching it for garbage would only take time.
    for module in ("prefect.task_engine", "stereoroto.tasks.steps"):
        importlib.import_module(module)
    gc.enable()
    worker.startup_information[HAS_GPU] = lambda _: own_card() is not None
