"""How a stretch of tests/clips/twins scores in each form of footage, beside the same frames stored without loss.

python -m benchmarks.footage_forms [--frames 6] [--forms NAME ...]
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
from prefect_dask import DaskTaskRunner

import stereoroto
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.pipeline.choices import Choices
from stereoroto.core.pipeline.settings import Settings
from stereoroto.flows.engine import engine
from stereoroto.flows.film import film_flow
from stereoroto.flows.request import Request
from tests.helpers.forms import FORMS, Written
from tests.helpers.scenes import EYES, TWINS, pictures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=6, help="how many, from the clip's start")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS), metavar="NAME")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()

    left, right = (pictures(TWINS / f"{eye}.mp4", arguments.frames) for eye in EYES)
    clean: dict[str, float] = {}
    missed = []
    with tempfile.TemporaryDirectory() as scratch, engine(None, arguments.workers) as runner:
        truth = _truth(TWINS, Path(scratch, "truth"), len(left))
        print("| form | iou | against clean | iou_right | order | first frame | in bounds |\n" + "|---" * 7 + "|")
        for form in dict.fromkeys(["clean", *arguments.forms]):
            (folder := Path(scratch, form)).mkdir()
            (folder / "footage").mkdir()
            written = FORMS[form](folder / "footage", left, right)
            first = _run(written, folder, runner)
            _restore(folder / "result", written, left[0].shape[1::-1])
            figures = score(Clip(truth), Clip(folder / "result")).figures
            shutil.rmtree(folder)

            clean = clean or figures
            change, order = figures["iou"] - clean["iou"], figures.get("order", 1)
            allowed = 0.04 if "squeezed" in form or "interlaced" in form else 0.02
            within = change >= -allowed and order >= clean.get("order", 1) - 0.05 and first == written.first_number
            missed += [] if within else [form]
            print(
                f"| {form} | {figures['iou']:.3f} | {change:+.3f} | {figures['iou_right']:.3f} |"
                f" {figures.get('order', float('nan')):.2f} | {first} | {'yes' if within else 'NO'} |",
                flush=True,
            )
    return int(bool(missed))


def _truth(clip: Path, folder: Path, count: int) -> Path:
    for eye in EYES:
        (folder / f"labels_{eye}").mkdir(parents=True)
        for path in sorted((clip / f"labels_{eye}").glob("*.png"))[:count]:
            shutil.copyfile(path, folder / f"labels_{eye}" / path.name)
    people = [row for row in json.loads((clip / "people.json").read_text()) if row["frame"] < count]
    (folder / "people.json").write_text(json.dumps(people))
    return folder


def _run(written: Written, folder: Path, runner: DaskTaskRunner) -> int:
    """Leaves a clip folder in `result`, and returns the number of the store's first frame."""
    store = str(folder / "store")
    request = Request(
        reels=((written.left, written.right),), store=store, choices=Choices.of(Settings(media=written.settings))
    )
    film_flow.with_options(task_runner=runner)(request)
    stereoroto.export(store, format="dataset", output=folder / "result")
    return next(iter(stereoroto.open(store))).frames.start


def _restore(result: Path, written: Written, size: tuple[int, ...]) -> None:
    """Labels have the footage's size, so a squeeze or bars must be undone before they are compared."""
    for path in result.glob("labels_*/*.png"):
        labels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[written.inner]
        cv2.imwrite(str(path), cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))


if __name__ == "__main__":
    sys.exit(main())
