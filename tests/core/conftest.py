"""A store with made-up results, for the tests of the store and of the pipeline."""

import numpy as np
import pytest

from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.models.weights import Weights
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.settings import Settings
from stereoroto.core.pipeline.steps import whole_result
from tests.helpers.forms import write_movie
from tests.helpers.scenes import numbered
from tests.helpers.stores import change_recipe, empty_store


@pytest.fixture
def bare_store(tmp_path):
    """Of two shots of four frames at 64×48, with no results."""
    shots = [Shot(name="a", start=0, stop=4), Shot(name="b", start=4, stop=8)]
    return empty_store(tmp_path / "store", write_movie(tmp_path / "film.mp4", numbered(8)), None, Settings(), shots)


@pytest.fixture
def finish(bare_store):
    """Gives a shot a result, as a run with this version of the segmenter would. People are boxes, by id."""

    def write(shot, version, boxes=None, *, shift=0, switch=True):
        boxes, store = boxes or {1: (0, 0, 10, 20)}, bare_store
        change_recipe(store, segmenter=Weights(source="a/b", digest=str(version)))
        shot = next(one for one in store.root.shots if one.id == shot.id)
        recipe = Recipe.of(store, shot)
        owner, rows = np.zeros((1, 48, 64), np.uint16), [(frame, person) for frame in shot.frames for person in boxes]
        for person, (left, top, right, bottom) in boxes.items():
            owner[0, top:bottom, left:right] = person
        table = dict(zip(("frame", "person"), np.array(rows).T, strict=True))
        table |= {name: np.zeros(len(rows)) for name in ("rank", "nearness", "confidence")}
        table["box"] = np.array([boxes[person] for _, person in rows])
        table["keypoints"] = np.full((len(rows), 17, 3), (shift, 0, 1), np.float32)
        for stage, output in recipe.outputs(store, shot.basis).items():
            with output.writing(shot.frames) as pending:
                if stage == "people":
                    pending.tabulate(table)
                for frame in shot.frames if stage == "matte" else ():
                    pending.put("owner", frame, owner, ("eye", "y", "x"))
        result = whole_result(store, shot, recipe)
        if switch:
            store.switch(shot, result)
        return result

    return write
