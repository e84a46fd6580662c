"""Kill a worker, the flow, the scheduler and the S3 server at seeded moments, run again, and compare the labels.

    python -m benchmarks.faults [--trials 20]

It needs SeaweedFS, which `make programs` gets. The undisturbed run has one worker, and the trials have two.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import stereoroto  # noqa: F401 - it turns telemetry off before anything else is imported
from tests.helpers.farm import Farm
from tests.helpers.films import peopled
from tests.helpers.trials import VICTIMS, Trials


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=20)
    count, passed = parser.parse_args().trials, 0

    with tempfile.TemporaryDirectory() as scratch, Farm(Path(scratch)) as farm:
        farm.start("s3", "prefect", "scheduler", "worker 1")
        trials = Trials(farm, peopled(farm.folder / "footage", one=8, two=4))
        print(f"| seed | killed | store | batches done, of {trials.batches} | exit status | same labels | done again |")
        print("|---" * 7 + "|")
        for seed in range(count):
            trial = trials.run(VICTIMS[seed % len(VICTIMS)], seed)
            passed += trial.same_labels and not trial.recomputed
            where = "S3" if "://" in trial.store else "disk"
            cells = seed, trial.victim, where, trial.finished, trial.status, trial.same_labels, len(trial.recomputed)
            print("", *cells, "", sep=" | ", flush=True)
    print(f"{passed} of {count} trials passed.")
    return int(passed < count)


if __name__ == "__main__":
    sys.exit(main())
