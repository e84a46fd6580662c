"""The stages' share in an artist's fixes: open, call the core, write."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from stereoroto.core.fixes.cast import Cast, People
from stereoroto.core.fixes.kinds import Name, Region
from stereoroto.core.fixes.replay import Replay, Ruling, give_names
from stereoroto.core.footage import Footage
from stereoroto.core.media.plates import to_working
from stereoroto.core.people.following import Follower
from stereoroto.core.store import tables
from stereoroto.core.store.fixes import read_fix, read_picture
from stereoroto.tasks.work import Bench


def correct(bench: Bench) -> None:
    """The linked tracks under the shot's fixes, and the constraints that those put on the cut."""
    tracked, linked, corrected = (bench.outputs[stage] for stage in ("track", "link", "correct"))
    cast = _cast(bench, lambda batch: tables.read_people(tracked, linked, batch))
    lost = rulings = None
    for batch in corrected.batches:
        with corrected.writing(batch) as draft:
            if lost is None or rulings is None:
                lost, rulings = _replay(bench, cast)
            own = [ruling for ruling in rulings if ruling.constraint.frame in batch]
            draft.notes["lost"] = lost
            draft.notes["placed"] = sorted({one.constraint.person for one in own if one.constraint.region.area})
            draft.notes["paintings"] = [
                (one.constraint.frame, one.constraint.eye, one.constraint.person, one.painting)
                for one in own
                if one.painting
            ]
            if bench.recipe.fixes:
                constraints = tables.pack_constraints([one.constraint for one in own])
                draft.tabulate(tables.pack_tracks(cast.people(batch)) | constraints)


def paintings(bench: Bench, batch: range) -> list[tuple[int, int, int, str]]:
    """The frame, the eye, the person and the fix's key of each."""
    return bench.outputs["correct"].notes(batch)["paintings"]


def roll_call(bench: Bench, seen: list[int]) -> dict[str, Any]:
    """Everyone's name, and the fixes that found nobody."""
    corrected = bench.outputs["correct"]
    notes = [corrected.notes(batch) for batch in corrected.batches]
    cast = _cast(bench, lambda batch: tables.read_cast(bench.outputs, batch))
    fixes = {key: fix for key in bench.recipe.names if isinstance(fix := read_fix(bench.store, key), Name)}
    given, lost = give_names(cast, fixes)
    everyone = sorted({*seen, *(person for one in notes for person in one["placed"])})
    return {
        "names": {person: given.get(person, f"person{person}") for person in everyone},
        "lost": notes[0]["lost"] + lost,
    }


def _replay(bench: Bench, cast: Cast) -> tuple[list[str], list[Ruling]]:
    @lru_cache(maxsize=1)
    def follower(batch: range) -> Follower:
        bench.forget_pictures()
        return bench.follower(batch)

    def right_grey(frame: int) -> np.ndarray:
        return cv2.cvtColor(bench.pictures(range(frame, frame + 1), 1)[frame], cv2.COLOR_RGB2GRAY)

    linked = bench.outputs["link"]
    last_id = max((person for batch in linked.batches for person in linked.notes(batch)["people"]), default=0)
    replay, lost = Replay(cast, last_id, follower, right_grey), []
    for key in bench.recipe.fixes:
        fix = read_fix(bench.store, key)
        assert not isinstance(fix, Name)
        if isinstance(fix, Region):
            found = replay.mark(fix, key, to_working(bench.film, read_picture(bench.store, key)) > 127)
        else:
            found = replay.identify(fix)
        lost += [key] * (not found)
    return lost, replay.rulings


def _cast(bench: Bench, load: Callable[[range], People]) -> Cast:
    def greys(batch: range) -> Mapping[int, np.ndarray]:
        bench.forget_pictures()
        return Footage(bench.pictures(bench.clipped(batch.start, batch.stop + 1))).greys

    return Cast(bench.outputs["link"].batches, bench.film.working_size, load, greys)
