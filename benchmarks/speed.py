"""Time what a user waits for, beside another checkout, through the command line and in one run.

    python -m benchmarks.speed OTHER_CHECKOUT CLIP... [--exports CLIP]

Each clip is run with one worker, after a short run that warms the caches, and its figure is the CPU seconds of its
stages for a frame. The brief commands are timed by the clock, as the best of three. An export's figure is its CPU
seconds for a frame, less those of exporting one frame alone.
"""

import argparse
import json
import resource
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.checkouts import Checkout
from benchmarks.harness import print_table
from stereoroto.core.media.clip_folder import Clip
from tests.helpers.forms import write_movie
from tests.helpers.scenes import EYES, TWINS, pictures

_FORMATS = "cryptomatte", "prores", "exr", "png"


def timed(checkout: Checkout, *arguments: object) -> tuple[float, float]:
    """Run a command, and give its seconds by the clock and of the processor."""
    started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    checkout.run(*arguments)
    return time.monotonic() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def brief(checkout: Checkout, scratch: Path) -> dict[str, float]:
    eyes = [write_movie(scratch / f"{eye}.mp4", pictures(TWINS / f"{eye}.mp4", 1)) for eye in EYES]
    store, times = scratch / "brief", dict[str, list[float]]()
    commands = {
        "a run of one frame": ("run", *eyes, "-o", store, "--workers", 1),
        "status": ("status", store),
        "a run with nothing to do": ("run", *eyes, "-o", store),
        "an export's start": ("export", store, "--format=png", "-o", store.with_name("out")),
    }
    for _ in range(3):
        for folder in (store, store.with_name("out")):
            shutil.rmtree(folder, ignore_errors=True)
        for name, arguments in commands.items():
            times.setdefault(name, []).append(timed(checkout, *arguments)[0])
    return {name: min(own) for name, own in times.items()}


def run(checkout: Checkout, clip: Clip, store: Path, *, exports: bool) -> dict[str, float]:
    checkout.run("run", *clip.footage(), "-o", store, "--workers", 1)
    (shot,) = json.loads(checkout.run("status", store, "--json"))["shots"]
    frames = shot["last"] - shot["first"] + 1
    figures = {clip.folder.name: sum(shot["seconds"].values()) / frames}
    for format in _FORMATS if exports else ():
        export = "export", store, f"--format={format}", "-o"
        start = timed(checkout, *export, store.with_name("one"), "--frames", shot["first"])[1]
        figures[format] = (timed(checkout, *export, store.with_name("all"))[1] - start) / (frames - 1)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("clips", nargs="*", type=Path)
    parser.add_argument("--exports", type=Path, help="a clip that is also exported")
    asked, other, ours = parser.parse_args(), dict[str, float](), dict[str, float]()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {Path(scratch, "other"): asked.other, Path(scratch, "ours"): Path(__file__).parents[1]}
        sides = [(Checkout(code, work / "code"), work) for work, code in folders.items()]
        # They take turns, so that whatever else the machine does slows both alike.
        for figures, (checkout, work) in zip((other, ours), sides, strict=True):
            figures |= brief(checkout, work)
        for place, clip in enumerate(filter(None, (*asked.clips, asked.exports))):
            for figures, (checkout, work) in zip((other, ours), sides, strict=True):
                figures |= run(checkout, Clip(clip.resolve()), work / f"store{place}", exports=clip == asked.exports)
    print_table({row: {"ours": own, "other": other[row], "ratio": own / other[row]} for row, own in ours.items()})


if __name__ == "__main__":
    main()
