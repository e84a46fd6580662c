"""Whatever is done to a store, in any order, loses no approved result and no fix, and ends as a fresh run would."""

import shutil
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import stereoroto
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.fixes.kinds import MaskAnchor, Name
from stereoroto.core.pipeline.cleaning import clean
from stereoroto.core.pipeline.manifests import stale_exports
from stereoroto.core.pipeline.placing import placed_fix
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.store import history
from stereoroto.core.store.fixes import Fixes, add_fix
from stereoroto.core.store.integrity import damaged_stages
from stereoroto.core.store.layout import Store
from tests.helpers.edits import Take, killed_after, run, states, write_film
from tests.helpers.films import contents
from tests.helpers.stores import run_stages

SIZE, SCENES, LENGTH = (64, 36), 4, 6
PLACES, KILLS = st.integers(0, SCENES - 1), st.none() | st.integers(0, 60)


def _matte(context, batch, pending):
    """The person is wherever the picture is bright, so a matte on the wrong frame shows."""
    for frame, (plate,) in zip(batch, context.plates(batch), strict=True):
        owner = (plate[None, ..., 0] > 120).astype(np.uint16)
        for name, values in (("owner", owner), ("other", 0 * owner), ("share", np.zeros(owner.shape, np.uint8))):
            pending.put(name, frame, values, ("eye", "y", "x"))


def _people(context, batch, pending):
    fixes = [fix for key in context.recipe.names if (fix := placed_fix(context, key))]
    pending.notes |= {"names": {1: fixes[-1].name if fixes else "person1"}, "lost": [], "doubts": []}
    pending.tabulate({"frame": np.array(batch), "person": np.ones(len(batch), int)})


TRIVIAL = {
    name: replace(one, compute={"matte": _matte, "people": _people}.get(name, lambda *_: None))
    for name, one in STAGES.items()
}


class StoresLife(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.folder = Path(tempfile.mkdtemp())
        self.store, self.takes = (
            self.folder / "store",
            [Take(scene, 0, LENGTH, size=SIZE) for scene in range(SCENES - 1)],
        )
        self.approved, self.fixes, self.names = [], set(), []
        self.edit(self.takes)
        self.run(None, {"quality": "draft"})

    def edit(self, takes):
        self.takes, self.cuts = takes, write_film(self.folder / "plate", takes)

    def compute(self, store, options=None):
        options = (options or {}) | {"batch": 4}
        return run(
            self.folder / "plate",
            store,
            cuts=self.cuts,
            options=options,
            compute=lambda opened, shots: run_stages(opened, TRIVIAL, shots),
        )

    @contextmanager
    def shot(self, place):
        with Store.held(self.store) as held, suppress(InputError):
            yield held, held.root.shots[place % len(held.root.shots)]

    @rule(kill=KILLS, options=st.sampled_from([{}, {}, {"quality": "draft"}, {"quality": "standard"}]))
    def run(self, kill, options):
        with killed_after(kill):
            self.compute(self.store, options)

    @rule(
        place=PLACES,
        start=st.integers(0, 2),
        stop=st.integers(LENGTH - 2, LENGTH),
        gamma=st.sampled_from([1, 1, 0.8]),
        kill=KILLS,
    )
    def trim_extend_or_regrade(self, place, start, stop, gamma, kill):
        changed = self.takes[place % len(self.takes)]
        self.edit([replace(one, start=start, stop=stop, gamma=gamma) if one is changed else one for one in self.takes])
        self.run(kill, {})

    @rule(order=st.permutations(range(SCENES)), count=st.integers(2, SCENES), kill=KILLS)
    def reorder_add_or_remove(self, order, count, kill):
        known = {take.scene: take for take in self.takes}
        # One scene always stays, or the footage would be refused as another film's.
        scenes = [scene for scene in order if scene == 0 or scene in order[:count]]
        self.edit([known.get(scene, Take(scene, 0, LENGTH, size=SIZE)) for scene in scenes])
        self.run(kill, {})

    @rule(place=PLACES)
    def name(self, place):
        with self.shot(place) as (store, shot):
            mask, name = Patch(Box(0, 0, *SIZE), np.ones(SIZE[::-1])), f"Anna {len(self.names)}"
            who = tuple(MaskAnchor.of(frame, mask, SIZE) for frame in shot.frames)
            self.fixes.add(add_fix(store, shot, Name(frame=shot.start, who=who, name=name, summary=name)).key)
            self.names.append((shot.name, name))

    @rule(place=PLACES, action=st.sampled_from([history.lock_shots, history.roll_back, history.unlock_shots]))
    def approve_roll_back_or_unlock(self, place, action):
        with self.shot(place) as (store, shot):
            before = store.record(shot)
            action(store, [shot])
            if before.locked:
                self.approved.remove(before.current)
            if (record := store.record(shot)).locked:
                self.approved.append(record.current)

    @rule(keep=st.integers(0, 1), kill=KILLS)
    def clean(self, keep, kill):
        with Store.held(self.store) as held, killed_after(kill):
            clean(held, keep=keep)

    @rule()
    def export(self):
        with suppress(InputError):
            stereoroto.export(self.store, format="png", output=self.folder / "out")

    @invariant()
    def nothing_is_lost(self):
        store = Store.open(self.store)
        records = [store.record(shot) for shot in (*store.root.shots, *store.root.retired)]
        for result in self.approved:
            assert any(one.locked and one.current == result for one in records) and not damaged_stages(store, result)
        assert {key[0] for key in Fixes(store).keys} == self.fixes

    def teardown(self):
        try:
            self.compute(self.store)
            history.unlock_shots(store := Store.open(self.store), store.root.shots)
            self.compute(self.store)
            fresh = self.compute(self.folder / "fresh").store
            for shot in fresh.root.shots:
                for name in (name for scene, name in self.names if scene == shot.name):
                    who = (MaskAnchor.of(shot.start, Patch(Box(0, 0, *SIZE), np.ones(SIZE[::-1])), SIZE),)
                    add_fix(fresh, shot, Name(frame=shot.start, who=who, name=name, summary=name))
            self.compute(fresh.location)
            assert states(self.store) == states(fresh.location) == {take.name: "done" for take in self.takes}
            for location, folder in ((self.store, "out"), (fresh.location, "fresh out")):
                stereoroto.export(location, format="png", output=self.folder / folder)
            for take in self.takes:
                ours, theirs = (
                    {path.name: data for path, data in contents(self.folder / one / take.name).items()}
                    for one in ("out", "fresh out")
                )
                assert ours == theirs
            store = Store.open(self.store)
            assert not stale_exports(store, store.root.shots)
        finally:
            shutil.rmtree(self.folder)


TestStoresLife = StoresLife.TestCase
TestStoresLife.settings = settings(
    max_examples=9,
    stateful_step_count=14,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
