import pytest

from stereoroto.core.pipeline.cleaning import clean
from stereoroto.core.store.history import lock_shots


def is_whole(store, result):
    return not any(
        output.missing() for output in store.outputs(result.basis, result.fingerprints, result.batch).values()
    )


def test_cleaning_keeps_the_current_the_unfinished_and_what_is_not_a_stage_output(bare_store, finish):
    shot = bare_store.root.shots[0]
    first, second, current = (finish(shot, version) for version in (1, 2, 3))
    unfinished = finish(shot, 4, switch=False)
    others = "fixes/notes.txt", "shots/.DS_Store", f"shots/{shot.id}/cut/mine.txt", f"shots/{shot.id}/x/1/y"
    for key in others:
        bare_store.keys.write(key, b"keep")

    foretold = clean(bare_store, keep=1, dry_run=True)
    assert foretold.size > 0 and is_whole(bare_store, first) and len(bare_store.record(shot).earlier) == 2
    assert clean(bare_store, keep=1) == foretold
    assert [is_whole(bare_store, one) for one in (first, second, current, unfinished)] == [
        False,
        True,
        True,
        True,
    ]
    clean(bare_store)
    assert [is_whole(bare_store, one) for one in (second, current, unfinished)] == [False, True, True]
    assert bare_store.record(shot).earlier == () and {bare_store.keys.read(key) for key in others} == {b"keep"}


def test_a_shot_that_left_the_table_is_cleaned_unless_it_is_locked(bare_store, finish):
    a, b = bare_store.root.shots
    approved, other = finish(a, 1), finish(b, 1)
    lock_shots(bare_store, [a])
    bare_store.save(shots=(), retired=(a, b))
    clean(bare_store)
    assert is_whole(bare_store, approved) and not is_whole(bare_store, other)
    assert bare_store.record(b).current is None


def test_a_cleaning_that_is_cut_short_leaves_nothing_that_passes_for_done(bare_store, finish, monkeypatch):
    shot = bare_store.root.shots[0]
    old, _ = finish(shot, 1), finish(shot, 2)

    def interrupt(folder):
        raise KeyboardInterrupt

    monkeypatch.setattr(bare_store.keys, "remove", interrupt)
    with pytest.raises(KeyboardInterrupt):
        clean(bare_store)
    assert bare_store.record(shot).earlier == () and not is_whole(bare_store, old)
