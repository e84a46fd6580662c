"""The flow that learns a folder of classic models."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import flow
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from stereoroto.core.backends.classic.course import LESSONS, MODELS, Course, Model, choose_features, choose_pictures
from stereoroto.core.backends.classic.hog import Features
from stereoroto.core.backends.classic.sources import Labelled
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import whole_file
from stereoroto.core.media.locations import local_folder
from stereoroto.core.models.weights import CLASSIC_FILE, model_files
from stereoroto.flows.dispatch import Call, Plan, dispatch
from stereoroto.flows.engine import check_engine, engine
from stereoroto.flows.progress import Progress
from stereoroto.tasks.training import gather_samples, learn_masks, teach

PICTURES, MOST_PICTURES = 800, 2000
_LOT = 20
"""Pictures in one task."""
_WORK = {"gather": 3, "detector": 1.5, "pose": 1}
"""For one picture, roughly. They only steady the estimate of the time left."""


def train(
    sources: Sequence[str | os.PathLike[str]],
    *,
    output: str | os.PathLike[str],
    features: Sequence[str] = (),
    pictures: int = PICTURES,
    seed: int = 0,
    scheduler: str | None = None,
    workers: int | None = None,
) -> str:
    """Learn from clip folders or COCO files, and say in a sentence what was learnt. Raises InputError.

    The folder's models are replaced in one step, at the end. Workers are spawned processes, so a script must call this
    under `if __name__ == "__main__":`.
    """
    if not 1 <= pictures <= MOST_PICTURES or seed < 0:
        raise InputError(f"Training takes from 1 to {MOST_PICTURES:,} pictures, and a seed of 0 or more.")
    folder = local_folder(output)
    if theirs := [path.name for path in model_files(folder) if path.name != CLASSIC_FILE]:
        raise InputError(f"{folder} already has {theirs[0]}, which would count as part of the model; choose another.")
    check_engine(scheduler, workers)
    chosen = choose_pictures([os.fspath(source) for source in sources], pictures)
    learnt = choose_features(features, chosen)
    with _scratch_in(folder) as scratch:
        course = Course(scratch, len(chosen), seed)

        # It takes no parameters, as Prefect would keep every label in its database.
        @flow(name="stereoroto train", persist_result=False)
        def training() -> None:
            _run_course(course, chosen, learnt)

        with engine(scheduler, workers) as runner:
            training.with_options(task_runner=runner)()
        with whole_file(folder / CLASSIC_FILE) as file:
            file.write_bytes(course.result(learnt))
    people = sum(picture.examples for picture in chosen)
    return f"Learnt {', '.join(learnt)} from {people:,} people in {len(chosen):,} pictures, into {folder}"


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Every worker can reach it there. It holds frames of the footage, so one that a crash has left is removed too."""
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(".training-*"):
        with suppress(Timeout), FileLock(left / "lock", timeout=0):
            shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=".training-", dir=folder) as scratch, FileLock(Path(scratch, "lock")):
        yield Path(scratch)


def _run_course(course: Course, pictures: Sequence[Labelled], features: Sequence[Features]) -> None:
    """Samples are gathered in lots. Then each model takes its lessons in turn, beside the others."""
    total = len(pictures) * (_WORK["gather"] + LESSONS * len(features) * sum(_WORK[model] for model in MODELS))
    artifact = create_progress_artifact(0, description="Training")

    def advance(work: float) -> None:
        progress.advance(work)
        assert isinstance(artifact, UUID)
        update_progress_artifact(artifact, 100 * progress.share)

    def preparation() -> Plan:
        lots = {first: pictures[first : first + _LOT] for first in range(0, len(pictures), _LOT)}
        yield [
            Call(
                gather_samples,
                f"gather {lot[0].name}",
                (course, first, lot),
                partial(advance, _WORK["gather"] * len(lot)),
            )
            for first, lot in lots.items()
        ]
        yield [Call(learn_masks, "masks", (course,))]

    def lessons(model: Model, features: Features) -> Plan:
        for lesson in range(LESSONS):
            name, work = f"{model} {features} {lesson + 1} of {LESSONS}", _WORK[model] * len(pictures)
            yield [Call(teach, name, (course, model, features, lesson), partial(advance, work))]

    with Progress("training", total) as progress:
        dispatch([preparation()])
        dispatch(lessons(model, one) for model in MODELS for one in reversed(features))
