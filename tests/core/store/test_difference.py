import pytest

from stereoroto.core.pipeline.status import ShotStatus, by_change
from stereoroto.core.store.difference import compare
from stereoroto.core.store.reading import ShotResult

LEFT, RIGHT = (0, 0, 10, 20), (30, 0, 40, 20)


@pytest.mark.parametrize(
    ("boxes", "shift", "mattes", "poses"),
    [
        ({2: LEFT, 1: RIGHT}, 0, 0, 0),
        ({1: LEFT}, 0, 0.5, 0),
        ({1: LEFT, 2: (35, 0, 45, 20)}, 0, 200 / 500, 0),
        ({1: LEFT, 2: RIGHT}, 2, 0, 0.1),
    ],
)
def test_a_change_is_the_share_of_pixels_and_of_a_persons_size(bare_store, finish, boxes, shift, mattes, poses):
    shot = bare_store.root.shots[0]
    results = finish(shot, 1, {1: LEFT, 2: RIGHT}), finish(shot, 2, boxes, shift=shift)
    change = compare(*(ShotResult(bare_store, shot, result) for result in results))
    assert (change.mattes, change.poses) == pytest.approx((mattes, poses))


def test_the_most_changed_shot_comes_first():
    changes = {"a": {"mattes": 0.1, "poses": 0}, "b": None, "c": {"mattes": 0, "poses": 0.3}}
    shots = [ShotStatus(name=name, first=0, last=0, state="done", change=change) for name, change in changes.items()]
    assert [shot.name for shot in by_change(shots)] == ["c", "a"]
