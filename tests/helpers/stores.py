"""Small stores whose mattes are known, made without running a network.

The people are a red and a green figure, so keying the plate stands in for detecting and tracking them. The other
stages are the product's own.
"""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.geometry import regions
from stereoroto.core.fixes.masks import keyframe, logits_of
from stereoroto.core.media.editorial.shots import KEPT, Shot
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline import tables
from stereoroto.core.pipeline.choices import Choices
from stereoroto.core.pipeline.conform.survey import read_here
from stereoroto.core.pipeline.context import Job, StageContext
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.settings import Settings
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.pipeline.steps import run_stage, whole_result
from stereoroto.core.store.fixes import add_fix
from stereoroto.core.store.reading import FilmResult
from stereoroto.flows.request import Request, check_footage, settle
from tests.helpers.forms import FORMS

SIZE = WIDTH, HEIGHT = 256, 144
RED, GREEN = 1, 2
DISPARITIES = {0: -2, RED: 10, GREEN: 4}
AWKWARD_NAMES = ['<b>Zoë "Z" O\'Neil</b>', "../x", "[exit]", "=1+1"]
_COLOURS = {0: (110, 110, 130), RED: (215, 45, 45), GREEN: (45, 200, 55)}
_JOINTS = (0.1, 0.1), (0.2, 0.12), (0.25, 0.3), (0.42, 0.45), (0.42, 0.6), (0.15, 0.6), (0.15, 0.77), (0.1, 0.9)
STANDING = np.array([(0.5, 0.14, 1), *((0.5 + side * x, y, 1) for x, y in _JOINTS for side in (1, -1))])
"""COCO's keypoints, as shares of a box."""


def truth(frame, eye="left"):
    """The labels. Red walks right and green left, and they meet at frame 26."""
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for person in (GREEN, RED):
        x = _place(person, frame, eye)
        cv2.ellipse(labels, (x, 86), (19, 38), 0, 0, 360, person, cv2.FILLED)
        cv2.circle(labels, (x, 40), 12, person, cv2.FILLED)
    return labels


def _place(person, frame, eye):
    return {0: 0, RED: 50 + 3 * frame, GREEN: 206 - 3 * frame}[person] - DISPARITIES[person] * (eye == "right")


def picture(frame, eye):
    labels, colours = truth(frame, eye), np.zeros((HEIGHT, WIDTH, 3))
    for person, colour in _COLOURS.items():
        grain = cv2.GaussianBlur(np.random.default_rng(person).normal(0, 70, (HEIGHT, WIDTH)), (0, 0), 1.2)
        colours[labels == person] = (np.roll(grain, _place(person, frame, eye), 1)[..., None] + colour)[
            labels == person
        ]
    return colours.clip(0, 255).astype(np.uint8)


def keyed(picture):
    red, green, _ = picture.astype(int).transpose(2, 0, 1)
    return (RED * (red - green > 85) + GREEN * (green - red > 78)).astype(np.uint8)


def iou(first, second):
    return np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1)


def faithful(frame, labels):
    return {RED: labels == RED, GREEN: labels == GREEN}


def make_store(
    folder,
    form="png",
    *,
    shots=(("sh0010", 4),),
    found=faithful,
    mono=False,
    batch=48,
    drawn=picture,
    sweeps=4,
    **media,
):
    """`shots` are names and lengths. `found` gives a frame's masks by id, from its labels: it is the tracker.

    With no `sweeps` the edge network is not run, which is far quicker.
    """
    (folder / "plates").mkdir(parents=True)
    ends = np.cumsum([0, *(length for _, length in shots)]).tolist()
    eyes = ([drawn(frame, eye) for frame in range(ends[-1])] for eye in ("left", "right"))
    written = FORMS[form](folder / "plates", *eyes)
    chosen = {"track": {"pixels": 160**2}, "matte": {"sweeps": sweeps}}
    settings = Settings(quality="draft", batch=batch, media=MediaSettings(swap_eyes=False, **media), **chosen)
    listed = [Shot(name=name, start=ends[k], stop=ends[k + 1]) for k, (name, _) in enumerate(shots)]
    store = empty_store(folder / "store", written.left, None if mono else written.right, settings, listed)
    update(store, found)
    return FilmResult(store.location)


