from stereoroto.core.pipeline.status import film_status
from stereoroto.core.store.history import lock_shots


def test_a_stale_shot_says_what_changed_and_wants_work_unless_locked(bare_store, finish):
    a, b = bare_store.root.shots
    finish(a, 1), finish(b, 2)
    stale, done = film_status(bare_store)
    assert (stale.state, stale.reason, stale.wants_work, done.state) == ("stale", "changed: segmenter", True, "done")
    lock_shots(bare_store, [a])
    assert not film_status(bare_store)[0].wants_work
