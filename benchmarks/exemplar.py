"""The experiments of Jiang (section 3) on our data. The frame that an exemplar is made from is left out of each score.

python -m benchmarks.exemplar solo CLIP...           one person, from frame 0: in mono and in stereo
python -m benchmarks.exemplar compare CLIP... [--method M]...   the paper's comparisons, before the cut
python -m benchmarks.exemplar troupe CLIP...         each person in turn, from the frame that shows them best
python -m benchmarks.exemplar real CLIP:FRAME... [--previews DIR]   from the networks' mask and pose on that frame
python -m benchmarks.exemplar pruning CLIP:FRAME...  the energy with the paper's numbers of candidates
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import stereoroto
from benchmarks.harness import Farm, farm, print_table
from stereoroto.core.backends.exemplar.candidates import Candidates, Hints
from stereoroto.core.backends.exemplar.colours import Palette
from stereoroto.core.backends.exemplar.files import PerformerPicture, save_exemplar
from stereoroto.core.backends.exemplar.finding import PerformerFinder
from stereoroto.core.backends.exemplar.following import TOLERANCE, keyframe, refitted
from stereoroto.core.backends.exemplar.making import make_exemplar
from stereoroto.core.backends.exemplar.programme import Answer, Problem, best_tree, solve
from stereoroto.core.backends.exemplar.proposal import Proposal
from stereoroto.core.backends.exemplar.refitting import Evidence
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.skeleton import ARMS_MIRRORED, LEGS_MIRRORED
from stereoroto.core.evaluate.opening import open_pair
from stereoroto.core.evaluate.poses import stick_hits
from stereoroto.core.evaluate.score import score
from stereoroto.core.export.performer import from_store
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.store.reading import ShotResult
from tests.helpers.scenes import pictures

METHODS = ("refitted", "programme", "tree", "pruned tree", "max-covering", "superpixels")
USUAL, PAPERS = ExemplarSettings(), ExemplarSettings(torsos=100, limbs=10_000)

Row = dict[str, float | str]


@dataclass(frozen=True)
class ClipWithoutFrame(Clip):
    """The truth, less one frame."""

    frame: int

    def frames(self, part: str) -> list[int]:
        return [frame for frame in super().frames(part) if frame != self.frame]

    @cached_property
    def people(self) -> dict[tuple[int, int], dict[str, Any]]:
        return {key: row for key, row in Clip(self.folder).people.items() if key[0] != self.frame}


def name_of(clip: Clip) -> str:
    return f"{clip.folder.resolve().parent.name}/{clip.folder.name}"


def performer(clip: Clip, frame: int, person: int) -> PerformerPicture:
    """Take a person as a user would give them: a picture and its joints, with no mask."""
    return PerformerPicture(
        pictures(clip.footage()[0], frame + 1)[frame], np.array(clip.people[frame, person]["keypoints"])
    )


def follow(workers: Farm, eyes: Sequence[Path], shown: PerformerPicture, folder: Path) -> tuple[Path, float]:
    """Run the pipeline with an exemplar, and return the store and the CPU seconds a frame."""
    save_exemplar(shown, file := folder / "exemplar.json")
    settings = stereoroto.load_settings(None, {"exemplar": {"file": str(file)}})
    store = workers.scratch / f"store{len(list(workers.scratch.iterdir()))}"
    return store, sum(workers.run(eyes, store, settings).stages.values())


def solo(workers: Farm, clips: Sequence[Clip]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for clip in clips:
        for eyes, kind in ((1, "mono"), (2, "stereo")):
            store, seconds = follow(workers, clip.footage()[:eyes], performer(clip, 0, 1), workers.scratch)
            figures = score(ClipWithoutFrame(clip.folder, 0), open_pair(clip.folder, str(store))[1]).figures
            rows[f"{name_of(clip)}, {kind}"] = {name: figures[name] for name in ("pcp_limbs", "iou")} | {
                "CPU s": seconds
            }
    return rows


def troupe(workers: Farm, clips: Sequence[Clip]) -> dict[str, Row]:
    """Follow each person in turn.

    Someone counts where they show half of their largest area, and is followed if most of the matte is on them.
    """
    rows: dict[str, Row] = {}
    for clip in clips:
        truth = np.array([clip.picture("labels_left", frame) for frame in clip.frames("labels_left")])
        for person in sorted({person for _, person in clip.people}):
            seen = [np.array(clip.people[frame, person]["keypoints"])[5:, 2].sum() for frame in range(len(truth))]
            shown, areas = int(np.argmax(seen)), (truth == person).sum(axis=(1, 2))
            store, _ = follow(workers, clip.footage()[:1], performer(clip, shown, person), workers.scratch)
            result = open_pair(clip.folder, str(store))[1]
            frames = [frame for frame in np.flatnonzero(areas >= areas.max() / 2).tolist() if frame != shown]
            masks = [(truth[frame] == person, result.picture("labels_left", frame) > 0) for frame in frames]
            rows[f"{name_of(clip)}, person {person}"] = {
                "frames": len(frames),
                "followed": float(np.mean([2 * (true & own).sum() > own.sum() for true, own in masks])),
                "iou": float(np.mean([(true & own).sum() / (true | own).sum() for true, own in masks])),
            }
    return rows


def wrong_parts(true: np.ndarray, pose: np.ndarray) -> list[bool]:
    """Tell of each of the nine parts that the truth knows whether it is wrong by PCP."""
    return [not hit for part, hit in stick_hits(true, pose) if part in ("torso", "limbs")]


def agreement(networks: np.ndarray, shot: ShotResult, shown: int) -> Row:
    """Measure the share of parts that agree with the networks' poses, also if arms or legs may change sides.

    A frame is wrong if under a third agree even so.
    """
    strict, free, doubted = [], [], []
    for frame, (true, pose) in enumerate(zip(np.nan_to_num(networks), shot.poses(1), strict=True)):
        if frame != shown and (wrong := wrong_parts(true, pose)):
            ways = pose, pose[ARMS_MIRRORED], pose[LEGS_MIRRORED], pose[ARMS_MIRRORED][LEGS_MIRRORED]
            strict.append(1 - np.mean(wrong))
            free.append(max(1 - np.mean(wrong_parts(true, way)) for way in ways))
            doubted.append(not shot.people(frame) or any(one.first <= frame <= one.last for one in shot.doubts))
    is_wrong, is_doubted = np.array(free) < 1 / 3, np.array(doubted)
    return {
        "agree": float(np.mean(strict)),
        "on either side": float(np.mean(free)),
        "wrong frames doubted": f"{is_doubted[is_wrong].sum()} of {is_wrong.sum()}",
        "others doubted": f"{is_doubted[~is_wrong].sum()} of {(~is_wrong).sum()}",
    }


def real(workers: Farm, clips: Sequence[Clip], frames: Sequence[int], previews: Path | None) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for clip, frame in zip(clips, frames, strict=True):
        folder = (previews or workers.scratch) / clip.folder.name
        folder.mkdir(parents=True, exist_ok=True)
        workers.run(clip.footage(), first := folder / "networks", stereoroto.Settings())
        (theirs,) = stereoroto.open(first)
        person = max(theirs.people(frame), key=lambda one: one.box.area).id
        store, seconds = follow(workers, clip.footage(), from_store(str(first), str(person), frame), folder)
        stereoroto.export(store, format="preview", output=folder, scheduler=workers.address)
        (ours,) = stereoroto.open(store)
        found = np.mean([bool(ours.people(number)) for number in ours.frames])
        rows[clip.folder.name] = row = {"found in": float(found), "CPU s": seconds}
        row |= agreement(theirs.poses(person), ours, frame)
        if clip.frames("labels_left"):
            row["iou"] = score(ClipWithoutFrame(clip.folder, frame), open_pair(clip.folder, str(store))[1]).figures[
                "iou"
            ]
    return rows


def proposals(clip: Clip, footage: Footage) -> Iterator[tuple[int, Proposal]]:
    cv2.setNumThreads(1)
    exemplar = make_exemplar(*performer(clip, 0, 1))
    return PerformerFinder(exemplar, Palette.of(exemplar), USUAL).proposals(footage)


def solved(problem: Problem) -> Answer:
    return solve(problem, work=USUAL.work, tolerance=TOLERANCE)


def by_method(proposal: Proposal, answer: Answer, method: str) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Find a pose and the foreground's superpixels, as far as the method gives them."""
    if method == "tree":  # Dynamic programming has no need to prune.
        return (every := proposal.with_candidates(PAPERS)).pose(best_tree(every.body)), None
    problem = proposal.problem
    if method == "pruned tree":
        return proposal.pose(best_tree(problem)), None
    if method == "max-covering":  # Every superpixel is foreground.
        return proposal.pose(solved(replace(problem, colours=np.full_like(problem.colours, -100))).choice), None
    if method == "superpixels":  # With no parts to hold it, the foreground is held harder to its area.
        alone = replace(problem, agreement=0 * problem.agreement, areas=20 * problem.areas, area=20 * problem.area)
        return None, solved(alone).foreground
    return proposal.pose(answer.choice), answer.foreground


