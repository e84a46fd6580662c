"""Dask, set up for this work: a process of one thread for each core, TLS, and no web pages."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.config
import dask.system
import distributed.system
from distributed import LocalCluster, Security
from distributed.cli import dask_scheduler, dask_worker
from distributed.comm import get_address_host
from distributed.utils import get_ip

from stereoroto.tasks.tls import isolate_tls_errors

isolate_tls_errors()  # Every process with a scheduler, a nanny or a flow imports this module.

_WORKER_MEMORY = 4 * 10**9
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
# Dask's low trim threshold has every picture's pages given back and faulted in again.
_KEEP_PAGES = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}

NO_DASHBOARD = "127.0.0.1:0"
"""Even with no dashboard, a scheduler and a worker each listen for HTTP, by default on every interface."""
_NO_WEB_PAGES = "--no-dashboard", f"--dashboard-address={NO_DASHBOARD}"
_PRELOAD = "stereoroto.tasks.preload"
WORKER_ARGUMENTS = f"--preload={_PRELOAD}", "--preload-nanny=stereoroto.tasks.tls", "--memory-limit=0", *_NO_WEB_PAGES
"""For `dask worker`. Dask cannot spill what a stage holds, so a memory limit would only have it pause for ever."""


def dask_options() -> dict[str, Any]:
    """List the Dask settings that every scheduler and worker is started with."""
    environment = dask.config.get("distributed.nanny.pre-spawn-environ") | _ONE_THREAD | _KEEP_PAGES
    return {
        "distributed.nanny.pre-spawn-environ": environment,
        "distributed.worker.preload": [_PRELOAD],
        "distributed.worker.profile.enabled": False,
        # Nothing reads these gauges, and at Dask's own pace they take a thirtieth of a core.
        "distributed.admin.tick.interval": "500ms",
        "distributed.admin.system-monitor.interval": "10s",
        "distributed.worker.memory.monitor-interval": "10s",
        "distributed.worker.http.routes": [],
        "distributed.scheduler.http.routes": [],
        # The flow gives a lost shot another try of its own, at the end of the run.
        "distributed.scheduler.allowed-failures": 1,
        # A cluster gives up for good on a worker that is not back within this, and on a busy machine 15 s are too few.
        "distributed.deploy.lost-worker-timeout": "1 day",
    }


def fitting_workers() -> int:
    """Count the workers that this machine has cores and memory for."""
    return max(min(dask.system.CPU_COUNT, distributed.system.MEMORY_LIMIT // _WORKER_MEMORY), 1)


@contextmanager
def local_cluster(
    workers: int | None, *, security: Security | None = None, host: str = "127.0.0.1", port: int = 0
) -> Iterator[LocalCluster]:
    """Start a cluster on this machine.

    A scheduler runs anyone's code, so even on loopback it wants TLS: by default with a key that ends with it.
    """
    with (
        dask.config.set(dask_options()),
        LocalCluster(
            n_workers=fitting_workers() if workers is None else workers,
            threads_per_worker=1,
            memory_limit=None,
            host=host,
            scheduler_port=port,
            security=security or True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": NO_DASHBOARD},
            worker_dashboard_address=NO_DASHBOARD,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def run_scheduler(host: str, port: int, http_port: int | None) -> None:
    """Run Dask's own scheduler command until it is stopped. The certificate comes from Dask's settings."""
    http = [f"--dashboard-address={host}:{http_port}"] if http_port else []
    with dask.config.set(dask_options()):
        dask_scheduler.main([f"--host={host}", f"--port={port}", "--protocol=tls", *_NO_WEB_PAGES, *http])


def run_workers(scheduler: str, workers: int | None) -> None:
    """Run Dask's own worker command until it is stopped.

    The workers listen only on the address that leads to the scheduler; Dask would take them all.
    """
    host = f"--host={get_ip(get_address_host(scheduler))}"
    sizes = f"--nworkers={workers or fitting_workers()}", "--nthreads=1"
    with dask.config.set(dask_options()):
        dask_worker.main([scheduler, "--protocol=tls", host, *sizes, *WORKER_ARGUMENTS])
