"""Score the body parts and the splines of finished stores, and time them beside the stores' own stages.

    python -m benchmarks.shapes STORE[=CLIP]...

With a clip folder that has `parts_left`, parts are scored against it, as the mean IoU over the parts in view. Shapes
are drawn and compared with the matte, leaving out what others hide. Sliding is the mean distance, in spans of a curve,
by which the points move along it from one frame to the next beyond what the transform does.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

import stereoroto
from benchmarks.clips import with_mean
from benchmarks.harness import print_table
from stereoroto.core.base.parts import FACE, HAIR, HEAD, PARTS
from stereoroto.core.base.shapes import Shape
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.shapes.crossings import crossing_sides
from tests.helpers.shapes import drawn

_IN_VIEW = 30
"""Pixels."""


def part_ious(shot: Shot, clip: Clip, eye: str) -> dict[str, list[float]]:
    """List the IoU of each part of each true person on each frame that shows it."""
    ious: dict[str, list[float]] = {part: [] for part in PARTS}
    for frame in shot.frames:
        people, parts = (
            cv2.imread(str(clip.folder / f"{kind}_{eye}/{frame:06}.png"), 0) for kind in ("labels", "parts")
        )
        labels, ours, most = shot.labels(frame, eye), np.zeros_like(parts), np.zeros_like(parts)
        for person, part, alpha in shot.parts(frame, eye, shot.ids):
            at = alpha.box.slices
            wins = (alpha.values > most[at]) & (labels[at] == person)
            ours[at][wins], most[at][wins] = HEAD if part in (FACE, HAIR) else part, alpha.values[wins]
        for person in np.unique(people)[1:]:
            own = ours * (labels == np.bincount(labels[people == person]).argmax())
            true = parts * (people == person)
            counts = [
                np.bincount(one, minlength=len(PARTS))
                for one in (true[true > 0], own[own > 0], true[(true == own) & (true > 0)])
            ]
            for part in np.flatnonzero(counts[0] >= _IN_VIEW):
                ious[PARTS[part]].append(counts[2][part] / (counts[0][part] + counts[1][part] - counts[2][part]))
    return {part: own for part, own in ious.items() if own}


def shape_iou(shot: Shot, eye: str) -> float:
    """Give the mean over people of their mean IoU."""
    totals, counts, shapes = Counter[int](), Counter[int](), {person: shot.shapes(person, eye) for person in shot.ids}
    for frame in shot.frames:
        labels = shot.labels(frame, eye)
        for person in (one for one in shot.ids if np.count_nonzero(labels == one) >= _IN_VIEW):
            own, true = drawn(shapes[person], frame, shot.film.size) & np.isin(labels, (0, person)), labels == person
            totals[person] += np.count_nonzero(own & true) / np.count_nonzero(own | true)
            counts[person] += 1
    return totals.total() / counts.total()


def sliding(shape: Shape) -> float:
    points = shape.points[..., 1]
    along = (np.diff(points, axis=0) * (1j * shape.normals[1:]).conj()).real.mean(axis=1)
    return float(np.abs(along).sum() / np.abs(points - np.roll(points, 1, axis=1)).mean() / len(shape.frames))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stores", nargs="+")
    rows, by_part = {}, {}
    cv2.setNumThreads(1)
    for store, _, clip in (one.partition("=") for one in parser.parse_args().stores):
        (shot,), row = stereoroto.open(store), dict[str, float]()
        for eye in shot.film.eyes:
            if clip:
                ious = part_ious(shot, Clip(Path(clip)), eye)
                row[f"parts, {eye}"] = float(np.mean([np.mean(own) for own in ious.values()]))
                for part, own in ious.items():
                    by_part.setdefault(part.removeprefix("left_").removeprefix("right_"), []).append(np.mean(own))
            row[f"shapes, {eye}"] = shape_iou(shot, eye)
        shapes = [shape for person in shot.ids for shape in shot.shapes(person) if shape.frames]
        every = (shape for person in shot.ids for eye in shot.film.eyes for shape in shot.shapes(person, eye))
        outlines = (one.outline(frame) @ [1, 1j] for one in every for frame in one.frames)
        outputs = map(shot.requested, ("parts", "shapes"))
        seconds = [sum(output.notes(batch)["seconds"] for batch in output.batches) for output in outputs]
        rows[store] = row | {
            "shapes a person": len(shapes) / len(shot.ids),
            "points": float(np.mean([one.points.shape[1] for one in shapes])),
            "keys": sum(len(one.keys) for one in shapes) / sum(len(one.frames) for one in shapes),
            "keys, most": max(len(one.keys) for one in shapes) / len(shot.frames),
            "crossed": float(sum(crossing_sides(outline[None]).any() for outline in outlines)),
            "sliding": float(np.average(list(map(sliding, shapes)), weights=[len(one.frames) for one in shapes])),
            "parts' CPU": seconds[0] / sum(shot.result.seconds.values()),
            "shapes' CPU": seconds[1] / sum(shot.result.seconds.values()),
        }
    print_table(with_mean(rows))
    print({part: round(float(np.mean(own)), 3) for part, own in by_part.items()})


if __name__ == "__main__":
    main()
