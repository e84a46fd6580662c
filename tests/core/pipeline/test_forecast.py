import pytest

from stereoroto.core.pipeline.forecast import forecast


def test_a_forecast_counts_only_what_is_missing_at_the_shots_own_cost(bare_store, finish):
    a, b = bare_store.root.shots
    old, _ = finish(a, 1), finish(b, 2)
    [need] = forecast(bare_store, bare_store.root.shots)
    assert need.shot.name == "a" and need.frames["track"] == 4 and not {"disparity", "detect"} & need.frames.keys()
    assert need.seconds == pytest.approx(sum(old.seconds[stage] for stage in need.frames))
