"""Names, drops, merges, splits and swaps, from the artist's words to the mattes of both eyes."""

import numpy as np
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.pipeline.status import film_status
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.store.fixes import Fixes, add_fix, set_undone
from tests.helpers.stores import GREEN, RED, faithful, fix, iou, make_store, retrack, truth, update

SEAM = 5


def crossed(frame, labels):
    return faithful(frame, labels) if frame < SEAM else renumbered(frame, labels)


def renumbered(frame, labels):
    return {1: labels == GREEN, 2: labels == RED}


def broken(frame, labels):
    return {1: labels == RED, 2 if frame < SEAM else 3: labels == GREEN}


def only_red(frame, labels):
    return {1: labels == RED}


def tracked_by(found, folder):
    """One shot of three batches."""
    film = make_store(folder, shots=[("a", 10)], found=found, batch=4, sweeps=0)
    return film, film["a"]


def who_is(person, shot):
    """On each frame, the id that has the true person's matte in both eyes, or 0."""

    def is_on(identity, frame):
        return all(
            iou(shot.labels(frame, eye) == identity, truth(frame, eye) == person) > 0.9 for eye in shot.film.eyes
        )

    return [next((identity for identity in shot.ids if is_on(identity, frame)), 0) for frame in shot.frames]


def test_a_swap_uncrosses_tracks_and_does_not_cross_those_that_a_rerun_gets_right(tmp_path):
    film, shot = tracked_by(crossed, tmp_path)
    assert who_is(RED, shot)[::9] == [1, 2]
    before, shot = shot, fix(film, shot, FixBuilder(shot).swap(1, 2, SEAM))
    # The made-up tracks leap across the picture at the seam, between two keyframes, which no cut can follow.
    assert [who_is(one, shot)[:SEAM] + who_is(one, shot)[SEAM + 1 :] for one in (RED, GREEN)] == [[1] * 9, [2] * 9]
    for frame, eye in ((frame, eye) for frame in shot.frames for eye in shot.film.eyes):
        assert np.array_equal(shot.alpha(frame, 1, eye), before.alpha(frame, 1 + (frame >= SEAM), eye))
    retrack(film, renumbered)
    assert (who_is(RED, film["a"]), who_is(GREEN, film["a"]), film["a"].lost_fixes) == ([2] * 10, [1] * 10, [])


def test_a_merge_mends_a_broken_track_and_is_idle_once_it_is_whole(tmp_path):
    film, shot = tracked_by(broken, tmp_path)
    assert "track lost" in {doubt.reason for doubt in shot.doubts}
    shot = fix(film, shot, FixBuilder(shot).merge(3, 2))
    assert (shot.ids, who_is(GREEN, shot)) == ([1, 2], [2] * 10)
    assert "track lost" not in {doubt.reason for doubt in shot.doubts}
    retrack(film, renumbered)
    assert (who_is(RED, film["a"]), who_is(GREEN, film["a"])) == ([2] * 10, [1] * 10)


def test_a_merge_joins_two_halves_that_are_in_view_together(tmp_path):
    def halved(frame, labels):
        upper = np.arange(len(labels))[:, None] < 80
        return {1: (labels == RED) & upper, 2: (labels == RED) & ~upper}

    film, shot = tracked_by(halved, tmp_path)
    assert who_is(RED, fix(film, shot, FixBuilder(shot).merge(2, 1))) == [1] * 10


@pytest.mark.parametrize("frame", [1, 4, 7])
def test_a_split_falls_on_its_very_frame(frame, tmp_path):
    film, shot = tracked_by(faithful, tmp_path)
    shot = fix(film, shot, FixBuilder(shot).split(GREEN, frame))
    assert (who_is(RED, shot), who_is(GREEN, shot)) == ([1] * 10, [2] * frame + [3] * (10 - frame))


def test_a_drop_takes_every_piece_of_the_person_after_a_rerun_and_never_anyone_else(tmp_path):
    film, shot = tracked_by(renumbered, tmp_path)
    shot = fix(film, shot, FixBuilder(shot).drop(1))
    assert (shot.ids, who_is(RED, shot)) == ([2], [2] * 10)
    for found in (broken, only_red):
        retrack(film, found)
        assert (film["a"].ids, who_is(RED, film["a"])) == ([1], [1] * 10)


def test_a_name_follows_its_person_and_recomputes_no_matte(tmp_path):
    film, before = tracked_by(faithful, tmp_path)
    shot = fix(film, before, FixBuilder(before).name(GREEN, " Zoë "))
    assert shot.names == {1: "person1", 2: "Zoë"}
    assert [stage for stage, mark in shot.result.fingerprints.items() if mark != before.result.fingerprints[stage]] == [
        "people"
    ]
    retrack(film, renumbered)
    assert film["a"].names == {1: "Zoë", 2: "person2"}
    retrack(film, only_red)
    assert (film["a"].names, len(film["a"].lost_fixes)) == ({1: "person1"}, 1)


