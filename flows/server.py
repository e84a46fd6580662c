"""Prefect's server, as a child process that cannot outlive its parent: `python -m stereoroto.flows.server`."""

import asyncio
import gc
import ipaddress
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from stereoroto.core.base.caches import cache_folder
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.proxies import bypass_proxies

_ALWAYS = {
    # The UI comes from the same origin, so no other page has any business with the API.
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "",
    # A graph of a feature's thousands of tasks tells nothing, and stalls the page that has the run's table.
    "PREFECT_SERVER_FLOW_RUN_GRAPH_MAX_NODES": "500",
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    # On a machine whose every core has a worker, the defaults of 5 and 10 seconds are too few.
    "PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT": "60",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
}
_SHEDDING = {
    # Left alone, Prefect keeps every run for ever, with its thumbnails of the film.
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": "P30D",
}
_TEMPORARY_SETTINGS = {
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]

    @property
    def api_url(self) -> str:
        return f"{self.url}/api"

    def wait_until_ready(self) -> None:
        # The port has been listening from the start, so the request is answered as soon as it can be.
        # Nothing is sent but the question, so it does not matter who answers.
        httpx.get(f"{self.api_url}/health", timeout=600, trust_env=False, verify=False).raise_for_status()


@contextmanager
def prefect_server(
    login: str, *, home: Path | None = None, host: str = "127.0.0.1", port: int = 0, certificate: Path | None = None
) -> Iterator[Server]:
    """Start a Prefect server, which is still starting when this yields.

    With no `home` it has no UI, and its database ends with it. With a `certificate` it speaks TLS.
    """
    environment = os.environ | _ALWAYS | {"PREFECT_SERVER_API_AUTH_STRING": login}
    environment |= _persistent_settings(home) if home else _TEMPORARY_SETTINGS
    with listening("Prefect", host, port) as listener:
        address, port = listener.getsockname()
        command = [sys.executable, "-P", "-m", __name__, str(listener.fileno()), "persistent" if home else "temporary"]
        command += [str(certificate)] if certificate else []
        # In its own session, Ctrl-C passes it by, and it is still there to be told that the flow was interrupted.
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], start_new_session=True
        )
    with process:
        bypass_proxies(url := f"{'https' if certificate else 'http'}://{reachable(address)}:{port}")
        yield Server(url, process)


def listening(who: str, host: str, port: int) -> socket.socket:
    """Open a listening socket. Raises InputError, in the name of `who`, if the address cannot be had."""
    try:
        return socket.create_server((host, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise InputError(f"{who} cannot listen on {host}:{port}: {cause}.") from error


def is_loopback(address: str) -> bool:
    """Tell whether a host, with or without a scheme and a port, is this machine's loopback."""
    with suppress(ValueError):
        host = urlsplit(f"//{address.rpartition('://')[2]}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def reachable(host: str) -> str:
    """Give the name by which others find something that listens on this host."""
    return socket.gethostname() if host == "0.0.0.0" else host


def _persistent_settings(home: Path) -> Mapping[str, str]:
    """Make a server's home, and list the settings that keep its files there.

    Its database is there too, unless PREFECT_SERVER_DATABASE_CONNECTION_URL names another.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    shedding = {name: os.environ.get(name, value) for name, value in _SHEDDING.items()}
    return shedding | {"PREFECT_HOME": str(home), "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui")}


def _serve(listener: socket.socket, certificate: str | None = None, *, temporary: bool) -> None:
    with ExitStack() as stack:
        threading.Thread(target=_end_with_parent, args=(stack,), daemon=True).start()
        if temporary:
            database = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stereoroto-")), "prefect.db")
            os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = f"sqlite+aiosqlite:///{database}"
            _empty_database(database)
        # Prefect reads its settings as it is imported.
        gc.disable()
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=temporary, final=True)
        gc.enable()
        uvicorn.Server(
            uvicorn.Config(app, log_level="critical" if temporary else "error", ssl_certfile=certificate)
        ).run([listener])


def _end_with_parent(stack: ExitStack) -> None:
    """Exit once the parent's pipe closes, as it does however the parent ends.

    The database is transactional, so there is nothing to wait for.
    """
    os.read(0, 1)
    try:
        stack.close()
    finally:
        os._exit(0)


def _empty_database(path: Path) -> None:
    """Make an empty database. Prefect's migrations take five seconds, so their result is kept for each version."""
    kept = cache_folder() / f"prefect-{version('prefect')}.db"
    if kept.exists() and _is_sound(kept):
        shutil.copyfile(kept, path)
        return
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch, closing(sqlite3.connect(path)) as database:
        database.execute("VACUUM INTO ?", [f"{scratch}/copy"])
        Path(scratch, "copy").replace(kept)


def _is_sound(path: Path) -> bool:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as database:
        is_whole = database.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        return is_whole and bool(database.execute("SELECT * FROM alembic_version").fetchall())
    return False


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), *sys.argv[3:], temporary=sys.argv[2] == "temporary")
