"""`stereoroto export`: choosing, resuming, and what it does to a folder that is in use."""

import cv2
import numpy as np
import pytest
import xarray

import stereoroto
from stereoroto.core.review.builder import FixBuilder
from tests.helpers.films import contents
from tests.helpers.stores import GREEN, RED, fix, iou, make_store, truth


@pytest.fixture
def film(tmp_path):
    return make_store(tmp_path, shots=[("a", 3), ("b", 2)])


@pytest.fixture
def export(film, tmp_path, command):
    return lambda *more: command("export", film.store.location, "-o", tmp_path / "out", *more)


def pngs_in(folder):
    return {
        str(path.relative_to(folder)): content for path, content in contents(folder).items() if path.suffix == ".png"
    }


def test_shots_people_frames_eyes_and_the_path_are_chosen(film, export, tmp_path):
    choices = "--frames", "1-3", "--shots", "a", "--person", GREEN, "--eye", "right"
    assert export("--format", "png", *choices, "--path", "{shot}/{person}_{eye}.{frame}").status == 0
    names = [f"a/{who}_right.{frame:06}.png" for who in ("chosen", "person2") for frame in (1, 2)]
    assert sorted(pngs_in(tmp_path / "out")) == names
    assert iou(cv2.imread(str(tmp_path / "out" / names[1]), 0) > 127, truth(2, "right") == GREEN) > 0.9


def test_the_cluster_writes_the_same_files(film, export, tmp_path, scheduler):
    assert export("--format", "png", "--scheduler", scheduler).status == 0
    stereoroto.export(film.store.location, format="png", output=tmp_path / "here")
    assert pngs_in(tmp_path / "out") == pngs_in(tmp_path / "here") != {}


def test_the_cluster_computes_the_splines_that_an_export_lacks(film, export, tmp_path, scheduler, monkeypatch):
    monkeypatch.delattr("stereoroto.core.pipeline.stages.shapes.trace_parts")  # Only the workers still have it.
    assert export("--format", "fxs", "--scheduler", scheduler).status == 0
    assert len(list((tmp_path / "out").glob("*/fxs/*.fxs"))) == 4
    assert all(shot.shapes(RED, "right") for shot in stereoroto.open(film.store.location))


def test_an_export_that_is_cut_short_names_no_half_file_and_resumes(export, tmp_path, monkeypatch):
    calls, encode = iter(range(100)), cv2.imencode
    with monkeypatch.context() as patch:
        patch.setattr(cv2, "imencode", lambda *given: encode(*given) if next(calls) < 20 else 1 / 0)
        ended = export("--format", "png")
    assert ended.status == 1 and "b is not exported" in ended.out
    assert all(cv2.imdecode(np.frombuffer(one, np.uint8), 0) is not None for one in pngs_in(tmp_path / "out").values())
    assert "13 files written, 19 up to date" in export("--format", "png").out
    assert "0 files written" in export("--format", "png").out


def test_a_fix_makes_its_shots_export_stale_and_an_edited_file_is_set_aside(film, export, tmp_path):
    export("--format", "png")
    assert export("--check").status == 0
    (edited := next((tmp_path / "out/b/png/all_left").iterdir())).write_bytes(b"an afternoon's work")
    fix(film, film["b"], FixBuilder(film["b"]).drop(RED))
    stale = export("--check")
    assert (stale.status, stale.out) == (1, f"b: the png export in {tmp_path / 'out'} is stale.\n")

    assert export("--format", "png").status == export("--check").status == 0
    assert not (tmp_path / "out/b/png/person1_left").exists()
    assert [path.read_bytes() for path in (tmp_path / "out/edited").rglob(edited.name)] == [b"an afternoon's work"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--format", "gif"], "no format called gif"),
        (["--format", "png", "--path", "../{eye}{person}{frame}"], "must lead down"),
        (["--format", "png", "--path", "{eye}{person}"], "needs {frame}"),
        (["--format", "dataset", "--path", "x"], "A dataset's files have fixed names"),
        (["--format", "mot", "--person", "Zed"], "name or id Zed"),
        (["--format", "otio"], "is not an export of this film"),
    ],
)
def test_a_bad_request_writes_nothing(export, tmp_path, arguments, words):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/shots.otio").write_text("The editor's.")
    ended = export(*arguments)
    assert ended.status == 2 and words in ended.err
    assert list(contents(tmp_path / "out").values()) == [b"The editor's."]


def test_python_and_xarray_read_the_same_mattes(film):
    shot = stereoroto.open(film.store.location)["b"]
    red = shot.mattes("person1", "right")
    assert (shot.frames, red.shape, shot.poses(RED).shape) == (range(3, 5), (2, 144, 256), (2, 17, 3))
    assert iou(red[1] > 0.5, truth(4, "right") == RED) > 0.9
    assert np.array_equal(red[:, 40:50, ::2], np.asarray(red)[:, 40:50, ::2])
    assert [person.id for person in shot.people(4)] == [RED, GREEN]
    opened = xarray.open_zarr(film.store.location, group=shot.group("matte"), consolidated=False, chunks=None)
    assert np.array_equal(opened["owner"].isel(frame=1, eye=1), shot.labels(4, "right"))