def compare(methods: Sequence[str], plain: bool, clip: Clip) -> Row:
    """Measure how many of the nine parts are wrong in a frame, and the IoU of the superpixels before any cut."""
    samples, footage = (
        defaultdict[str, list[float]](list),
        Footage(dict(list(enumerate(pictures(clip.footage()[0])))[1:])),
    )
    truths, keys, evidence = {at: np.array(clip.people[at, 1]["keypoints"]) for at in footage.frames}, {}, {}
    for frame, proposal in proposals(clip, footage):
        mask = clip.picture("labels_left", frame) == 1
        if plain:
            proposal = Proposal.at(replace(proposal.matcher, hints=Hints(0, (0, 0))), proposal.place, USUAL)
        keys[frame] = keyframe(proposal, answer := solved(proposal.problem))
        evidence[frame] = Evidence.of(proposal, keys[frame].mask)
        for method in (one for one in methods if one != "refitted"):
            pose, foreground = by_method(proposal, answer, method)
            if pose is not None:
                samples[f"{method}: wrong"].append(sum(wrong_parts(truths[frame], pose)))
            if foreground is not None:
                silhouette = Patch(proposal.window, proposal.silhouette(foreground).values > 0.5)
                samples[f"{method}: iou"].append(silhouette.iou(Patch(Box.of(mask), mask)))
    assert list(keys) == list(footage.frames), "The performer was not found on every frame."
    for frame, key in (
        refitted(proposal.matcher.exemplar, keys, evidence, footage).items() if "refitted" in methods else ()
    ):
        samples["refitted: wrong"].append(sum(wrong_parts(truths[frame], key.pose)))
    return {name: float(np.mean(values)) for name, values in samples.items()}


