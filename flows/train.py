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

from stereoroto.core.backends.classic.hog import Features
from stereoroto.core.backends.classic.model import ClassicModels
from stereoroto.core.backends.classic.sources import LabelledPicture, list_pictures
from stereoroto.core.backends.classic.training import (
    MODELS,
    ROUNDS,
    Model,
    TrainingRun,
    choose_features,
    choose_pictures,
    spread,
)
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import whole_file
from stereoroto.core.evaluate.held_out import held_out_scores
from stereoroto.core.media.locations import local_folder, locate
from stereoroto.core.models.weights import CLASSIC_FILE, model_files
from stereoroto.core.pipeline.lessons import list_lessons
from stereoroto.core.store.keys import Keys, metadata_key
from stereoroto.core.store.layout import Store
from stereoroto.flows.dispatch import dispatch
from stereoroto.flows.engine import check_engine, engine
from stereoroto.flows.plans import Call, Plan, Unsent
from stereoroto.flows.progress import Progress
from stereoroto.tasks.training import gather_samples, learn_masks, train_round

PICTURES, MOST_PICTURES = 800, 2000
HELD_OUT, _MOST_TESTED = 0.2, 80
"""The share of a store's shots that is held out, and the most pictures of them that are scored."""
_GROUP = 20
"""The pictures that one task gathers."""
_WORK = {"gather": 3, "detector": 1.5, "pose": 1}
"""Roughly the work for one picture. These only steady the estimate of the time left."""


def train(
    sources: Sequence[str | os.PathLike[str]],
    *,
    output: str | os.PathLike[str],
    features: Sequence[str] = (),
    pictures: int = PICTURES,
    held_out: float = HELD_OUT,
    seed: int = 0,
    scheduler: str | None = None,
    workers: int | None = None,
) -> str:
    """Learn from stores, clip folders or COCO files, and say what was learnt. Raises InputError.

    The folder's models are replaced in one step, at the end. Workers are spawned processes, so a script must call this
    under `if __name__ == "__main__":`.
    """
    if not 1 <= pictures <= MOST_PICTURES or seed < 0:
        raise InputError(f"Training takes from 1 to {MOST_PICTURES:,} pictures, and a seed of 0 or more.")
    if not 0 <= held_out <= 0.5:
        raise InputError(f"The share that is held out is from 0 to 0.5, and not {held_out}.")
    folder = local_folder(output)
    if theirs := [path.name for path in model_files(folder) if path.name != CLASSIC_FILE]:
        raise InputError(f"{folder} already has {theirs[0]}, which would count as part of the model; choose another.")
    check_engine(scheduler, workers)
    typed = [os.fspath(source) for source in sources]
    listed = [list_lessons(Store.open(one), held_out) if _is_store(one) else (list_pictures(one), []) for one in typed]
    chosen = choose_pictures([picture for own, _ in listed for picture in own], pictures, typed)
    tested = spread([picture for _, own in listed for picture in own], _MOST_TESTED)
    learnt = choose_features(features, chosen)
    with _scratch_in(folder) as scratch:
        run = TrainingRun(scratch, len(chosen), seed)
        tasks = Unsent(lambda: _run_tasks(run, [*chosen, *tested], learnt))

        # It takes no parameters, as Prefect would keep every label in its database.
        @flow(name="stereoroto train", persist_result=False)
        def training() -> None:
            tasks.run()

        with engine(scheduler, workers) as runner:
            training.with_options(task_runner=runner)()
        with whole_file(folder / CLASSIC_FILE) as file:
            file.write_bytes(run.result(learnt))
        scores = held_out_scores(ClassicModels.load(folder), run.held_out(len(tested)))
    people = sum(picture.examples for picture in chosen)
    said = f"Learnt {', '.join(learnt)} from {people:,} people in {len(chosen):,} pictures, into {folder}"
    figures = ", ".join(f"{name} {value:.2f}" for name, value in scores.items())
    return f"{said}\nAgainst the results on {len(tested):,} pictures that were held out: {figures}" if scores else said


def _is_store(typed: str) -> bool:
    location = locate(typed)
    return not Path(location).is_file() and Keys(location).read(metadata_key("")) is not None


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Make a scratch folder within the output, where every worker can reach it.

    It holds frames of the footage, so any that a crash has left is removed too.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(".training-*"):
        with suppress(Timeout), FileLock(left / "lock", timeout=0):
            shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=".training-", dir=folder) as scratch, FileLock(Path(scratch, "lock")):
        yield Path(scratch)


def _run_tasks(run: TrainingRun, pictures: Sequence[LabelledPicture], features: Sequence[Features]) -> None:
    """Gather the samples and learn the masks, then train each model round by round, beside the others."""
    total = len(pictures) * (_WORK["gather"] + ROUNDS * len(features) * sum(_WORK[model] for model in MODELS))
    artifact = create_progress_artifact(0, description="Training")

    def advance(work: float) -> None:
        progress.advance(work)
        assert isinstance(artifact, UUID)
        update_progress_artifact(artifact, 100 * progress.share)

    def preparation() -> Plan:
        groups = {first: pictures[first : first + _GROUP] for first in range(0, len(pictures), _GROUP)}
        yield [
            Call(
                gather_samples,
                f"gather {group[0].name}",
                (run, first, group),
                partial(advance, _WORK["gather"] * len(group)),
            )
            for first, group in groups.items()
        ]
        yield [Call(learn_masks, "masks", (run,))]

    def rounds(model: Model, features: Features) -> Plan:
        for round_number in range(ROUNDS):
            name, work = f"{model} {features} {round_number + 1} of {ROUNDS}", _WORK[model] * len(pictures)
            yield [Call(train_round, name, (run, model, features, round_number), partial(advance, work))]

    with Progress("training", total) as progress:
        dispatch([preparation()])
        dispatch(rounds(model, one) for model in MODELS for one in reversed(features))
