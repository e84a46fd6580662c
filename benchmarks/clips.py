"""Run clip folders, and print their quality, the CPU seconds of each stage and the worker's peak memory.

    python -m benchmarks.clips FOLDER... [--quality Q] [--config FILE] [--keep DIR] [--staged]

A folder is a clip, or holds clips. With `--keep`, stores stay there, and a later run redoes only what has changed.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import motmetrics
import numpy as np

import stereoroto
from benchmarks.harness import farm, print_table
from stereoroto.core.base.doubts import NOBODY
from stereoroto.core.evaluate.masks import Overlaps, paired
from stereoroto.core.evaluate.opening import open_pair
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import IGNORE, Clip
from stereoroto.core.store.reading import ShotResult

FIGURES = ("iou", "iou_right", "boundary_f", "jitter", "stray", "switches", "order", "pcp_upper", "bad2_people", "idf1")
ALPHA_FIGURES = ("sad", "gradient", "chatter")


def idf1(truth: Clip, result: Clip) -> float:
    """By py-motmetrics, with boxes that match at an IoU of a half."""
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame in sorted(truth.listed):
        true, found = ({person: box for person, box, counts in clip.boxes(frame) if counts} for clip in (truth, result))
        apart = np.array([[1 - a.iou(b) for b in found.values()] for a in true.values()]).reshape(len(true), len(found))
        accumulator.update(list(true), list(found), np.where(apart > 0.5, np.nan, apart))
    return float(motmetrics.metrics.create().compute(accumulator, metrics=["idf1"])["idf1"].iloc[0])


def torn(truth: Clip, result: Clip, part: str) -> float:
    """Measure the share of pixels well inside people, the seams between them too, that are left as background."""
    shares = []
    for true, own in (paired(truth, result, part, frame) for frame in truth.frames(part)):
        inside = cv2.erode(((true > 0) & (true != IGNORE)).view(np.uint8), np.ones((9, 9), np.uint8)) > 0
        shares.append((own[inside] == 0).mean())
    return float(np.mean(shares))


def in_front(truth: Clip, result: Clip, ids: dict[int, int]) -> float:
    """Measure the share of frames on which person 1 is ranked before person 2."""

    def rank(frame: int, person: int) -> float:
        return result.people.get((frame, ids.get(person, 0)), {}).get("rank", np.nan)

    return float(np.mean([rank(frame, 1) < rank(frame, 2) for frame in truth.frames("labels_left")]))


def doubted(truth: Clip, result: Clip, shot: ShotResult, ids: dict[int, int]) -> Counter[tuple[str, bool]]:
    """Count the poor and the good person-frames of both eyes, by whether a doubt covers them.

    A doubt covers its own person. One about someone with no matte covers whoever has next to none.
    """
    counts, stored = Counter[tuple[str, bool]](), [NOBODY, *shot.names]
    for part in filter(truth.frames, ("labels_left", "labels_right")):
        for person, series in Overlaps.count(truth, result, part).series(ids).items():
            for frame, iou in series.items():
                about = {stored[ids.get(person, 0)], *([NOBODY] if iou < 0.1 else [])}
                is_covered = any(
                    one.person in about and one.first <= shot.frames[frame] <= one.last for one in shot.doubts
                )
                counts["poor" if iou < 0.8 else "good" if iou > 0.9 else "fair", is_covered] += 1
    return counts


def with_mean(rows: dict[str, dict]) -> dict[str, dict]:
    names = dict.fromkeys(name for row in rows.values() for name in row)
    return rows | {
        "mean": {name: float(np.mean([row[name] for row in rows.values() if name in row])) for name in names}
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--quality")
    parser.add_argument("--config")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--staged", action="store_true", help="person 1 is always in front of person 2")
    asked = parser.parse_args()
    settings = stereoroto.load_settings(asked.config, {"quality": asked.quality} if asked.quality else {})
    folders = (one for folder in asked.folders for one in (folder, *sorted(folder.iterdir())))
    quality, cost, doubts = {}, {}, Counter[tuple[str, bool]]()
    with farm() as workers:
        workers.warm_up(settings)
        for truth in (clip for clip in map(Clip, folders) if clip.footage()):
            name = "/".join(truth.folder.resolve().parts[-2:])
            work = (asked.keep or workers.scratch) / name
            measured = workers.run(truth.footage(), work / "store", settings)
            result = Clip(work / "result")
            stereoroto.export(work / "store", format="dataset", output=result.folder, scheduler=workers.address)
            figures = score(truth, result).figures | ({"idf1": idf1(truth, result)} if truth.listed else {})
            quality[name] = {figure: figures[figure] for figure in FIGURES if figure in figures}
            if truth.frames("alpha_left"):
                figures = score(*open_pair(truth.folder, str(work / "store"))).figures
                quality[name] |= {figure: figures[figure] for figure in ALPHA_FIGURES}
            if truth.frames("labels_left"):
                ids, (shot,) = Overlaps.count(truth, result, "labels_left").matches(), stereoroto.open(work / "store")
                parts = {"torn": "labels_left", "torn_right": "labels_right"}
                quality[name] |= {
                    figure: torn(truth, result, part) for figure, part in parts.items() if truth.frames(part)
                }
                quality[name] |= {"in_front": in_front(truth, result, ids)} if asked.staged else {}
                doubts += doubted(truth, result, shot, ids)
            total = sum(measured.stages.values())
            cost[name] = {"found": measured.people, **measured.stages, "total": total, "peak GB": measured.peak}
            print(
                name,
                {figure: round(value, 3) for figure, value in (quality[name] | {"cpu": total}).items()},
                flush=True,
            )
    print()
    print_table(with_mean(quality))
    print_table(with_mean(cost))
    for kind, words in (("poor", "under 0.8"), ("good", "over 0.9")):
        total = doubts[kind, True] + doubts[kind, False]
        print(f"Doubts cover {doubts[kind, True]} of the {total} person-frames with an IoU {words}.")


if __name__ == "__main__":
    main()
