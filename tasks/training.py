"""The Prefect tasks of a training. What they make goes into the course's scratch folder."""

from collections.abc import Sequence
from typing import Any

import cv2
from prefect import task
from prefect.cache_policies import NO_CACHE

from stereoroto.core.backends.classic.course import Course, Model
from stereoroto.core.backends.classic.gathering import gather
from stereoroto.core.backends.classic.hog import Features
from stereoroto.core.backends.classic.sources import Labelled

_OPTIONS: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


@task(name="gather", **_OPTIONS)
def gather_samples(course: Course, first: int, pictures: Sequence[Labelled]) -> None:
    cv2.setNumThreads(1)
    gather(pictures, [course.sample_path(first + k) for k in range(len(pictures))])


@task(name="masks", **_OPTIONS)
def learn_masks(course: Course) -> None:
    cv2.setNumThreads(1)
    course.learn_masks()


@task(name="lesson", **_OPTIONS)
def teach(course: Course, model: Model, features: Features, lesson: int) -> None:
    cv2.setNumThreads(1)
    course.teach(model, features, lesson)
