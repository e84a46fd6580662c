"""A show of many plates, through Prefect and Dask."""

import json
import shutil

import av
import cv2
import opentimelineio as otio
import pytest

import stereoroto
from tests.helpers.edits import Take
from tests.helpers.films import computed_since, contents, markers
from tests.helpers.forms import write_movie, write_sequence

SIZES = (64, 36), (96, 40), (48, 48)
SETTINGS = stereoroto.Settings(
    quality="draft", models=dict.fromkeys(("detector", "segmenter", "pose", "matte"), "classic")
)


def write_plate(folder, number, version=1, scene=None):
    name, take = f"ab{10 * number:03}_v{version:03}", Take(scene or number, 0, 2 + number % 2, size=SIZES[number % 3])
    write_sequence(folder / name, take.pictures(), name + ".{}.png")


@pytest.fixture(scope="module")
def show(tmp_path_factory, scheduler):
    """Nine plates of three sizes, all from 1001, that have been run."""
    folder = tmp_path_factory.mktemp("show")
    for number in range(1, 10):
        write_plate(folder / "plates", number)
    summary = stereoroto.run(folder / "plates", store=folder / "store", settings=SETTINGS, scheduler=scheduler)
    assert summary.succeeded and summary.computed == tuple(f"ab{10 * number:03}" for number in range(1, 10))
    return folder


@pytest.fixture
def copy(show, tmp_path):
    """The show, moved to another folder."""
    return shutil.copytree(show, tmp_path / "moved")


def test_moving_the_folder_computes_nothing_and_a_new_version_only_itself(copy, scheduler, command):
    plates, store, before = copy / "plates", copy / "store", markers(copy / "store")
    assert not stereoroto.run(plates, store=store, scheduler=scheduler).computed and markers(store) == before
    write_plate(plates, 7, version=2, scene=99)
    (plates / "ab210_v001.mov").write_text("not a movie")
    shutil.rmtree(plates / "ab020_v001")

    untouched, told = contents(store), command("run", plates, "-o", store, "--dry-run")
    assert contents(store) == untouched and "ab020 is no longer in the edit." in told.out
    assert [line.split()[0] for line in told.out.splitlines() if "detect" in line] == ["ab070"]

    summary = stereoroto.run(plates, store=store, scheduler=scheduler)
    assert summary.computed == ("ab070",) and "matte" in computed_since(before, markers(store))
    assert [(shot.name, "is not a movie" in shot.reason) for shot in summary.failed] == [("ab210", True)]
    status = command("status", store, "--json")
    assert status.status == 1 and [one["state"] for one in json.loads(status.out)["shots"]] == ["done"] * 8 + ["failed"]


def test_every_exported_frame_has_its_plates_number_and_size(show, tmp_path, command):
    formats = [word for format in ("png", "preview", "otio") for word in ("--format", format)]
    assert command("export", show / "store", *formats, "-o", tmp_path).status == 0
    for number in range(1, 10):
        files = sorted(tmp_path.glob(f"ab{10 * number:03}/png/all_left/*"))
        assert [int(path.suffixes[0][1:]) for path in files] == list(range(1001, 1003 + number % 2))
        assert cv2.imread(str(files[0])).shape[1::-1] == SIZES[number % 3]
    with av.open(tmp_path / "preview.mp4") as movie:
        assert movie.streams.video[0].frames == 23
    (track,) = otio.adapters.read_from_file(str(tmp_path / "shots.otio")).tracks
    assert len(track) == 9 and track.duration().value == 23
    assert (
        command("export", show / "store", "--format", "png", "--frames", "1003-1100", "-o", tmp_path / "last").status
        == 0
    )
    assert len(list(tmp_path.glob("last/*/png/all_left/*"))) == 5


def test_other_plates_and_a_single_plate_are_refused(show, tmp_path, command):
    before = contents(show / "store")
    write_plate(tmp_path, 1, scene=77)
    for footage, cause in ((tmp_path, "belongs to another film"), (show / "plates/ab010_v001", "and --shots for one")):
        refused = command("run", footage, "-o", show / "store")
        assert refused.status == 2 and cause in refused.err
    assert contents(show / "store") == before


def test_a_list_gives_each_plate_its_own_eyes_rate_and_cuts(tmp_path, scheduler):
    small = [Take(scene, 0, 6, size=(64, 36)).pictures() for scene in range(3)]
    write_movie(tmp_path / "edit.mov", small[0] + small[1])
    for eye in "LR":
        write_sequence(tmp_path / eye, small[2][:2], first=7)
    (tmp_path / "plates.csv").write_text("name,path,right,rate,cuts\nreel,edit.mov,,,find\npair,L,R,25,\n")
    assert stereoroto.run(
        tmp_path / "plates.csv", store=tmp_path / "store", settings=SETTINGS, scheduler=scheduler
    ).succeeded
    assert [
        (one.name, one.frames, len(one.film.eyes), one.film.rate) for one in stereoroto.open(tmp_path / "store")
    ] == [
        ("reel_sh0010", range(6), 1, 24),
        ("reel_sh0020", range(6, 12), 1, 24),
        ("pair", range(7, 9), 2, 25),
    ]