def test_fixes_build_on_one_another_and_any_can_be_undone(tmp_path):
    film, first = tracked_by(faithful, tmp_path)
    shot = fix(film, first, FixBuilder(first).split(GREEN, 6))
    shot = fix(film, shot, FixBuilder(shot).name(3, "Late"))
    shot = fix(film, shot, FixBuilder(shot).drop(2))
    assert (shot.names, who_is(GREEN, shot)) == ({1: "person1", 3: "Late"}, [0] * 6 + [3] * 4)

    assert set_undone(film.store, None, undone=True)[1].number == 3
    assert [(status.state, status.reason) for status in film_status(film.store)] == [("stale", "changed: fixes")]
    set_undone(film.store, 1, undone=True)
    update(film.store)
    assert film["a"].names == {1: "person1", 2: "Late"}
    assert film["a"].result.fingerprints["matte"] == first.result.fingerprints["matte"]
    assert [entry.undone for entry in Fixes(film.store).of(shot.whole)] == [True, False, True]


def test_a_fix_changes_only_its_own_shot(tmp_path):
    film = make_store(tmp_path, shots=[("a", 4), ("b", 4)])
    untouched = film["a"].edition
    fix(film, film["b"], FixBuilder(film["b"]).drop(GREEN))
    assert (film["a"].edition, film["b"].ids) == (untouched, [RED])


def test_a_fix_that_makes_no_sense_is_refused_in_a_sentence(tmp_path):
    film, shot = tracked_by(broken, tmp_path)
    builder = FixBuilder(fix(film, shot, FixBuilder(shot).name(1, "Anna")))
    refusals = {
        "Nobody in a has the name or id 9": lambda: builder.drop(9),
        "already has ANNA": lambda: builder.name(2, "ANNA"),
        "one line": lambda: builder.name(2, "a\nb"),
        "1 to 80": lambda: builder.name(2, " "),
        "taken for an id": lambda: builder.name(2, "person1"),
        "everyone's matte": lambda: builder.name(2, "All"),
        "both are Anna": lambda: builder.merge("anna", 1),
        "has no 10": lambda: builder.split(1, 10),
        "not seen both before frame 0": lambda: builder.split(1, 0),
        "one must be seen before": lambda: builder.swap(1, 2, 0),
        "no fix 7": lambda: set_undone(film.store, 7, undone=True),
        "not undone": lambda: set_undone(film.store, 1, undone=False),
    }
    for sentence, attempt in refusals.items():
        with pytest.raises(InputError, match=sentence):
            attempt()
    film.store.amend(shot.shot, locked=True)
    with pytest.raises(InputError, match="locked"):
        fix(film, shot, builder.drop(2))
    assert len(Fixes(film.store).of(shot.whole)) == 1


def test_a_swap_between_two_named_frames_keeps_both_names(tmp_path):
    film, shot = tracked_by(crossed, tmp_path)
    shot = fix(film, shot, FixBuilder(shot).name(1, "Red", 1))
    shot = fix(film, shot, FixBuilder(shot).name(2, "Other", 8))
    shot = fix(film, shot, FixBuilder(shot).swap(1, 2, SEAM))
    assert (shot.names, shot.lost_fixes) == ({1: "Red", 2: "Other"}, [])


@pytest.mark.parametrize(("names", "kept"), [({2: "Anna", 3: "Extra"}, "Anna"), ({3: "Extra"}, "Extra")])
def test_a_merge_keeps_the_name_of_whoever_is_merged_into(names, kept, tmp_path):
    film, shot = tracked_by(broken, tmp_path)
    for person, name in names.items():
        shot = fix(film, shot, FixBuilder(shot).name(person, name))
    assert fix(film, shot, FixBuilder(shot).merge(3, 2)).names == {1: "person1", 2: kept}


def test_a_name_that_is_given_twice_before_a_recompute_stays_the_first_persons(tmp_path):
    film, shot = tracked_by(faithful, tmp_path)
    first, second = (FixBuilder(shot).name(person, "Anna") for person in (RED, GREEN))
    add_fix(film.store, shot.shot, first)
    shot = fix(film, shot, second)
    assert (shot.names, len(shot.lost_fixes)) == ({RED: "Anna", GREEN: "person2"}, 1)


def test_a_relabelling_needs_no_cluster_and_options_stand_anywhere(tmp_path, command, monkeypatch):
    film, _ = tracked_by(broken, tmp_path)
    monkeypatch.delattr("stereoroto.flows.engine.engine")
    correct = "correct", film.store.location
    assert command(*correct, "merge", 3, 2, "--workers", 1, "--shots", "a").status == 0
    assert command(*correct, "--workers=1", "drop", 1, "--from", 7).status == 0
    assert (who_is(RED, film["a"]), who_is(GREEN, film["a"])) == ([1] * 7 + [0] * 3, [2] * 10)
    assert command(*correct, "list", "--shot", "a").out == command(*correct, "list", "--shots", "a").out != ""
