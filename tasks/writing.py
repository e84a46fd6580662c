"""The Prefect tasks that write exports and the review page's pictures."""

from pathlib import Path

from stereoroto.core.export.units import ExportUnit
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.review.files import write_file
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.records import Result
from stereoroto.tasks.deferred import task

_OPTIONS = {"retries": 1, "retry_delay_seconds": 2}


@task(name="export", **_OPTIONS)
def write_unit(unit: ExportUnit) -> None:
    unit.write()


@task(name="review", **_OPTIONS)
def write_review_files(store: str, shot: StoredShot, result: Result, paths: list[Path]) -> None:
    opened = Shot(Store.open(store), shot, result)
    for path in paths:
        write_file(opened, path)
