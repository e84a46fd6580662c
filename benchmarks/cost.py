"""The CPU time of a frame, beside a peer's, in one run.

    python -m benchmarks.cost PEER.py [--solo CLIP]

That is a stereo pair of `twins`, with the networks and with the classic models, against the peer's two eyes. `--solo`
adds the left eye of a clip of one person, followed from an exemplar of frame 0, against the peer's one.

`python PEER.py CLIP RESULT --short [--bf16]` must track one eye, and end by printing "<seconds> CPU-s a frame".
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

from benchmarks.exemplar import performer
from benchmarks.harness import farm, print_table
from stereoroto.core.backends.exemplar.files import save_exemplar
from stereoroto.core.media.clip_folder import Clip
from stereoroto.core.pipeline.settings import choices, load_settings
from tests.helpers.scenes import EYES, TWINS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer")
    parser.add_argument("--solo", type=Path)
    asked = parser.parse_args()
    rows: dict[str, dict[str, float | str]] = {}
    # Emulated, bfloat16 is far slower than float32.
    fastest = ["--bf16"] if get_host_cpu_features().get("avx512bf16") else []
    with farm() as workers:

        def timed(clip: Path, *flags: str) -> float:
            command = [sys.executable, asked.peer, clip, workers.scratch / "peer", "--short", *flags]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            return float(re.findall(r"([\d.]+) CPU-s a frame", printed)[-1])

        def add(name: str, eyes: list[Path], changes: dict, theirs: float) -> None:
            workers.warm_up(settings := load_settings(None, changes))
            ours = workers.run(eyes, workers.scratch / f"{len(rows)}", settings).cpu
            rows[name] = {"CPU s": ours, "peer": theirs, "ratio": f"1/{theirs / ours:.1f}"}

        pair, exact = [TWINS / f"{eye}.mp4" for eye in EYES], 2 * timed(TWINS)
        quick = 2 * timed(TWINS, *fastest) if fastest else exact
        add("standard, float32", pair, {"runtime": {"precision": "float32"}}, exact)
        add("standard", pair, {}, quick)
        add("draft", pair, {"quality": "draft"}, quick)
        add("classic", pair, choices(None, "classic", None), quick)
        if asked.solo:
            save_exemplar(performer(Clip(asked.solo), 0, 1), file := workers.scratch / "exemplar.json")
            add("exemplar", [asked.solo / "left.mp4"], {"exemplar": {"file": str(file)}}, timed(asked.solo, *fastest))
    print_table(rows)


if __name__ == "__main__":
    main()
