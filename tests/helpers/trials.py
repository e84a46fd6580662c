"""Killing one part of a farm in the middle of a run, and running again."""

import random
import subprocess
import time
from dataclasses import dataclass

import numpy as np
from fsspec.implementations.local import LocalFileSystem

from stereoroto.core.pipeline.stages import STAGES
from tests.helpers.farm import STEREOROTO, kill, until
from tests.helpers.films import labels, markers, stage_of

VICTIMS = ("worker", "flow", "scheduler", "s3")


@dataclass(frozen=True)
class Trial:
    victim: str
    store: str
    finished: int
    """The batches of any stage that were done when it was killed."""
    status: int
    """Of the run that was disturbed."""
    same_labels: bool
    recomputed: list[str]


class Trials:
    """The farm has one worker when this is made, for the undisturbed run, and two from then on."""

    def __init__(self, farm, footage):
        self._farm, self._footage, store = farm, footage, farm.folder / "undisturbed"
        self._complete(store)
        self.expected, self.batches = labels(store), len(markers(store))
        assert len(np.unique(self.expected)) > 2, "the footage must have people"
        farm.start("worker 2")

    def run(self, victim, seed):
        """The moment is a random while after a random count of batches, so it is mid-run on a machine of any speed."""
        farm, chance = self._farm, random.Random(seed)
        remote = victim == "s3" or chance.random() < 0.5
        store = f"s3://films/{victim}-{seed}" if remote else str(farm.folder / f"{victim}-{seed}")
        system, count = farm.filesystem() if remote else LocalFileSystem(), chance.randrange(1, self.batches * 3 // 4)
        run = self._start(store)
        try:
            until(lambda: len(markers(store, system)) >= count or run.poll() is not None, "the moment", every=0.5)
            time.sleep(chance.uniform(0, 0.3))
            before = markers(store, system)
            assert run.poll() is None, f"the run ended too soon: {run.communicate()[0]}"
            self._strike(victim, run, chance)
            run.communicate(timeout=1200)
        finally:
            kill(run)
        self._complete(store)
        after = markers(store, system)
        again = [path for path in _finished(before, after) if before[path] != after[path]]
        if remote:
            system.get(store, copy := str(farm.folder / f"{victim}-{seed}"), recursive=True)
        same = np.array_equal(labels(copy if remote else store), self.expected)
        return Trial(victim, store, len(before), run.returncode, same, again)

    def _strike(self, victim, run, chance):
        """With SIGKILL. What died is started again, as a restart policy would."""
        farm = self._farm
        if victim == "flow":
            kill(run)
            return
        # Workers end when they lose their scheduler.
        names = {"worker": [f"worker {chance.choice((1, 2))}"], "scheduler": ["scheduler", "worker 1", "worker 2"]}
        for name in names.get(victim, [victim]):
            kill(farm.processes[name])
        time.sleep(chance.uniform(0, 5))
        farm.start(*names.get(victim, [victim]))

    def _start(self, store):
        environment = self._farm.client_environment()
        command = [STEREOROTO, "run", *self._footage.arguments(store), "--scheduler", self._farm.scheduler]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def _complete(self, store):
        run = self._start(store)
        output = run.communicate()[0]
        assert run.returncode == 0, output


def _finished(before, after):
    """A stage that works on a whole shot writes its batches together, and is finished only once all are there."""
    partial = {_output(path) for path in after.keys() - before.keys() if STAGES[stage_of(path)].whole_shot}
    return [path for path in before if _output(path) not in partial]


def _output(marker):
    return marker.rsplit("/", 2)[0]
