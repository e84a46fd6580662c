"""Small stores whose mattes are known, made without running a network.

The people are a red and a green figure, so keying the plate stands in for detecting and tracking them. The other
stages are the product's own.
"""

from functools import cache

import cv2
import numpy as np

from stereoroto.core.fixes.masks import keyframe, logits_of
from stereoroto.core.geometry import regions
from stereoroto.core.media.probe import probe
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.media.shots import Shot
from stereoroto.core.settings import Settings
from stereoroto.core.store import tables
from stereoroto.core.store.fixes import add_fix, shot_recipe
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import FilmResult
from stereoroto.core.store.recipe import STAGES, Recipe
from stereoroto.core.store.status import whole_result
from stereoroto.tasks.stages import BY_BATCH, BY_SHOT
from stereoroto.tasks.work import Bench, Job
from tests.forms import FORMS

SIZE = WIDTH, HEIGHT = 256, 144
RED, GREEN = 1, 2
DISPARITIES = {0: -2, RED: 10, GREEN: 4}
AWKWARD_NAMES = ['<b>Zoë "Z" O\'Neil</b>', "../x", "[exit]", "=1+1"]
_COLOURS = {0: (110, 110, 130), RED: (215, 45, 45), GREEN: (45, 200, 55)}


def truth(frame, eye="left"):
    """The labels. Red walks right and green left, and they never meet."""
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for person in (GREEN, RED):
        x = _place(person, frame, eye)
        cv2.ellipse(labels, (x, 86), (19, 38), 0, 0, 360, person, cv2.FILLED)
        cv2.circle(labels, (x, 40), 12, person, cv2.FILLED)
    return labels


def _place(person, frame, eye):
    return {0: 0, RED: 50 + 3 * frame, GREEN: 206 - 3 * frame}[person] - DISPARITIES[person] * (eye == "right")


def _picture(frame, eye):
    labels, picture = truth(frame, eye), np.zeros((HEIGHT, WIDTH, 3))
    for person, colour in _COLOURS.items():
        grain = cv2.GaussianBlur(np.random.default_rng(person).normal(0, 70, (HEIGHT, WIDTH)), (0, 0), 1.2)
        picture[labels == person] = (np.roll(grain, _place(person, frame, eye), 1)[..., None] + colour)[
            labels == person
        ]
    return picture.clip(0, 255).astype(np.uint8)


def keyed(picture):
    red, green, _ = picture.astype(int).transpose(2, 0, 1)
    return (RED * (red - green > 85) + GREEN * (green - red > 78)).astype(np.uint8)


def iou(first, second):
    return np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1)


def faithful(frame, labels):
    return {RED: labels == RED, GREEN: labels == GREEN}


def make_store(folder, form="png", *, shots=(("sh0010", 4),), found=faithful, mono=False, batch=48, **media):
    """`shots` are names and lengths. `found` gives a frame's masks by id, from its labels: it is the tracker."""
    (folder / "plates").mkdir(parents=True)
    ends = np.cumsum([0, *(length for _, length in shots)]).tolist()
    eyes = ([_picture(frame, eye) for frame in range(ends[-1])] for eye in ("left", "right"))
    written = FORMS[form](folder / "plates", *eyes)
    settings = Settings(
        quality="draft", batch=batch, media=MediaSettings(swap_eyes=False, **media), matte={"sweeps": 4}
    )
    film = probe([(written.left, None if mono else written.right)], settings.media)
    store = Store.claim(
        folder / "store", film, _recipe().model_copy(update={"footage": film.identity, "settings": settings})
    )
    store.save(shots=tuple(Shot(name=name, start=ends[k], stop=ends[k + 1]) for k, (name, _) in enumerate(shots)))
    update(store, found)
    return FilmResult(store.location)


def fix(film, shot, *made):
    """Keep a fix, and give the shot's new result."""
    add_fix(film.store, shot.shot, *made)
    update(film.store)
    return film.result_of(shot.shot)


def retrack(film, found):
    """As a rerun with another detector."""
    recipe = film.store.root.recipe
    detector = recipe.detector.model_copy(update={"digest": recipe.detector.digest + "+"})
    film.store.save(recipe=recipe.model_copy(update={"detector": detector}))
    update(film.store, found)


def update(store, found=faithful):
    for shot in store.root.shots:
        recipe = shot_recipe(store, shot, store.root.recipe)
        bench = Bench(Job(store.location, shot, recipe))
        for stage in STAGES:
            output = bench.outputs[stage]
            for batch in output.batches:
                if output.done(batch):
                    continue
                if stage in BY_SHOT and stage not in _STAND_INS:
                    BY_SHOT[stage](bench)
                    continue
                with output.writing(batch) as draft:
                    if stage in _STAND_INS:
                        _STAND_INS[stage](bench, batch, draft, found)
                    else:
                        BY_BATCH[stage](bench, batch, draft)
        store.switch(shot, whole_result(store, shot, recipe))


@cache
def _recipe():
    return Recipe.resolved("", Settings())


def _track(bench, batch, draft, found):
    pictures = bench.pictures(bench.clipped(batch.start, batch.stop + 1))
    masks = {frame: found(frame, keyed(picture)) for frame, picture in pictures.items()}
    keyframes = sorted({*list(masks)[::2], max(masks)})
    people = sorted({person for frame in keyframes for person in masks[frame]})
    tracks = [
        {frame: keyframe(logits_of(masks[frame][person])) if person in masks[frame] else None for frame in keyframes}
        for person in people
    ]
    draft.tabulate(tables.pack_tracks(dict(enumerate(tracks))))
    draft.notes["people"] = people


def _link(bench, batch, draft, _):
    draft.tabulate(tables.pack_tracks({}))
    draft.notes["people"] = bench.outputs["track"].notes(batch)["people"]


def _pose(bench, batch, draft, _):
    """Every keypoint is at the middle of the person's box."""
    labels = bench.outputs["cut"].volume("labels")
    rows = [(frame, *one) for frame in batch for one in regions(labels[frame - bench.job.shot.start, 0]).items()]
    table = {"frame": [row[0] for row in rows], "person": [row[1] for row in rows]}
    keypoints = np.array([[[*box.centre, 1]] * 17 for *_, box in rows], np.float32).reshape(-1, 17, 3)
    columns = {name: np.array(column, np.int32) for name, column in table.items()}
    draft.tabulate(columns | {"keypoints": keypoints, "fit": np.ones(len(rows), np.float32)})


_STAND_INS = {"detect": lambda *_: None, "track": _track, "link": _link, "pose": _pose}
