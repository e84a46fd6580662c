import numpy as np

from stereoroto.core.pipeline.steps import STEPS
from tests.helpers.stores import make_store, truth


def test_a_matte_is_the_same_on_either_side_of_a_batchs_end(tmp_path, monkeypatch):
    """The labels are made the same, as the cut's may differ with the batch."""
    monkeypatch.setattr("stereoroto.core.pipeline.stages.matte.read_labels", true_labels)
    whole, cut_up = (make_store(tmp_path / str(batch), shots=[("a", 12)], batch=batch)["a"] for batch in (12, 4))
    for eye in ("left", "right"):
        np.testing.assert_array_equal(whole.mattes(None, eye), cut_up.mattes(None, eye))


def true_labels(context, frames):
    return np.array([[truth(frame, eye) for eye in context.film.eyes] for frame in frames], np.uint16)


def test_the_matte_waits_for_the_labels_of_the_whole_shot():
    assert [step.name for step in STEPS][-3:] == ["cut+pose", "matte", "people"]


def test_the_bars_stay_empty(tmp_path):
    (shot,) = film = make_store(tmp_path, "letterbox")
    alpha = shot.alpha(0)
    assert (
        film.film.active.height < len(alpha)
        and np.count_nonzero(alpha) == np.count_nonzero(alpha[film.film.active.slices]) > 3000
    )
