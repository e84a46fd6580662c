"""Alahari et al.'s experiment on real film: learn from the first half of each clip, and test on the second.

    python -m benchmarks.halves CLIP... [--keep DIR] [--variant NAME]...

The networks run on the first halves, and one training learns from all of those stores, with no truth. The second halves
are scored against their truth, with each of the paper's masks.
"""

import argparse
import shutil
from pathlib import Path

import stereoroto
from benchmarks.classic import VARIANTS
from benchmarks.harness import farm, print_table
from stereoroto.core.evaluate.opening import open_pair
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.pipeline.settings import choices
from tests.helpers.forms import write_movie
from tests.helpers.scenes import pictures


def halve(clip: Clip, folder: Path) -> None:
    """Write the first half's footage, and the second half as a clip."""
    frames = pictures(clip.footage()[0])
    middle = len(frames) // 2
    (folder / "second/labels_left").mkdir(parents=True)
    write_movie(folder / "first.mp4", frames[:middle])
    write_movie(folder / "second/left.mp4", frames[middle:])
    for frame in (one for one in clip.frames("labels_left") if one >= middle):
        shutil.copy(clip.folder / f"labels_left/{frame:06}.png", folder / f"second/labels_left/{frame - middle:06}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--variant", choices=VARIANTS, action="append")
    asked, rows = parser.parse_args(), dict[str, dict[str, float | str]]()
    with farm() as workers:
        folders = [(asked.keep or workers.scratch) / clip.name for clip in asked.clips]
        for clip, folder in zip(asked.clips, folders, strict=True):
            if not folder.exists():
                halve(Clip(clip), folder)
            workers.run([folder / "first.mp4"], folder / "networks", stereoroto.Settings())
        if not (models := folders[0].with_name("models")).exists():
            stores = [folder / "networks" for folder in folders]
            print(stereoroto.train(stores, output=models, held_out=0, scheduler=workers.address), flush=True)
        for name in asked.variant or VARIANTS:
            settings, ious = stereoroto.load_settings(None, choices(None, str(models), None) | VARIANTS[name]), {}
            for folder in folders:
                workers.run([folder / "second/left.mp4"], folder / "classic", settings)
                ious[folder.name] = score(*open_pair(folder / "second", str(folder / "classic"))).figures["iou"]
            rows[name] = {**ious, "mean": sum(ious.values()) / len(ious)}
    print_table(rows)


if __name__ == "__main__":
    main()
