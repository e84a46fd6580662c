"""The experiments of Alahari et al. (2013, section 5) on our data.

    python -m benchmarks.classic CLIPS [--models FOLDER [--train SCENES]] [--coco FOLDER] [--plot FILE] [--only PART]...

CLIPS holds the stereo clips to test on. The models are the shipped ones unless `--models` names others. With `--train`,
all three kinds of features are first learnt from SCENES into that folder, and that is timed. `--coco` has
person_keypoints_train2017.json and person_keypoints_val2017.json.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import stereoroto
from benchmarks.harness import Farm, farm, print_table
from stereoroto.core.backends.classic.detector import SMALLEST
from stereoroto.core.backends.classic.estimator import PartsEstimator
from stereoroto.core.backends.classic.gathering import PictureReader
from stereoroto.core.backends.classic.hog import FEATURES, FramePlanes
from stereoroto.core.backends.classic.model import ClassicModels
from stereoroto.core.backends.classic.samples import is_example
from stereoroto.core.backends.classic.sources import list_pictures
from stereoroto.core.backends.neural.classes import Classes
from stereoroto.core.backends.neural.detector import detect
from stereoroto.core.backends.neural.keypoints import load_keypoint_model
from stereoroto.core.base.footage import Frame
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.evaluate.detection import Curve, true_boxes
from stereoroto.core.evaluate.opening import open_pair
from stereoroto.core.evaluate.plot import plot_curves
from stereoroto.core.evaluate.poses import stick_hits
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import Clip, find_clips, is_in_sight
from stereoroto.core.models import weights
from stereoroto.core.models.runtime import Runtime, load_networks
from stereoroto.core.pipeline.settings import choices
from stereoroto.core.pose.subject import Subject
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.stereo.rig import estimate_rig
from stereoroto.core.tracking.settings import DetectSettings

_STILL = {"smoothness": {"temporal": 0}}
VARIANTS: dict[str, dict[str, Any]] = {
    "no mask": {"parts": {"shape": "none"}, "cut": _STILL},
    "universal mask": {"parts": {"shape": "universal"}, "cut": _STILL},
    "pose mask": {"cut": _STILL},
    "pose mask, temporal edges": {},
    "colour only": {"parts": {"shape": "colour"}, "cut": _STILL | {"disparity_weight": 0}},
}
PARTS = ("features", "masks", "coco")
_ROWS = {"head and torso": ("head", "torso"), "upper arms": ("upper_arms",), "lower arms": ("lower_arms",)}
_EVERY = 2
"""Frames between those on which single pictures are scored."""

Hits = dict[str, list[bool]]


def pcp(hits: Hits) -> dict[str, float | str]:
    """Sum up hits as the paper's Table 1 does, whose overall figure is the mean of its three rows."""
    rows = {row: float(np.mean([hit for part in parts for hit in hits[part]])) for row, parts in _ROWS.items()}
    return {**rows, "overall": float(np.mean(list(rows.values()))), "pcp_upper": float(np.mean(hits["upper"]))}


def frame_planes(clip: Clip) -> Iterator[tuple[int, FramePlanes]]:
    reader = PictureReader()
    pairs = {picture.frame: reader.eyes(picture) for picture in list_pictures(str(clip.folder))[::_EVERY]}
    rig = estimate_rig(list(pairs.values())[::6])
    assert rig
    return (
        (frame or 0, FramePlanes.of(Frame(left, estimate_disparity(left, right, rig))))
        for frame, (left, right) in pairs.items()
    )


def single_frames(models: str, clip: Clip) -> dict[str, tuple[Curve, Hits]]:
    """Score each kind of features on single frames. Each finds its own people; a miss has every stick wrong."""
    cv2.setNumThreads(1)
    classic = ClassicModels.load(weights.resolve(models).folder())
    results: dict[str, tuple[Curve, Hits]] = {features: (Curve(), defaultdict(list)) for features in classic.detectors}
    for frame, planes in frame_planes(clip):
        truth = true_boxes(clip, frame)
        for features, detector in classic.detectors.items():
            (curve, hits), found = results[features], detector.detect(planes, faintest=0.1)
            finders = curve.add(list(truth.values()), [(one.box, one.score) for one in found])
            for k, person in enumerate(truth):
                if is_in_sight(true := np.array(clip.people[frame, person]["keypoints"])):
                    torso = found[finders[k]].torso if k in finders else None
                    for part, hit in stick_hits(true, torso and classic.poses[features].estimate(planes, torso)):
                        hits[part].append(hit)
    return results


