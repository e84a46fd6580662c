"""Results, names, fixes and approvals follow the pictures."""

import os
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import stereoroto
from stereoroto.core.base.errors import FootageChangedError, InputError
from stereoroto.core.media import scanning
from stereoroto.core.pipeline.cleaning import clean
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.status import film_status
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.store.fixes import add_fix
from stereoroto.core.store.history import lock_shots, roll_back
from stereoroto.core.store.layout import Store
from tests.helpers import stores
from tests.helpers.edits import Take, picture, run, states, write_film
from tests.helpers.films import contents, markers
from tests.helpers.forms import PRORES, write_sequence, write_still
from tests.helpers.stores import GREEN, RED, iou, truth

DRAFT = {"quality": "draft"}


def fix(store, name, make):
    shot = stereoroto.open(store)[name]
    made = make(FixBuilder(shot), shot)
    return add_fix(Store.open(store), shot.whole, *(made if isinstance(made, tuple) else (made,)))


def lock(store, name):
    with Store.held(store) as held:
        lock_shots(held, held.select(None, name))


def painted(frame):
    """Red, with a mark that tells on which frame of the scene it was painted."""
    alpha = 255 * (truth(frame) == RED).astype(np.uint8)
    alpha[100:104, 20 + 3 * frame : 60] = 200
    return alpha


def assert_mattes_fit(store, takes):
    for take, shot in zip(takes, stereoroto.open(store), strict=True):
        assert (shot.name, len(shot.frames)) == (take.name, take.stop - take.start)
        for frame, moment in zip(shot.frames, range(take.start, take.stop), strict=True):
            red = shot.labels(frame) == shot.labels(frame)[86, 50 + 3 * moment]
            assert iou(red, truth(moment) == RED) > 0.9
            assert abs(min(one.box.centre[0] for one in shot.people(frame)) - 50 - 3 * moment) < 8


@pytest.fixture(scope="module")
def ten(tmp_path_factory):
    """Ten shots in an intra-frame codec, with a name in each and three other fixes, and a new edit of them."""
    folder, takes = tmp_path_factory.mktemp("ten"), [Take(scene) for scene in range(10)]
    cuts = write_film(folder / "v1.mov", takes, **PRORES)
    run(folder / "v1.mov", store := folder / "store", cuts=cuts, options=DRAFT)
    for take in takes:
        fix(store, take.name, lambda builder, _, take=take: builder.name(RED, f"Red {take.scene}"))
    fix(store, "scene1", lambda builder, _: builder.drop(GREEN))
    for name in ("scene3", "scene8"):
        fix(store, name, lambda builder, shot: builder.paint(RED, shot.frames[5], "left", painted(5)))
    run(folder / "v1.mov", store)
    takes[1], takes[3], takes[5], takes[8] = takes[1].cut(0, 5), takes[3].cut(3, 8), takes[8], takes[5]
    return store, takes


@pytest.mark.parametrize("has_list", [True, False], ids=["with a new cut list", "with none"])
@pytest.mark.parametrize("codec", ["the same", "H.264"])
def test_after_two_trims_and_a_swap_every_fix_is_on_its_own_frame(ten, tmp_path, codec, has_list):
    store, takes = shutil.copytree(ten[0], tmp_path / "store"), ten[1]
    movie, before = tmp_path / "v2.mov", markers(store)
    cuts = write_film(movie, takes, **PRORES if codec == "the same" else {})
    ran = run(movie, store, cuts=cuts if has_list else None)
    if codec == "the same":
        assert not ran.computed and markers(store) == before
        assert {"scene1 is trimmed.", "scene3 is trimmed.", "scene8 has moved."} <= set(ran.notes)
    else:
        assert len(ran.computed) == 10
    assert set(states(store).values()) == {"done"}
    assert_mattes_fit(store, takes)
    for take, shot in zip(takes, stereoroto.open(store), strict=True):
        assert (shot.names[RED], GREEN in shot.ids, shot.lost_fixes) == (f"Red {take.scene}", take.scene != 1, [])
        marked = [take.start + k for k, alpha in enumerate(shot.mattes(RED)[:]) if np.allclose(255 * alpha, painted(5))]
        assert marked == ([5] if take.scene in (3, 8) else [])


