"""The CPU time of a stereo pair of `twins`, beside a peer's for two eyes, in one run.

    python -m benchmarks.cost PEER.py

`python PEER.py CLIP RESULT --short [--bf16]` must track one eye, and end by printing "<seconds> CPU-s a frame".
"""

import re
import subprocess
import sys

from benchmarks.harness import EYES, TWINS, farm, print_table
from stereoroto.core.settings import load_settings


def main(peer: str) -> None:
    rows: dict[str, dict[str, float | str]] = {}
    with farm() as workers:
        for precision, flags, qualities in (("float32", [], ["standard"]), ("auto", ["--bf16"], ["standard", "draft"])):
            command = [sys.executable, peer, TWINS, workers.scratch / "peer", "--short", *flags]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            theirs = 2 * float(re.findall(r"([\d.]+) CPU-s a frame", printed)[-1])
            for quality in qualities:
                settings = load_settings(None, {"quality": quality, "runtime": {"precision": precision}})
                workers.warm_up(settings)
                ours = workers.run([TWINS / f"{eye}.mp4" for eye in EYES], workers.scratch / f"{len(rows)}", settings)
                rows[f"{quality}, {precision}"] = {
                    "CPU s": ours.cpu,
                    "peer": theirs,
                    "ratio": f"1/{theirs / ours.cpu:.1f}",
                }
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
