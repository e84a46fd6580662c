"""The Prefect server and the Dask cluster that a command uses: the ones that it is given, or else its own."""

import logging
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import dask.config
import dask.system
import distributed.system
from distributed import Client, LocalCluster
from prefect import settings as prefect
from prefect.server.api.server import SubprocessASGIServer
from prefect_dask import DaskTaskRunner

from stereoroto.core.errors import InputError

_WORKER_MEMORY = 3 * 2**30
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


@contextmanager
def engine(scheduler: str | None, workers: int | None) -> Iterator[DaskTaskRunner]:
    if scheduler and workers:
        raise InputError("--workers sizes a cluster on this machine, so it cannot go with --scheduler.")
    with ExitStack() as stack:
        if scheduler:
            _check_cluster(scheduler)
        if not prefect.get_current_settings().api.url:
            stack.enter_context(private_server())
        if scheduler:
            yield DaskTaskRunner(address=scheduler)
        else:
            cluster = stack.enter_context(local_cluster(workers))
            yield DaskTaskRunner(address=cluster.scheduler_address, client_kwargs={"security": cluster.security})


@contextmanager
def private_server() -> Iterator[None]:
    """A Prefect server for one command, with a password that nobody else knows and a database that ends with it."""
    password = f"stereoroto:{secrets.token_urlsafe()}"
    with tempfile.TemporaryDirectory(prefix="stereoroto-") as folder, ExitStack() as stack:
        private = {
            prefect.PREFECT_SERVER_DATABASE_CONNECTION_URL: f"sqlite+aiosqlite:///{folder}/prefect.db",
            prefect.PREFECT_SERVER_API_AUTH_STRING: password,
            prefect.PREFECT_API_AUTH_STRING: password,
            prefect.PREFECT_MEMOIZE_BLOCK_AUTO_REGISTRATION: False,
            prefect.PREFECT_LOGGING_TO_API_ENABLED: False,
        }
        stack.enter_context(prefect.temporary_settings(private))
        server = SubprocessASGIServer()
        stack.callback(server.stop)
        server.start(timeout=180)
        with prefect.temporary_settings({prefect.PREFECT_API_URL: server.api_url}):
            yield


@contextmanager
def local_cluster(workers: int | None) -> Iterator[LocalCluster]:
    """A process of one thread for each core. A scheduler runs anyone's code, so even on loopback it wants TLS."""
    fitting = max(min(dask.system.CPU_COUNT, distributed.system.MEMORY_LIMIT // _WORKER_MEMORY), 1)
    environment = dask.config.get("distributed.nanny.pre-spawn-environ") | _ONE_THREAD
    # Dask's low trim threshold has every picture's pages given back and faulted in again.
    environment["MALLOC_TRIM_THRESHOLD_"] = str(2**28)
    environment["MALLOC_MMAP_THRESHOLD_"] = str(2**25)
    options = {"distributed.nanny.pre-spawn-environ": environment, "distributed.worker.profile.enabled": False}
    with (
        dask.config.set(options),
        LocalCluster(
            n_workers=workers or fitting,
            threads_per_worker=1,
            memory_limit=None,
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            # With no dashboard, each still serves a few routes over HTTP, by default on every interface.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _check_cluster(scheduler: str) -> None:
    try:
        with Client(scheduler, timeout=10, set_as_default=False) as client:
            hosts = {urlsplit(address).hostname for address in (client.scheduler.address, *client.nthreads())}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
    if not hosts <= set(_LOOPBACK) and not prefect.get_current_settings().api.url:
        raise InputError("Workers on other machines need a Prefect server that they can reach; set PREFECT_API_URL.")
