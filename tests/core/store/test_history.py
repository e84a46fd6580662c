import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.store.history import lock_shots, roll_back


def test_each_rollback_goes_one_result_further_back(bare_store, finish):
    shot = bare_store.root.shots[0]
    first, second, third = (finish(shot, version) for version in (1, 2, 3))
    for current, earlier in ((second, (third, first)), (first, (third, second))):
        roll_back(bare_store, [shot])
        record = bare_store.record(shot)
        assert (record.current, record.earlier, record.locked) == (current, earlier, True)


@pytest.mark.parametrize("action", [lock_shots, roll_back])
def test_if_one_shot_cannot_then_none_is_changed(bare_store, finish, action):
    a, b = bare_store.root.shots
    finish(a, 1), finish(a, 2)
    before = bare_store.record(a)
    with pytest.raises(InputError, match="The shot b has no"):
        action(bare_store, [a, b])
    assert bare_store.record(a) == before
