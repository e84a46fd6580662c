"""The flows that a server runs: a film that was submitted, and the scheduled look at every registered film.

They use the cluster at DASK_SCHEDULER_ADDRESS.
"""

import dask.config
from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Schedule
from prefect.types.entrypoint import EntrypointType
from prefect_dask import DaskTaskRunner

from stereoroto.core.base.errors import InputError, cause_of
from stereoroto.core.store.lock import StoreBusyError
from stereoroto.flows.api import run_request
from stereoroto.flows.engine import check_encrypted
from stereoroto.flows.film import run_prepared
from stereoroto.flows.report import plural
from stereoroto.flows.request import prepare
from stereoroto.flows.submission import Submission, register, registered, unregister
from stereoroto.flows.summary import Summary

SUBMITTED = "stereoroto/film"
_SCHEDULER: str | None = dask.config.get("scheduler-address", None)


class FilmsFailedError(Exception):
    """Every registered film was looked at, but not all are whole."""


@flow(name="stereoroto", task_runner=DaskTaskRunner(address=_SCHEDULER), persist_result=False)
def submitted_flow(film: Submission, keep_up_to_date: bool = True) -> Summary:
    """Matte every person in a film.

    Args:
        film: The footage, its store and its settings.
        keep_up_to_date: Register the film, so that the schedule resumes it and redoes whatever goes stale.
    """
    check_scheduler()
    prepared = prepare(film.request())
    (register if keep_up_to_date else unregister)(film)
    return run_prepared(prepared)


@flow(name="stereoroto reruns", flow_run_name="registered films", persist_result=False)
def reruns_flow() -> None:
    """Bring each registered film up to date with its source, its settings and its models."""
    scheduler, rows, troubles = check_scheduler(), [], []
    for name, value in registered().items():
        try:
            film = Submission.model_validate(value)
            name, summary = film.store, run_request(film.request(), scheduler)
            whole = summary.succeeded
            outcome = f"{plural(len(summary.computed), 'shot')} needed work, {len(summary.failed)} failed."
        except StoreBusyError:
            whole, outcome = True, "Another run is at work on it."
        except Exception as error:  # One film's trouble is no reason to leave the others stale.
            whole, outcome = False, cause_of(error)
        get_run_logger().info("%s: %s", name, outcome)
        rows.append({"store": name, "outcome": outcome})
        troubles += [] if whole else [f"{name}: {outcome}"]
    if rows:
        create_table_artifact(rows, key="films", description="Every registered film")
    if troubles:
        raise FilmsFailedError(" ".join(troubles))


def deployments(schedule: Schedule) -> list[RunnerDeployment]:
    """Describe the two deployments: one for submitted films, and the reruns on a schedule."""
    by_module = EntrypointType.MODULE_PATH
    return [
        RunnerDeployment.from_flow(submitted_flow, SUBMITTED.partition("/")[2], entrypoint_type=by_module),
        RunnerDeployment.from_flow(reruns_flow, "nightly", schedule=schedule, entrypoint_type=by_module),
    ]


def check_scheduler() -> str:
    """Return the cluster's address, or raise InputError if there is none or it is not safe to use.

    With no address, Prefect would start a cluster of its own, open to anyone.
    """
    if not _SCHEDULER:
        raise InputError("The deployments need a cluster; set DASK_SCHEDULER_ADDRESS.")
    check_encrypted(_SCHEDULER)
    return _SCHEDULER
