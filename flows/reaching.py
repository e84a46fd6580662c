"""How workers on other machines reach Prefect's server, of which they learn only from the flow."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from distributed import Client, Worker, WorkerPlugin
from prefect.context import SettingsContext, get_settings_context

from stereoroto.core.base.proxies import bypass_proxies, trusts_own_server


class _NoProxy(WorkerPlugin):
    def __init__(self, url: str) -> None:
        self.url, self.name = url, "stereoroto-no-proxy"

    def setup(self, worker: Worker) -> None:
        bypass_proxies(self.url)


def keep_off_proxies(client: Client) -> None:
    """Have every worker, and any that joins later, go straight to the flow's server."""
    with suppress(OSError, RuntimeError):  # A scheduler that is gone is dealt with when it is next asked for work.
        client.register_plugin(_NoProxy(get_settings_context().settings.api.url or ""))


class _Authority(str):
    """The path of the farm's authority. Unpickled on a worker, it is the path of that worker's own copy."""

    def __reduce__(self) -> tuple[Any, ...]:
        return os.getenv, ("PREFECT_API_SSL_CERT_FILE", str(self))


def settings_for_workers() -> AbstractContextManager[object]:
    """Put in place the settings that tasks are to carry: the flow's, but for a path that differs between machines."""
    if not trusts_own_server():
        return nullcontext()
    context = get_settings_context()
    api = context.settings.api.model_copy(update={"ssl_cert_file": _Authority(context.settings.api.ssl_cert_file)})
    return SettingsContext(profile=context.profile, settings=context.settings.model_copy(update={"api": api}))
