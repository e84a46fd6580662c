"""`stereoroto serve`: everything on one machine, or one part of a farm.

Prefect and Dask read their settings from the environment as they are imported, so each command sets it first.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from stereoroto.core.base.errors import InputError
from stereoroto.flows.commands import options

if TYPE_CHECKING:
    from prefect.schedules import Schedule

    from stereoroto.flows.server import Server

PORT, _SCHEDULER_PORT, _LOOPBACK = 4200, 8786, "127.0.0.1"
_ADDRESS_FILE = "address"
_NIGHTLY = "0 19,22,1,4 * * *"
"""In the evening, and again through the night, to resume whatever has died."""

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(help="Prefect's port.", min=0, max=65535)]
SchedulerPort = Annotated[int, typer.Option(help="The Dask scheduler's port.", min=0, max=65535)]
Cron = Annotated[str, typer.Option(help="When to look at the registered films, in this machine's time zone.")]
Tls = Annotated[bool, typer.Option("--tls", help="Serve Prefect over TLS on loopback too. Beyond it, it always is.")]

serve = typer.Typer(invoke_without_command=True)


@serve.callback()
def everything(
    context: typer.Context,
    host: Host = _LOOPBACK,
    port: Port = PORT,
    scheduler_port: SchedulerPort = _SCHEDULER_PORT,
    workers: options.Workers = None,
    cron: Cron = _NIGHTLY,
    tls: Tls = False,
) -> None:
    """Start Prefect's server and UI, a Dask cluster and the deployments. A subcommand starts one part of a farm."""
    if context.invoked_subcommand:
        return
    from stereoroto.flows.credentials import LOGIN, adopt_secrets, make_secrets
    from stereoroto.flows.server import reachable

    folder = make_secrets()
    adopt_secrets()
    _check_free(host, scheduler_port)
    with suppress(KeyboardInterrupt), _prefect_server(host, port, tls=tls) as server:
        os.environ["PREFECT_API_URL"] = server.api_url
        import dask.config
        from distributed import Security

        from stereoroto.flows.cluster import local_cluster

        schedule = _schedule(cron)
        with local_cluster(workers, security=Security(), host=host, port=scheduler_port) as cluster:
            address = f"tls://{reachable(host)}:{cluster.scheduler.port}"
            dask.config.set(scheduler_address=address)
            os.environ["DASK_SCHEDULER_ADDRESS"] = address
            server.wait_until_ready()
            count = len(cluster.workers)
            lines = [
                f"Prefect UI      {server.url}",
                f"Its login       is in {folder / LOGIN}",
                f"Dask scheduler  {address}, with {count} {'worker' if count == 1 else 'workers'}",
            ]
            _serve_flows(schedule, lines)


@serve.command()
def secrets() -> None:
    """Make a farm's passwords and its certificate, unless they exist."""
    from stereoroto.flows.credentials import make_secrets

    print(f"The secrets are in {make_secrets()}")


@serve.command()
def prefect(host: Host = _LOOPBACK, port: Port = PORT, tls: Tls = False) -> None:
    """Prefect's server and UI, behind the farm's login."""
    with suppress(KeyboardInterrupt), _prefect_server(host, port, tls=tls) as server:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        server.wait_until_ready()
        print(f"Prefect UI      {server.url}", flush=True)
        sys.exit(f"Prefect's server ended with status {server.process.wait()}.")


@serve.command()
def scheduler(
    host: Host = _LOOPBACK,
    port: SchedulerPort = _SCHEDULER_PORT,
    http_port: Annotated[
        int | None, typer.Option(help="Answer HTTP here, with nothing but 404, for Dask's operator.", min=1, max=65535)
    ] = None,
) -> None:
    """The Dask scheduler, for holders of the farm's certificate."""
    from stereoroto.flows.credentials import adopt_secrets

    adopt_secrets()
    _check_free(host, port)
    from stereoroto.flows.cluster import run_scheduler

    run_scheduler(host, port, http_port)


@serve.command()
def worker(
    address: Annotated[str, typer.Argument(help="The scheduler, as tls://HOST:PORT.", envvar="DASK_SCHEDULER_ADDRESS")],
    workers: options.Workers = None,
) -> None:
    """Dask workers. They may join and leave at any time."""
    from stereoroto.flows.credentials import adopt_secrets

    adopt_secrets()
    if not address.startswith("tls://"):
        raise InputError(f"The scheduler's address must be as tls://HOST:PORT, which {address} is not.")
    from stereoroto.flows.cluster import run_workers

    run_workers(address, workers)


@serve.command()
def flows(cron: Cron = _NIGHTLY) -> None:
    """The deployments, for the server at PREFECT_API_URL and the cluster at DASK_SCHEDULER_ADDRESS."""
    from stereoroto.flows.credentials import adopt_secrets

    find_server()
    adopt_secrets()
    _serve_flows(_schedule(cron), [])


def find_server() -> None:
    """Unless PREFECT_API_URL is set, set it to the server that this user runs on this machine."""
    from stereoroto.flows.credentials import home

    noted = home() / _ADDRESS_FILE
    os.environ.setdefault("PREFECT_API_URL", noted.read_text() if noted.exists() else f"http://{_LOOPBACK}:{PORT}/api")


@contextmanager
def _prefect_server(host: str, port: int, *, tls: bool) -> Iterator[Server]:
    """Start a lasting server. One with TLS notes its address, as it does not answer at the usual one."""
    from stereoroto.flows.credentials import home, read_login, server_certificate
    from stereoroto.flows.server import is_loopback, prefect_server

    login, noted = read_login(), home() / _ADDRESS_FILE
    certificate = server_certificate(host) if tls or not is_loopback(host) else None
    with prefect_server(login, home=home(), host=host, port=port, certificate=certificate) as server:
        noted.unlink(missing_ok=True)
        if certificate:
            noted.write_text(server.api_url)
        yield server


def _serve_flows(schedule: Schedule, lines: list[str]) -> None:
    import asyncio

    from prefect.runner import Runner

    from stereoroto.flows.deployments import check_scheduler, deployments
    from stereoroto.flows.engine import check_server

    check_scheduler()
    check_server()
    # Paused on the way out, the schedule does not pile up late runs while nothing serves it.
    runner = Runner("stereoroto", pause_on_shutdown=True, query_seconds=3, prefetch_seconds=3)
    for deployment in deployments(schedule):
        runner.add_deployment(deployment)
    lines = [*lines, f"Reruns          at {schedule.cron}, {schedule.timezone}"]
    print(*lines, "Ready for `stereoroto submit`. Ctrl-C stops it.", sep="\n", flush=True)
    with suppress(KeyboardInterrupt):
        asyncio.run(runner.start())


def _schedule(cron: str) -> Schedule:
    from prefect.schedules import Cron
    from tzlocal import get_localzone_name

    try:
        return Cron(cron, timezone=get_localzone_name() or "UTC")
    except ValueError as error:
        raise InputError(f"--cron takes five fields, as in {_NIGHTLY}, and {cron} is not that.") from error


def _check_free(host: str, port: int) -> None:
    from stereoroto.flows.server import listening

    listening("Dask", host, port).close()
