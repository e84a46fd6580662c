"""Run clip folders, and print their quality, the CPU seconds of each stage and the worker's peak memory.

    python -m benchmarks.clips FOLDER... [--quality Q] [--config FILE] [--keep DIR]

A folder is a clip, or holds clips. With `--keep`, stores stay there, and a later run redoes only what has changed.
"""

import argparse
from pathlib import Path

import motmetrics
import numpy as np

import stereoroto
from benchmarks.harness import farm, print_table
from stereoroto.core.evaluate.score import caught, score
from stereoroto.core.media.clip_folder import Clip

FIGURES = ("iou", "iou_right", "boundary_f", "jitter", "stray", "switches", "order", "pcp_upper", "bad2_people", "idf1")


def idf1(truth: Clip, result: Clip) -> float:
    """By py-motmetrics, with boxes that match at an IoU of a half."""
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame in sorted(truth.listed):
        true, found = ({person: box for person, box, counts in clip.boxes(frame) if counts} for clip in (truth, result))
        apart = np.array([[1 - a.iou(b) for b in found.values()] for a in true.values()]).reshape(len(true), len(found))
        accumulator.update(list(true), list(found), np.where(apart > 0.5, np.nan, apart))
    return float(motmetrics.metrics.create().compute(accumulator, metrics=["idf1"])["idf1"].iloc[0])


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
    asked = parser.parse_args()
    settings = stereoroto.load_settings(asked.config, {"quality": asked.quality} if asked.quality else {})
    folders = (one for folder in asked.folders for one in (folder, *sorted(folder.iterdir())))
    quality, cost, judged = {}, {}, []
    with farm() as workers:
        workers.warm_up(settings)
        for truth in (clip for clip in map(Clip, folders) if clip.footage()):
            name = truth.folder.name
            work = (asked.keep or workers.scratch) / truth.folder.resolve().parent.name / name
            measured = workers.run(truth.footage(), work / "store", settings)
            result = Clip(work / "result")
            stereoroto.export(work / "store", format="dataset", output=result.folder, scheduler=workers.address)
            scored = score(truth, result)
            figures = scored.figures | ({"idf1": idf1(truth, result)} if truth.listed else {})
            quality[name] = {figure: figures[figure] for figure in FIGURES if figure in figures}
            total = sum(measured.stages.values())
            cost[name] = {"found": measured.people, **measured.stages, "total": total, "peak GB": measured.peak}
            judged += scored.judged
            print(
                name,
                {figure: round(value, 3) for figure, value in (quality[name] | {"cpu": total}).items()},
                flush=True,
            )
    print()
    print_table(with_mean(quality))
    print_table(with_mean(cost))
    print("The least confident tenth holds {} of the {} person-frames with an IoU under 0.8.".format(*caught(judged)))


if __name__ == "__main__":
    main()
