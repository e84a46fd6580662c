"""The Prefect server and the Dask cluster that a command uses: the ones that it is given, or else its own."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx
from distributed import Client
from prefect import get_client
from prefect import settings as prefect
from prefect.events.worker import EventsWorker
from prefect_dask import DaskTaskRunner

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.proxies import bypass_proxies
from stereoroto.flows.cluster import fitting_workers, local_cluster
from stereoroto.flows.server import Server, is_loopback, prefect_server


@contextmanager
def engine(scheduler: str | None, workers: int | None) -> Iterator[DaskTaskRunner]:
    """Give a task runner for the named scheduler or a local cluster, with a private Prefect server if none is set."""
    check_engine(scheduler, workers)
    with ExitStack() as stack:
        # The server starts while the workers do.
        server = None if _api_url() else stack.enter_context(private_server())
        if scheduler:
            runner = DaskTaskRunner(address=scheduler)
        else:
            cluster = stack.enter_context(local_cluster(workers))
            runner = DaskTaskRunner(address=cluster.scheduler_address, client_kwargs={"security": cluster.security})
        if server:
            server.wait_until_ready()
        yield runner


@contextmanager
def private_server() -> Iterator[Server]:
    """Start a Prefect server for one command, with a password that nobody else knows and a temporary database."""
    login = f"stereoroto:{secrets.token_urlsafe()}"
    with prefect_server(login) as server:
        private: dict[Any, object] = {
            prefect.PREFECT_API_URL: server.api_url,
            prefect.PREFECT_API_AUTH_STRING: login,
            prefect.PREFECT_LOGGING_TO_API_ENABLED: False,
            prefect.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
        }
        with prefect.temporary_settings(private):
            try:
                yield server
            finally:
                # Left for Python's exit, the last events would be sent again and again to a server that is gone.
                EventsWorker.drain_all(timeout=10)


def check_engine(scheduler: str | None, workers: int | None) -> None:
    """Raise InputError unless the server and the scheduler that were named are there, and safe to use."""
    if _api_url():
        check_server()
    count_workers(scheduler, workers)


def count_workers(scheduler: str | None, workers: int | None) -> int:
    """Count the tasks that could run at once, on the named scheduler or else on this machine."""
    if scheduler and workers:
        raise InputError("--workers sizes a cluster on this machine, so it cannot go with --scheduler.")
    return max(_count_threads(scheduler), 1) if scheduler else workers or fitting_workers()


def check_server() -> None:
    """Raise InputError unless the Prefect server answers and accepts the login."""
    bypass_proxies(_api_url() or "")
    where = urlsplit(_api_url() or "").netloc.rpartition("@")[2]
    try:
        with get_client(sync_client=True) as client:
            client.hello().raise_for_status()
    except httpx.HTTPError as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == httpx.codes.UNAUTHORIZED:
            raise InputError(f"The Prefect server at {where} wants its login in PREFECT_API_AUTH_STRING.") from error
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise InputError(
                f"The certificate of {where} is not trusted, or is for another name; set STEREOROTO_SECRETS to the"
                " farm's secrets, and see docs/farm.md."
            ) from error
        hint = (
            " Beyond loopback, its address starts with https."
            if (_api_url() or "").startswith("http:") and not is_loopback(where)
            else ""
        )
        raise InputError(f"No Prefect server answers at {where}; `stereoroto serve` starts one.{hint}") from error


def check_encrypted(scheduler: str) -> None:
    """Raise InputError if a scheduler beyond loopback has no TLS, since every task carries Prefect's login."""
    if not scheduler.startswith("tls://") and not is_loopback(scheduler):
        raise InputError(f"{scheduler} is not on loopback, so it must be a tls:// address; see docs/farm.md.")


def _count_threads(scheduler: str) -> int:
    check_encrypted(scheduler)
    try:
        with Client(scheduler, timeout=10, set_as_default=False) as client:
            threads = client.nthreads()
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        hint = ", or its certificate is not in Dask's settings" if scheduler.startswith("tls://") else ""
        raise InputError(f"No Dask scheduler answers at {scheduler}{hint}.") from error
    if not all(map(is_loopback, (scheduler, *threads))) and not _api_url():
        raise InputError("Workers on other machines need a Prefect server that they can reach; set PREFECT_API_URL.")
    return sum(threads.values())


def _api_url() -> str | None:
    return prefect.get_current_settings().api.url