def pruning(clip: Clip, frame: int) -> Row:
    """Solve a frame with few candidates and with many, in one programme so that both share superpixels and blocks."""
    ((_, few),) = proposals(clip, Footage({frame: pictures(clip.footage()[0], frame + 1)[frame]}))
    many = few.with_candidates(PAPERS)
    parts = [
        Candidates(*map(np.concatenate, zip(vars(a).values(), vars(b).values(), strict=True)))
        for a, b in zip(few.parts, many.parts, strict=True)
    ]
    problem, row = (
        replace(few, parts=parts, joints=np.concatenate([few.joints, many.joints])).problem,
        dict[str, float | str](),
    )
    for name, own in (("pruned", problem.among([np.arange(len(part.costs)) for part in few.parts])), ("all", problem)):
        started, answer = time.process_time(), solve(own, work=10 * USUAL.work, tolerance=TOLERANCE)
        row[f"{name}: candidates"] = " + ".join(str(len(costs)) for costs in own.costs)
        row |= {f"{name}: energy": own.energy(answer.choice, answer.foreground), f"{name}: bound": answer.bound}
        row[f"{name}: CPU s"] = time.process_time() - started
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiment", choices=("solo", "compare", "troupe", "real", "pruning"))
    parser.add_argument("clips", nargs="+")
    parser.add_argument("--method", choices=METHODS, action="append")
    parser.add_argument("--plain", action="store_true", help="compare with only the paper's costs for the parts")
    parser.add_argument("--previews", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    asked = parser.parse_args()
    folders, _, numbers = zip(*(typed.partition(":") for typed in asked.clips), strict=True)
    clips, frames = [Clip(Path(folder)) for folder in folders], [int(number or 0) for number in numbers]
    with farm(asked.workers) as workers:
        if asked.experiment == "compare":
            rows = workers.client.gather(
                workers.client.map(partial(compare, asked.method or METHODS, asked.plain), clips)
            )
            print_table(dict(zip(map(name_of, clips), rows, strict=True)))
        elif asked.experiment == "pruning":
            rows = workers.client.gather(workers.client.map(pruning, clips, frames))
            print_table(
                {f"{name_of(clip)}, {frame}": row for clip, frame, row in zip(clips, frames, rows, strict=True)}
            )
        elif asked.experiment == "real":
            print_table(real(workers, clips, frames, asked.previews))
        else:
            print_table({"solo": solo, "troupe": troupe}[asked.experiment](workers, clips))


if __name__ == "__main__":
    main()
