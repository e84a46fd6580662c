"""The Dask half of a farm as SLURM jobs, through dask-jobqueue. Run it on a node that the jobs can reach.

The nodes must share this Python environment, the secrets, the footage and the stores. docs/farm.md has the steps.
"""

import argparse
import signal

from stereoroto.flows.credentials import adopt_secrets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queue", required=True)
    parser.add_argument("--interface", required=True, help="the network that the nodes share, such as ib0")
    parser.add_argument("--jobs", type=int, default=8)
    parser.add_argument("--cores", type=int, default=16, help="for each job; each core is a worker")
    parser.add_argument("--walltime", default="12:00:00")
    arguments = parser.parse_args()

    # Before Dask is imported. SLURM hands the environment on to the jobs.
    adopt_secrets()
    import dask.config
    from dask_jobqueue import SLURMCluster
    from distributed import Security

    from stereoroto.flows.cluster import NO_DASHBOARD, WORKER_ARGUMENTS, dask_options

    dask.config.set(dask_options())
    dask.config.set(dask_options(), config=(inherited := {}))
    with SLURMCluster(
        queue=arguments.queue,
        interface=arguments.interface,
        walltime=arguments.walltime,
        cores=arguments.cores,
        processes=arguments.cores,
        memory=f"{4 * arguments.cores}GiB",
        protocol="tls://",
        security=Security(),
        scheduler_options={"port": 8786, "dashboard": False, "dashboard_address": NO_DASHBOARD},
        worker_extra_args=list(WORKER_ARGUMENTS),
        # As variables of their own, the settings would have the names in the workers' environment made lower case.
        job_script_prologue=[f"export DASK_INTERNAL_INHERIT_CONFIG={dask.config.serialize(inherited)}"],
    ) as cluster:
        cluster.scale(jobs=arguments.jobs)
        print(f"DASK_SCHEDULER_ADDRESS={cluster.scheduler_address}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