def fix(film, shot, *made):
    """Keep a fix, and give the shot's new result."""
    add_fix(film.store, shot.shot, *made)
    update(film.store)
    return film.result_of(shot.shot)


def retrack(film, found):
    """As a rerun with another detector."""
    detector = Recipe.of(film.store, film.store.root.shots[0]).detector
    change_recipe(film.store, detector=detector.model_copy(update={"digest": detector.digest + "+"}))
    update(film.store, found)


def update(store, found=faithful, shots=None):
    stand_ins = {name: replace(STAGES[name], compute=partial(own, found=found)) for name, own in _STAND_INS.items()}
    run_stages(store, STAGES | stand_ins, shots)


def empty_store(path, left, right, settings, shots=None):
    """Make the store of a film, with nothing computed yet. With no `shots`, it has one."""
    request = Request(reels=((str(left), right and str(right)),), store=str(path), choices=Choices.of(settings))
    store, intake = check_footage(request)
    (arrival,) = intake.arrivals
    arrival.cuts, arrival.shots = KEPT, shots or [Shot(name="sh0010", start=0, stop=arrival.film.frame_count)]
    settle(store, intake, request, read_here)
    return store


def change_recipe(store, **changes):
    """Give every shot the first one's recipe, with some changes."""
    recipe = Recipe.of(store, store.root.shots[0]).with_fixes(()).model_copy(update=changes).stored()
    shots = tuple(shot.model_copy(update={"recipe": fingerprint(recipe)}) for shot in store.root.shots)
    store.save(shots=shots, recipes=store.root.recipes | {fingerprint(recipe): recipe})


def run_stages(store, stages=STAGES, shots=None):
    """Bring some shots, or all, up to date in this process, with no engine."""
    for shot in store.root.shots if shots is None else shots:
        recipe = Recipe.of(store, shot)
        context = StageContext(Job(store.location, shot, recipe))
        for name, stage in stages.items():
            for batch in context.outputs[name].batches:
                run_stage(stage, context, batch)
        store.switch(shot, whole_result(store, shot, recipe))


def _track(context, batch, pending, found):
    pictures = context.pictures(context.clipped(batch.start, batch.stop + 1))
    masks = {frame: found(frame, keyed(picture)) for frame, picture in pictures.items()}
    keyframes = sorted({*list(masks)[::2], max(masks)})
    people = sorted({person for frame in keyframes for person in masks[frame]})
    tracks = [
        {frame: keyframe(logits_of(masks[frame][person])) if person in masks[frame] else None for frame in keyframes}
        for person in people
    ]
    pending.tabulate(tables.pack_tracks(dict(enumerate(tracks))))
    pending.notes |= {"people": people, "unexplained": [one for one in getattr(found, "missed", ()) if one[0] in batch]}


def _link(context, batch, pending, found):
    pending.tabulate(tables.pack_tracks({}))
    pending.notes |= {"people": context.outputs["track"].notes(batch)["people"], "right_only": [], "close_calls": []}


def _pose(context, batch, pending, found):
    """Everyone stands facing the camera, and fills their box."""
    labels = context.outputs["cut"].volume("labels")
    rows = [(frame, *one) for frame in batch for one in regions(labels[frame - context.job.frames.start, 0]).items()]
    table = {"frame": [row[0] for row in rows], "person": [row[1] for row in rows]}
    keypoints = np.array(
        [STANDING * (box.width, box.height, 1) + (*box[:2], 0) for *_, box in rows], np.float32
    ).reshape(-1, 17, 3)
    columns = {name: np.array(column, np.int32) for name, column in table.items()}
    pending.tabulate(columns | {"keypoints": keypoints, "fit": np.ones(len(rows), np.float32)})


def _detect(context, batch, pending, found):
    pending.tabulate(tables.pack_detections([]))


def _right(context, batch, pending, found):
    pending.tabulate(tables.pack_tracks({}))
    pending.notes["alone"] = []


_STAND_INS = {"detect": _detect, "track": _track, "right": _right, "link": _link, "pose": _pose}
