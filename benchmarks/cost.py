"""The CPU time of a stereo pair of `twins`, beside a peer's for two eyes, in one run.

    python -m benchmarks.cost PEER.py

`python PEER.py CLIP RESULT --short [--bf16]` must track one eye, and end by printing "<seconds> CPU-s a frame".
"""

import re
import subprocess
import sys

from llvmlite.binding import get_host_cpu_features

from benchmarks.harness import EYES, TWINS, farm, print_table
from stereoroto.core.settings import load_settings


def main(peer: str) -> None:
    rows: dict[str, dict[str, float | str]] = {}
    with farm() as workers:

        def timed(*flags: str) -> float:
            command = [sys.executable, peer, TWINS, workers.scratch / "peer", "--short", *flags]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            return 2 * float(re.findall(r"([\d.]+) CPU-s a frame", printed)[-1])

        theirs = {"float32": timed()}
        # Emulated, bfloat16 is far slower than float32.
        theirs["auto"] = timed("--bf16") if get_host_cpu_features().get("avx512bf16") else theirs["float32"]
        for quality, precision in (("standard", "float32"), ("standard", "auto"), ("draft", "auto")):
            settings = load_settings(None, {"quality": quality, "runtime": {"precision": precision}})
            workers.warm_up(settings)
            ours = workers.run([TWINS / f"{eye}.mp4" for eye in EYES], workers.scratch / f"{len(rows)}", settings).cpu
            ratio = f"1/{theirs[precision] / ours:.1f}"
            rows[f"{quality}, {precision}"] = {"CPU s": ours, "peer": theirs[precision], "ratio": ratio}
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
