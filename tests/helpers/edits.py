"""Scenes that can be told apart, films that are cut from them, and runs with no engine."""

import shutil
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from unittest.mock import patch

import cv2
import numpy as np

from stereoroto.core.pipeline.choices import Choices
from stereoroto.core.pipeline.conform.survey import read_here
from stereoroto.core.pipeline.status import film_status
from stereoroto.core.store.keys import Keys
from stereoroto.core.store.layout import Store
from stereoroto.flows.request import Request, claimed, prepare, settle
from stereoroto.flows.summary import notes_of
from tests.helpers import stores
from tests.helpers.forms import write_movie, write_sequence


@dataclass(frozen=True)
class Take:
    """Some frames of a scene, in which the red and the green figure walk before its own backdrop."""

    scene: int
    start: int = 0
    stop: int = 8
    gamma: float = 1
    size: tuple[int, int] = stores.SIZE

    @property
    def name(self):
        return f"scene{self.scene}"

    def cut(self, start, stop):
        return replace(self, start=start, stop=stop)

    def pictures(self):
        graded = (255 * (np.arange(256) / 255) ** self.gamma).round().astype(np.uint8)
        frames = (graded[picture(self.scene, frame)] for frame in range(self.start, self.stop))
        return [cv2.resize(one, self.size, interpolation=cv2.INTER_AREA) for one in frames]


@cache
def picture(scene, frame):
    backdrop = cv2.resize(np.random.default_rng(scene).uniform(-85, 85, (12, 22)), stores.SIZE, interpolation=2)
    lit = stores.picture(frame, "left") + (backdrop * (stores.truth(frame) == 0))[..., None]
    return lit.clip(0, 255).astype(np.uint8)


def write_film(path, takes, **movie):
    """Write a movie, or with no suffix a sequence, and its cut list. Give the list's path."""
    pictures = [one for take in takes for one in take.pictures()]
    if path.suffix:
        write_movie(path, pictures, **movie)
    else:
        shutil.rmtree(path, ignore_errors=True)
        write_sequence(path, pictures, first=0)
    starts = np.cumsum([0, *(take.stop - take.start for take in takes)])
    (cuts := path.with_name("cuts.csv")).write_text(
        "name,start\n" + "".join(f"{take.name},{start}\n" for take, start in zip(takes, starts, strict=False))
    )
    return cuts


@dataclass(frozen=True)
class Ran:
    store: Store
    computed: list[str]
    notes: tuple[str, ...]


def request_for(footage, store, *, options=None, cuts=None, **more):
    chosen = Choices.typed(None, options or {})
    return Request(reels=((str(footage), None),), store=str(store), choices=chosen, cuts=cuts and str(cuts), **more)


def run(footage, store, *, compute=stores.update, **more):
    """Do as `stereoroto run` does, in this process, with keying in place of the networks."""
    request = request_for(footage, store, **more)
    with claimed(prepare(request)) as held:
        opened = Store.open_or_new(store)
        if not held.settled:
            settle(opened, held.intake, request, read_here)
        chosen = request.chosen(opened)
        wanting = [shot for shot, status in zip(chosen, film_status(opened, chosen), strict=True) if status.wants_work]
        compute(opened, shots=wanting)
    return Ran(opened, [shot.name for shot in wanting], notes_of(held, opened))


def states(store):
    return {one.name: one.label for one in film_status(Store.open(store))}


class Killed(BaseException):
    pass


@contextmanager
def killed_after(count):
    """Let so many changes reach the store, and no more."""
    left = iter(range(10**9 if count is None else count))

    def mortal(change):
        def call(*arguments):
            if next(left, None) is None:
                raise Killed
            return change(*arguments)

        return call

    changes = {name: mortal(getattr(Keys, name)) for name in ("write", "remove", "remove_file")}
    with patch.multiple(Keys, **changes), suppress(Killed):
        yield
