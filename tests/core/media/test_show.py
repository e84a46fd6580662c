"""Which plates a folder, a glob or a list stands for. No file is opened, so they are empty."""

import opentimelineio as otio
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.show import list_show


def touch(folder, *names):
    for name in names:
        for frame in (1001, 1002) if "#" in name else [0]:
            (path := folder / name.replace("####", str(frame))).parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    return folder


def listed(folder, typed=""):
    plates = list_show(f"{folder}{typed}")
    return plates and {
        one.name: one.failure or [path.removeprefix(f"{folder}/") for path in one.reels[0] if path] for one in plates
    }


@pytest.mark.parametrize(
    ("name", "chosen", "others"),
    [
        ("ab010", ["ab010_v010.mov"], ["ab010_v002.mov", "ab010.mov", "ab010.jpg", "._ab010_v011.mov"]),
        ("ab010", ["ab010/v2/ab010.####.exr"], ["ab010/v1/ab010.####.exr"]),
        ("ab010", ["0103/ab010_V002/ab010_V002_####.dpx"], ["0102/ab010_v001.mov"]),
        ("ab010_bg", ["ab010/2048x1080/bg.####.exr"], []),
        ("ab010", ["ab010/####.exr"], []),
        ("ab010", ["ab010_L_v002.mov", "ab010_R_v002.mov"], ["ab010_L_v001.mov", "ab010_R_v001.mov"]),
        ("ab010", ["ab010/left/ab010.####.exr", "ab010/right/ab010.####.exr"], []),
        ("ab010", ["ab010/left.mp4", "ab010/right.mp4"], []),
        ("ab010 lr", ["ab010 lr.left.####.png", "ab010 lr.right.####.png"], []),
    ],
)
def test_a_plate_is_named_paired_and_taken_at_its_latest_version(tmp_path, name, chosen, others):
    touch(
        tmp_path,
        *chosen,
        *others,
        "cd020.mov",
        "notes.txt",
        "store/zarr.json",
        "store/x.mov",
        "out/.stereoroto",
        "out/y.mov",
    )
    assert listed(tmp_path) == {name: chosen, "cd020": ["cd020.mov"]}


@pytest.mark.parametrize(
    "names", [["a.####.png", "poster.jpg"], ["a.####.png", "a.mov", "proxy/a.####.jpg"], ["notes.txt"]]
)
def test_a_folder_of_one_sequence_is_a_film(tmp_path, names):
    assert listed(touch(tmp_path, *names)) is None


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["ab010.mov", "ab010/ab010.####.exr"], "are both ab010"),
        (["ab010_R.mov"], "a right eye with no left"),
        (["ab010_L_v1.mov", "ab010_R_v1.mov", "ab010_L_v2.mov"], "a left eye with no right"),
    ],
)
def test_a_plate_that_is_ambiguous_fails_alone(tmp_path, names, cause):
    plates = listed(touch(tmp_path, *names, "cd020.mov"))
    assert cause in plates["ab010"] and plates["cd020"] == ["cd020.mov"]


def test_a_glob_takes_movies_folders_and_frames(tmp_path):
    touch(tmp_path, "ab010.mov", "ab020/ab020.####.exr", "ab030.####.dpx", "cd010.mov")
    assert list(listed(tmp_path, "/ab*")) == ["ab010", "ab020", "ab030"]
    assert listed(tmp_path, "/*/*.exr") == {"ab020": ["ab020/ab020.####.exr"]}
    with pytest.raises(InputError, match="has no movies or sequences"):
        listed(tmp_path, "/zz*")


@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheet_keeps_its_order_and_gives_each_plate_its_settings(tmp_path, separator):
    rows = (
        "Shot,Path,Right,Color Space,Cuts,Notes",
        ",b_v1.mov,,,,x",
        ",,,,,",
        "Zoë,l/a.mov,r/a.mov,logc3,Find,",
        ",b_v2.mov,,,b.edl,",
    )
    (tmp_path / "plates.CSV").write_text("\r\n".join(["Plates of reel 1", *rows]).replace(",", separator), "utf-8-sig")
    assert listed(tmp_path, "/plates.CSV") == {"b": ["b_v2.mov"], "Zoë": ["l/a.mov", "r/a.mov"]}
    first, second = list_show(str(tmp_path / "plates.CSV"))
    assert (first.cuts, second.cuts, second.media) == (str(tmp_path / "b.edl"), "find", {"colourspace": "logc3"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,start\na,1", "give it with --cuts"),
        ("path,colourspce\na.mov,pq", "should be colourspace"),
        ("name,path\na,", "line 2"),
    ],
)
def test_a_list_that_is_wrong_says_how(tmp_path, text, cause):
    (tmp_path / "plates.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        listed(tmp_path, "/plates.csv")


def test_a_timeline_gives_the_media_of_its_clips_once(tmp_path):
    movie = otio.schema.ExternalReference((tmp_path / "a 1.mov").as_uri())
    frames = otio.schema.ImageSequenceReference("b/", "b2.", ".exr", frame_zero_padding=4)
    media = movie, frames, movie.clone(), otio.schema.GeneratorReference()
    track = otio.schema.Track(children=[otio.schema.Clip(media_reference=one) for one in media])
    otio.adapters.write_to_file(otio.schema.Timeline(tracks=[track]), str(tmp_path / "edit.otio"))
    assert listed(tmp_path, "/edit.otio") == {"a 1": ["a 1.mov"], "b2": ["b/b2.####.exr"]}