def features_table(workers: Farm, models: str, clips: list[Clip], plot: Path | None) -> None:
    results = workers.client.gather(workers.client.map(partial(single_frames, models), clips))
    curves, rows = {}, {}
    for features in results[0]:
        own, hits = zip(*(result[features] for result in results), strict=True)
        scores, found = ([value for one in own for value in getattr(one, name)] for name in ("scores", "hits"))
        curves[features] = Curve(scores, found, sum(one.people for one in own))
        pooled = {part: [hit for one in hits for hit in one[part]] for part in hits[0]}
        rows[features] = {"AP": curves[features].average_precision, **pcp(pooled)}
    print_table(rows)
    if plot:
        plot_curves(curves, plot)


def masks_table(workers: Farm, models: str, clips: list[Clip]) -> None:
    """Print the scores of each variant. A clip has one store, so they share its disparity and detections."""
    rows: dict[str, dict[str, float | str]] = {}
    for name, changes in VARIANTS.items():
        settings, figures = stereoroto.load_settings(None, choices(None, models, None) | changes), {}
        for clip in clips:
            workers.run(clip.footage(), store := workers.scratch / clip.folder.name, settings)
            figures[clip.folder.name] = score(*open_pair(clip.folder, str(store))).figures
        rows[name] = {clip: own["iou_upper"] for clip, own in figures.items()}
        for figure in ("iou_upper", "iou", "iou_right", "boundary_f", "jitter", "pcp_upper", "order", "switches"):
            rows[name][figure] = float(np.mean([own[figure] for own in figures.values() if figure in own]))
    print_table(rows)


def coco_table(workers: Farm, shipped: str, folder: Path) -> None:
    """Print the scores on COCO's pictures.

    Poses are of people with a true mask. AP is of all people, and of those tall enough for the classic detector.
    """
    trained, runtime = workers.scratch / "coco", Runtime()
    stereoroto.train([folder / "person_keypoints_train2017.json"], output=trained, scheduler=workers.address)
    network = load_networks("detector", weights.resolve(weights.DETR), runtime)["detect"]
    classics = {"HOG from COCO": str(trained), "HOG from rendered scenes": shipped}
    loaded = {name: ClassicModels.load(weights.resolve(source).folder()) for name, source in classics.items()}
    estimators = {name: PartsEstimator(classic) for name, classic in loaded.items()}
    estimators |= {"DETR and BlazePose": load_keypoint_model(weights.resolve(weights.BLAZEPOSE), runtime)}
    curves, hits = {name: (Curve(), Curve()) for name in estimators}, {name: defaultdict(list) for name in estimators}
    for labelled in list_pictures(str(folder / "person_keypoints_val2017.json")):
        (picture,) = PictureReader().eyes(labelled)
        (labels, people), shown = PictureReader().labels(labelled, picture.shape[:2]), Frame(picture)
        for name, estimator in estimators.items():
            if name in loaded:
                found = loaded[name].detectors["hog"].detect(FramePlanes.of(shown), faintest=0.02)
            else:
                found = detect(
                    network, {0: picture}, DetectSettings(), Classes.of(weights.resolve(weights.DETR).folder())
                )
            for curve, least in zip(curves[name], (0, 3.45 * SMALLEST * len(picture)), strict=True):
                truth = [(one.box, is_in_sight(one.keypoints) and one.box.height >= least) for one in people if one.box]
                curve.add(truth, [(one.box, one.score) for one in found])
            for person in (one for one in people if is_example(one.keypoints)):
                subject = Subject.cut_out(shown, Patch(Box.of(labels), labels == person.id))
                for part, hit in stick_hits(person.keypoints, estimator.estimate(subject, None, mirror=False)[0].pose):
                    hits[name][part].append(hit)
    counts = [curve.people for curve in curves["HOG from COCO"]]
    print(f"{counts[0]} people count, of whom {counts[1]} are tall enough.")
    averages = {
        name: {"AP": every.average_precision, "AP, tall": tall.average_precision}
        for name, (every, tall) in curves.items()
    }
    print_table({name: averages[name] | pcp(hits[name]) for name in estimators})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--models", default=weights.CLASSIC)
    parser.add_argument("--train", type=Path)
    parser.add_argument("--coco", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append")
    asked = parser.parse_args()
    clips, parts, models = find_clips(asked.clips), asked.only or PARTS, asked.models
    if asked.train and models == weights.CLASSIC:
        parser.error("--train needs --models, the folder to write.")
    with farm(2) as workers:
        if asked.train:
            started, before = time.monotonic(), sum(workers.client.run(time.process_time).values())
            print(stereoroto.train([asked.train], output=models, features=FEATURES, scheduler=workers.address))
            wall, cpu = time.monotonic() - started, sum(workers.client.run(time.process_time).values()) - before
            print(f"That took {wall / 60:.1f} minutes, and {cpu / 60:.1f} of CPU time.\n", flush=True)
        if "features" in parts:
            features_table(workers, models, clips, asked.plot)
        if "masks" in parts:
            masks_table(workers, models, clips)
        if "coco" in parts and asked.coco:
            coco_table(workers, models, asked.coco)


if __name__ == "__main__":
    main()
