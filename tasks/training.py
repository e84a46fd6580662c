"""The Prefect tasks of a training. What they make goes into its scratch folder."""

from collections.abc import Sequence

import cv2

from stereoroto.core.backends.classic.hog import Features
from stereoroto.core.backends.classic.sources import LabelledPicture
from stereoroto.core.backends.classic.training import Model, TrainingRun
from stereoroto.tasks.deferred import task


@task(name="gather")
def gather_samples(run: TrainingRun, first: int, pictures: Sequence[LabelledPicture]) -> None:
    cv2.setNumThreads(1)
    run.gather_samples(first, pictures)


@task(name="masks")
def learn_masks(run: TrainingRun) -> None:
    cv2.setNumThreads(1)
    run.learn_masks()


@task(name="round")
def train_round(run: TrainingRun, model: Model, features: Features, round_number: int) -> None:
    cv2.setNumThreads(1)
    run.train_round(model, features, round_number)
