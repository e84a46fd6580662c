"""A training from start to end, as tasks that share a scratch folder. Each may run on any worker, or twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from stereoroto.core.backends.classic.body import PARTS, learn_mixtures, offsets
from stereoroto.core.backends.classic.detector_training import DetectorTrainer
from stereoroto.core.backends.classic.gathering import gather
from stereoroto.core.backends.classic.hog import FEATURES, Features
from stereoroto.core.backends.classic.masks import Masks
from stereoroto.core.backends.classic.model import packed
from stereoroto.core.backends.classic.pose_training import PoseTrainer
from stereoroto.core.backends.classic.samples import Sample
from stereoroto.core.backends.classic.sources import LabelledPicture
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import whole_file

FEWEST_PEOPLE = 20
_MOST_PEOPLE = 3000
"""The most people to learn from. It bounds a worker's memory."""
ROUNDS = 3

Model = Literal["detector", "pose"]
MODELS: tuple[Model, ...] = ("detector", "pose")


def choose_pictures(listed: Sequence[LabelledPicture], most: int, sources: Sequence[str]) -> list[LabelledPicture]:
    """Pick the pictures to learn from, evenly spread if there are too many. Raises InputError for too few people."""
    pictures = list({(one.path, one.frame): one for one in listed}.values())
    people = sum(picture.examples for picture in pictures)
    pictures = spread(pictures, min(most, max(len(pictures) * _MOST_PEOPLE // max(people, 1), 1)))
    _check_count(sum(picture.examples for picture in pictures), f"{', '.join(sources)} {_has(sources)}")
    return pictures


def spread(pictures: Sequence[LabelledPicture], most: int) -> list[LabelledPicture]:
    return [pictures[k] for k in np.linspace(0, len(pictures) - 1, min(most, len(pictures))).round().astype(int)]


def choose_features(asked: Sequence[str], pictures: Sequence[LabelledPicture]) -> list[Features]:
    """Choose the kinds of features to learn, from those that were asked for.

    HOG is always learnt, for mono films and flat shots. By default HOGcomb is too, if there is enough stereo.
    """
    asked = [name.strip().lower() for name in asked]
    if unknown := [name for name in asked if name not in FEATURES]:
        raise InputError(f"There are no features called {unknown[0]}; choose from {', '.join(FEATURES)}.")
    in_stereo = sum(picture.examples for picture in pictures if picture.is_stereo)
    if set(asked) - {"hog"}:
        _check_count(in_stereo, "Features of disparity need stereo clips, and those have")
    wanted = asked or (["hogcomb"] if in_stereo >= FEWEST_PEOPLE else [])
    return [features for features in FEATURES if features == "hog" or features in wanted]


@dataclass(frozen=True)
class TrainingRun:
    """The work of one training, in the order of its methods. Each leaves what it makes in `scratch`."""

    scratch: Path
    pictures: int
    seed: int

    def gather_samples(self, first: int, pictures: Sequence[LabelledPicture]) -> None:
        """Write some of the pictures as samples, numbered from `first`."""
        gather(pictures, [self._sample_path(first + k) for k in range(len(pictures))])

    def learn_masks(self) -> None:
        """Learn the masks, and the mixtures that the pose models share.

        It runs before any round, so it also checks that enough was gathered.
        """
        samples = self._samples("hog")
        examples = [one for sample in samples for side in (sample, sample.mirrored()) for one in side.examples]
        _check_count(len(examples) // 2, "At the working size the pictures have")
        if (count := sum(example.label > 0 for example in examples) // 2) < FEWEST_PEOPLE:
            raise InputError(f"Only {count} people have a mask in labels_left or a segmentation; {FEWEST_PEOPLE} must.")
        moves = np.array([offsets(example.parts, example.torso) for example in examples])
        centres = learn_mixtures(moves, np.array([one.hidden for one in examples]), np.random.default_rng(self.seed))
        if rare := [name for name, own in zip(PARTS, centres, strict=True) if np.isnan(own).all()]:
            raise InputError(f"Too few people have keypoints for the {', '.join(rare)}.")
        self._save("masks", vars(Masks.learn(samples, centres)))

    def train_round(self, model: Model, features: Features, round_number: int) -> None:
        """Train one model for one round, going on from the SVM that the round before left."""
        samples = self._samples(features)
        _check_count(sum(len(one.examples) for one in samples), "The pictures whose eyes could be matched have")
        rng = np.random.default_rng([self.seed, MODELS.index(model), FEATURES.index(features), round_number])
        trainer: DetectorTrainer | PoseTrainer
        if model == "detector":
            trainer = DetectorTrainer(features, samples, rng)
        else:
            trainer = PoseTrainer(features, samples, rng, self._load("masks")["centres"])
        if round_number:
            trainer.svm.restore(self._load(f"{model}-{features}-{round_number - 1}"))
        trainer.learn(round_number)
        self._save(
            f"{model}-{features}-{round_number}",
            trainer.finish() if round_number == ROUNDS - 1 else trainer.svm.state(),
        )

    def result(self, features: Sequence[Features]) -> bytes:
        """Pack the finished models as the content of a `classic.safetensors`."""
        groups = {f"{model}/{one}": self._load(f"{model}-{one}-{ROUNDS - 1}") for model in MODELS for one in features}
        return packed(groups | {"masks": self._load("masks")}, {"seed": self.seed, "pictures": self.pictures})

    def held_out(self, count: int) -> list[Sample]:
        """Read the samples that were gathered after those to learn from."""
        return [Sample.read(self._sample_path(self.pictures + number)) for number in range(count)]

    def _sample_path(self, number: int) -> Path:
        return self.scratch / f"sample-{number}.npz"

    def _samples(self, features: Features) -> list[Sample]:
        samples = (Sample.read(self._sample_path(number)) for number in range(self.pictures))
        return [sample for sample in samples if features == "hog" or sample.has_depth]

    def _save(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        with whole_file(self.scratch / f"{name}.npz") as partial:
            np.savez(partial, allow_pickle=False, **arrays)

    def _load(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self.scratch / f"{name}.npz") as arrays:
            return dict(arrays)


def _has(sources: Sequence[str]) -> str:
    return "has" if len(sources) == 1 else "have"


def _check_count(people: int, where: str) -> None:
    if people < FEWEST_PEOPLE:
        raise InputError(
            f"{where} only {people} people to learn from, and {FEWEST_PEOPLE} are needed: each with six keypoints in"
            " sight, both shoulders labelled, and a torso of 24 pixels or more."
        )