def test_a_shot_that_has_moved_takes_a_fix_with_no_new_tracks(ten, tmp_path):
    store, takes = shutil.copytree(ten[0], tmp_path / "store"), ten[1]
    run(movie := tmp_path / "v2.mov", store, cuts=write_film(movie, takes, **PRORES))
    tracked = stereoroto.open(store)["scene5"].result.fingerprints["track"]
    for name in ("scene5", "scene3"):
        fix(store, name, lambda builder, shot: builder.paint(RED, shot.frames[-1], "left", painted(7)))
    assert run(movie, store).computed == ["scene3", "scene5"]
    result = stereoroto.open(store)
    assert result["scene5"].result.fingerprints["track"] == tracked
    assert all(np.allclose(255 * result[name].mattes(RED)[-1], painted(7)) for name in ("scene5", "scene3"))
    assert_mattes_fit(store, takes)


def test_shots_that_were_found_keep_their_names_and_results(tmp_path):
    takes, movie, store = [Take(scene) for scene in range(3)], tmp_path / "film.mov", tmp_path / "store"
    write_film(movie, takes, **PRORES)
    assert run(movie, store, options=DRAFT).computed == ["sh0010", "sh0020", "sh0030"]
    write_film(movie, [Take(7), takes[2], takes[0].cut(1, 8), takes[1]], **PRORES)
    assert run(movie, store).computed == ["sh0011"]
    assert list(states(store)) == ["sh0011", "sh0030", "sh0010", "sh0020"]


@pytest.fixture
def two(tmp_path):
    """A sequence of two shots that has been run: its takes, its folder and its store."""
    takes, plate, store = [Take(1), Take(2)], tmp_path / "plate", tmp_path / "store"
    run(plate, store, cuts=write_film(plate, takes), options=DRAFT)
    return takes, plate, store


def test_a_split_shot_has_its_names_and_drops_on_both_halves(two):
    _, plate, store = two
    fix(store, "scene1", lambda builder, _: builder.drop(GREEN))
    fix(store, "scene1", lambda builder, _: builder.name(RED, "Anna"))
    run(plate, store)
    (cuts := plate.with_name("cuts.csv")).write_text("name,start\na,0\nb,3\nscene2,8\n")
    assert run(plate, store, cuts=cuts).computed == ["a", "b"]
    assert [list(shot.names.values()) for shot in stereoroto.open(store)] == [
        ["Anna"],
        ["Anna"],
        ["person1", "person2"],
    ]


