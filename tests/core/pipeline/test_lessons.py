"""Which of a store's pictures and people a training takes."""

from stereoroto.core.pipeline.lessons import list_lessons
from stereoroto.core.store.verdicts import Verdicts
from tests.helpers.stores import faithful, make_store


def frames_of(store, held_out):
    return [[one.frame for one in own] for own in list_lessons(store, held_out)]


def test_whole_shots_are_held_out_and_one_that_is_sent_back_is_in_neither(tmp_path):
    film = make_store(tmp_path, shots=[(name, 2) for name in "abcde"], mono=True)
    for shot in film.store.root.shots[1:]:
        film.store.amend(shot, locked=True)
    Verdicts(film.store, film.store.root.shots[0]).set_note("soft")
    assert frames_of(film.store, 0.5) == [[2, 3, 6, 7], [4, 5, 8, 9]]


def test_frames_that_may_lack_someone_are_learnt_from_only_once_they_are_approved(tmp_path):
    film = make_store(tmp_path, shots=[("a", 9)], found=lambda at, labels: {} if at == 4 else faithful(at, labels))
    lost = {at for one in film["a"].doubts if one.reason == "track lost" for at in range(one.first, one.last + 1)}
    assert lost and frames_of(film.store, 0) == [sorted({*range(9)} - lost), []]
    film.store.amend(film["a"].shot, locked=True)
    assert frames_of(film.store, 0) == [list(range(9)), []]