def test_a_retouched_frame_is_noticed_even_with_its_size_and_time_put_back(two):
    _, plate, store = two
    times = (file := plate / "plate.0010.png").stat()
    retouched = picture(2, 2).copy()
    retouched[5, 5] += 1
    write_still(file, retouched)
    file.write_bytes(file.read_bytes().ljust(times.st_size, b"\0"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert run(plate, store).computed == ["scene2"]


def test_nothing_is_read_while_nothing_changes_and_a_copy_computes_nothing(two, tmp_path, monkeypatch):
    _, plate, store = two
    before = contents(store)
    with monkeypatch.context() as patch:
        patch.setattr("stereoroto.core.media.readers.stills.oiio", None)
        assert not run(plate, store).computed and contents(store) == before
    write_sequence(
        tmp_path / "copy", [cv2.imread(str(path))[..., ::-1] for path in sorted(plate.iterdir())], "x.{}.png"
    )
    shutil.rmtree(plate)
    assert not run(tmp_path / "copy", store).computed
    assert [shot.frames for shot in stereoroto.open(store)] == [range(1001, 1009), range(1009, 1017)]


@pytest.mark.parametrize("is_put_back_in_time", [False, True])
def test_frames_that_are_overwritten_during_a_run_leave_nothing_done(tmp_path, monkeypatch, is_put_back_in_time):
    cuts, store = write_film(plate := tmp_path / "plate", [Take(1)]), tmp_path / "store"
    file, read = plate / "plate.0003.png", scanning.read_or_report
    original = file.read_bytes()

    def overwriting(film, frames, **options):
        write_still(file, picture(5, 20))
        plates = list(read(film, frames, **options))
        if is_put_back_in_time:
            file.write_bytes(original)
        return iter(plates)

    with monkeypatch.context() as patch, pytest.raises(FootageChangedError, match=r"plate\.0003\.png has changed"):
        patch.setattr("stereoroto.core.pipeline.context.read_plates", overwriting)
        run(plate, store, cuts=cuts, options=DRAFT)
    file.write_bytes(original)
    run(plate, store)
    assert_mattes_fit(store, [Take(1)])


def test_an_approved_shot_keeps_its_result_through_a_regrade_and_is_listed_as_changed(two):
    takes, plate, store = two
    fix(store, "scene2", lambda builder, shot: builder.paint(RED, shot.frames[5], "left", painted(5)))
    lock(store, "scene1")
    edition = stereoroto.open(store)["scene1"].edition
    takes = [replace(take, gamma=0.9) for take in (takes[1].cut(0, 11), takes[0])]
    assert run(plate, store, cuts=write_film(plate, takes)).computed == ["scene2"]
    _, approved = film_status(Store.open(store))
    assert (approved.label, approved.reason) == ("stale, locked", "changed: source")
    assert stereoroto.open(store)["scene1"].edition == edition and not stereoroto.open(store)["scene2"].lost_fixes
    assert np.allclose(255 * stereoroto.open(store)["scene2"].mattes(RED)[5], painted(5))
    assert_mattes_fit(store, takes)


def test_nothing_lands_on_other_pictures_and_all_comes_back_with_its_own(two):
    takes, plate, store = two
    fix(store, "scene1", lambda builder, shot: builder.paint(RED, shot.frames[5], "left", painted(5)))
    fix(store, "scene1", lambda builder, _: builder.name(RED, "Anna"))
    run(plate, store)
    lock(store, "scene1")
    write_film(plate, [Take(9), takes[1]])
    (cuts := plate.with_name("cuts.csv")).write_text("name,start\nscene1,0\nscene2,8\n")
    ran = run(plate, store, cuts=cuts)
    assert ran.computed == ["scene1"] and states(store)["scene1"] == "done"
    assert list(stereoroto.open(store)["scene1"].names.values()) == ["person1", "person2"]
    assert [note.partition(" is not applied")[0] for note in ran.notes[-3:]] == [
        "The approval of scene1",
        "Fix 1",
        "Fix 2",
    ]
    clean(Store.open(store))
    assert not run(plate, store, cuts=write_film(plate, takes)).computed
    assert states(store)["scene1"] == "done, locked" and stereoroto.open(store)["scene1"].names[RED] == "Anna"


def test_a_painting_that_no_longer_fits_is_listed_and_makes_no_phantom(two):
    _, plate, store = two
    key = fix(store, "scene1", lambda builder, shot: builder.paint(RED, 5, "left", painted(5))).key
    moved, inside = picture(1, 5).copy(), truth(5) == RED
    moved[inside] = picture(1, 25)[inside]
    moved[np.roll(inside, 9, 0)] = picture(1, 5)[inside]
    write_still(plate / "plate.0005.png", moved)
    notes = run(plate, store).notes
    shot = stereoroto.open(store)["scene1"]
    assert shot.ids == [RED, GREEN] and not np.allclose(255 * shot.mattes(RED)[5], painted(5))
    assert key in shot.lost_fixes or any("Fix 1 is not applied" in note for note in notes)


def test_a_new_version_at_another_size_takes_the_fixes_with_it(two):
    takes, plate, store = two
    fix(store, "scene1", lambda builder, _: builder.drop(GREEN))
    lock(store, "scene2")
    run(plate, store, cuts=write_film(plate, [replace(take, size=(384, 216)) for take in takes]))
    first, second = stereoroto.open(store)
    assert (first.ids, first.alpha(0).shape, second.alpha(8).shape) == ([RED], (216, 384), (144, 256))


def test_a_shot_that_is_replaced_in_place_keeps_its_name_with_no_new_list(two):
    takes, plate, store = two
    write_film(plate, [Take(9), takes[1]]).unlink()
    assert run(plate, store).computed == ["scene1"]


def test_a_plate_that_is_renamed_keeps_its_result_and_its_twin_gets_no_fix_of_its(tmp_path):
    plates, store = tmp_path / "plates", tmp_path / "store"
    for name in ("ab010", "ab020"):
        write_sequence(plates / name, Take(1).pictures(), name + ".{}.png")
    run(plates, store, options=DRAFT)
    fix(store, "ab010", lambda builder, _: builder.drop(GREEN))
    assert run(plates, store).computed == ["ab010"]
    shutil.rmtree(plates / "ab010")
    write_sequence(plates / "cd030", Take(1).pictures(), "cd030.{}.png", first=1)
    assert not run(plates, store).computed
    assert {shot.name: shot.ids for shot in stereoroto.open(store)} == {"ab020": [RED, GREEN], "cd030": [RED]}


def test_the_export_of_an_approved_shot_that_has_grown_says_that_it_lacks_frames(two, tmp_path):
    takes, plate, store = two
    lock(store, "scene1")
    run(plate, store, cuts=write_film(plate, [takes[0].cut(0, 10), takes[1]]))
    report, frames = exported(store, tmp_path / "out")
    assert list(report.missing) == ["scene1"] and len(frames) == 8


def test_unrelated_footage_is_refused_and_the_store_is_untouched(two, tmp_path):
    before = contents(two[2])
    write_film(other := tmp_path / "other", [Take(5), Take(6)])
    with pytest.raises(InputError, match="belongs to another film"):
        run(other, two[2])
    assert contents(two[2]) == before


def qualities(store):
    opened = Store.open(store)
    return [Recipe.of(opened, shot).settings.quality for shot in opened.root.shots]


def test_an_option_that_is_left_out_stays_for_each_shot_until_it_is_reset(two):
    _, plate, store = two
    plate.with_name("cuts.csv").unlink()
    assert not run(plate, store).computed and list(states(store)) == ["scene1", "scene2"]
    assert run(plate, store, shots="scene2", options={"quality": "standard"}).computed == ["scene2"]
    assert not run(plate, store).computed and qualities(store) == ["draft", "standard"]
    fix(store, "scene1", lambda builder, _: builder.name(RED, "Anna"))
    stores.update(Store.open(store))
    assert [shot.result.recipe["settings"]["quality"] for shot in stereoroto.open(store)] == ["draft", "standard"]
    run(plate, store, reset=True)
    assert qualities(store) == ["standard"] * 2 and list(states(store)) == ["sh0010", "sh0020"]


def exported(store, folder, **more):
    report = stereoroto.export(store, format="png", output=folder, **more)
    return report, sorted(path.name[-8:-4] for path in folder.glob("scene1/png/all_left/*"))


def test_an_export_is_fresh_after_a_rollback(two, command, tmp_path):
    _, plate, store = two
    fix(store, "scene1", lambda builder, _: builder.drop(GREEN))
    run(plate, store)
    exported(store, tmp_path / "out")
    roll_back(opened := Store.open(store), opened.root.shots[:1])
    assert command("export", store, "--check").status == 1
    exported(store, tmp_path / "out")
    assert command("export", store, "--check").status == 0


def test_frames_that_have_left_a_shot_leave_its_folder(two, command, tmp_path):
    takes, plate, store = two
    exported(store, tmp_path / "out")
    run(plate, store, cuts=write_film(plate, [takes[1], takes[0].cut(2, 5)]))
    assert command("export", store, "--check").status == 1
    assert exported(store, tmp_path / "out")[1] == ["0008", "0009", "0010"]
    assert command("export", store, "--check").status == 0
    matte = cv2.imread(str(tmp_path / "out/scene1/png/person1_left/scene1_person1_left.0008.png"), 0)
    assert iou(matte > 127, truth(2) == RED) > 0.9


def test_a_shot_whose_naming_is_not_computed_is_not_left_out_in_silence(two, tmp_path):
    _, plate, store = two
    fix(store, "scene1", lambda builder, _: builder.name(RED, "Zoë"))
    run(plate, store)
    fix(store, "scene2", lambda builder, _: builder.name(RED, "Zoë"))
    report, _ = exported(store, tmp_path / "out", people=["zoë"])
    assert list(report.missing) == ["scene2"] and "naming of Zoë is not computed" in report.missing["scene2"]
