from fractions import Fraction

import opentimelineio as otio
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial import cuts, events
from stereoroto.core.media.editorial.cuts import read_cuts

EXPECTED = [("A", 0, 24), ("B", 24, 60), ("C", 60, 100)]
EDL = """TITLE: Reel 1
FCM: NON-DROP FRAME

001  AX  V  C  10:00:00:00 10:00:01:00 01:00:00:00 01:00:01:00
* FROM CLIP NAME: A.mov

002  AX  AA C  10:00:00:00 10:00:04:00 01:00:00:00 01:00:04:00
* FROM CLIP NAME: mix.wav

003  AX  V  C  11:00:00:00 11:00:01:12 01:00:01:00 01:00:02:12
* FROM CLIP NAME: B

004  AX  V  C  12:00:00:00 12:00:01:16 01:00:02:12 01:00:04:04
* FROM CLIP NAME: C
"""
LAST_EVENT = EDL[EDL.index("004  AX") :]
DISSOLVE = """004  AX  V  C      11:00:01:12 11:00:01:12 01:00:02:12 01:00:02:12
004  AX  V  D 012  12:00:00:00 12:00:01:16 01:00:02:12 01:00:04:04
* FROM CLIP NAME: B
* TO CLIP NAME: C
"""


@pytest.fixture
def film(manifest):
    return manifest(first_number=1001, first_timecode=86_400, has_timecode=True)


@pytest.fixture
def read(tmp_path, film):
    def read(name, text, film=film, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return [(shot.name, shot.start, shot.stop) for shot in read_cuts(tmp_path / name, film)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        EDL,
        "\ufeff" + EDL.replace("\n", "\r\n"),
        EDL.replace("\n", "\r") + "\x1a",
        EDL.replace("  ", "\t"),
        EDL.replace(LAST_EVENT, DISSOLVE),
        EDL.replace("11:00:01:12", "11:00:03:00").replace(
            "* FROM CLIP NAME: B", "M2 AX 048.0 11:00:00:00\n*FROM CLIP NAME: B"
        ),
        EDL.replace(" V ", " AA/V "),
        EDL.replace(" V ", " B "),
        EDL.replace("AX", "A001 C002"),
        EDL.replace("11:00:00:00 11:00:01:12", "00:00:00:45 00:00:07:59"),
    ],
    ids=["plain", "windows", "floppy", "tabs", "dissolve", "retimed", "with-sound", "both", "spaced-reel", "at-60"],
)
def test_an_edl_gives_named_shots(read, text):
    assert read("Reel 1.EDL", text) == EXPECTED


@pytest.mark.parametrize("placing", [{}, {"first_number": 1001}, {"first_number": 86_400}])
def test_footage_without_timecode_starts_where_the_list_does(read, manifest, placing):
    assert read("a.edl", EDL, manifest(**placing)) == EXPECTED


def test_timecode_picks_the_footages_part_of_a_longer_list(read, manifest):
    assert read("a.edl", EDL, manifest(40, first_timecode=86_430, has_timecode=True)) == [("B", 0, 30), ("C", 30, 40)]


def test_what_a_list_leaves_out_is_a_shot_too(read, manifest):
    shots = read("a.edl", EDL, manifest(120, first_timecode=86_390, has_timecode=True))
    assert (shots[0], shots[-1]) == (("unlisted", 0, 10), ("unlisted_2", 110, 120))


def test_a_clip_that_runs_on_is_not_cut(read):
    two_halves = """004  AX  V  C  12:00:00:00 12:00:01:00 01:00:02:12 01:00:03:12
* FROM CLIP NAME: C
005  AX  V  C  12:00:01:00 12:00:01:16 01:00:03:12 01:00:04:04
* FROM CLIP NAME: C
"""
    assert read("a.edl", EDL.replace(LAST_EVENT, two_halves)) == EXPECTED
    jump_cut = two_halves.replace("12:00:01:00 12:00:01:16", "12:00:02:00 12:00:02:16")
    assert read("a.edl", EDL.replace(LAST_EVENT, jump_cut))[2:] == [("C", 60, 84), ("C_2", 84, 100)]


def test_drop_frame_lists_skip_their_labels(read, manifest):
    text = """FCM: DROP FRAME
001  A  V  C  00:00:00:00 00:00:01:00 00:00:59:00 00:01:00:02
002  B  V  C  00:00:00:00 00:00:01:00 00:01:00:02 00:01:01:02
"""
    film = manifest(60, Fraction(30000, 1001), first_timecode=59 * 30, has_timecode=True, drop_frame=True)
    assert [shot[1:] for shot in read("a.edl", text, film)] == [(0, 30), (30, 60)]


def track(*items):
    def item(name, length):
        span = otio.opentime.TimeRange(otio.opentime.RationalTime(7, 24), otio.opentime.RationalTime(length, 24))
        return otio.schema.Clip(name, source_range=span) if name else otio.schema.Gap(source_range=span)

    return otio.schema.Track(children=[item(*each) for each in items])


@pytest.mark.parametrize("start", [None, otio.opentime.RationalTime(86_400, 24)])
def test_an_upper_otio_track_hides_the_lower(read, start):
    tracks = [track(("A", 40), ("C", 60)), track(("", 24), ("B", 36))]
    timeline = otio.schema.Timeline(tracks=tracks, global_start_time=start)
    assert read("a.otio", otio.adapters.write_to_string(timeline)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "shot,first,last\nA,1001,1024\nB,1025,1060\nC,1061,1100\n",
        "shot,start,end\nA,1001,1025\nB,1025,1061\nC,1061,1101",
        "\ufeffShot Name;Start Frame;Notes\r\nA;1001;wide, slow\r\nB;1025;\r\nC;1061;\r\n;;\r\n",
        'sep=,\nReel 1 cut list,,\n\n,Shot,Cut In\n,"A","1,001"\n,C,"1,061"\n,B,"1,025"\n',
        "Start (frames)\tClip\n1001.0\tA\n1025.0\tB\n1061.0\tC\n",
        "A,1001\nB,1025\nC,1061\n",
        "Name,Source In,Record In,Record Out\nA,05:00:00:00,01:00:00:00,01:00:01:00\n"
        "B,05:00:00:00,01:00:01:00,01:00:02:12\nC,05:00:00:00,01:00:02:12,01:00:04:04\n",
        "Shot,TC In\nA,1:00:00:00\nB,1:00:01:00\nC,1:00:02:12\nTotal,3\n",
    ],
)
def test_a_sheet_gives_the_same_shots_however_it_was_saved(read, text):
    assert read("a.csv", text) == EXPECTED


def test_bare_cuts_are_named_in_tens(read):
    assert [name for name, *_ in read("a.txt", "1001\n1025\n1061\n")] == ["sh0010", "sh0020", "sh0030"]
    assert read("a.txt", "1025\n1061\n") == [("sh0010", 0, 24), ("sh0020", 24, 60), ("sh0030", 60, 100)]


def test_names_become_distinct_folder_names(read):
    shots = read("a.csv", "shot,start\n../a/b,1001\nСцена,1010\nсцена,1020\nСцена_2,1030\n")
    assert [name for name, *_ in shots] == ["_a_b", "Сцена", "сцена_3", "Сцена_2"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xlsx", "PK", "not a cut list"),
        ("a.csv", " \n", "is empty"),
        ("a.csv", "shot,start\n", "no shots"),
        ("a.csv", "shot,artist\nA,Ann\n", "no shots"),
        ("a.csv", "shot,start\nA,1001\nB,soon\n", "line 3: soon is not a frame"),
        ("a.csv", "shot,start\nA,1001\nB,1025.5\n", "line 3"),
        ("a.csv", "shot,start\nA,0\n", "frame 0 is not in the film"),
        ("a.csv", "shot,start,end\nA,1001,1050\nB,1025,1100\n", "lines 2 and 3 overlap"),
        ("a.csv", "shot,start,end\nA,1050,1001\n", "before it starts"),
        ("a.csv", "shot,start\nA,01:00:00:29\n", "no timecode 01:00:00:29 at 24"),
        ("a.edl", "TITLE: nothing\n", "no picture events"),
        ("a.edl", EDL[:-40], "line 13"),
        ("a.edl", EDL.replace("01:00:04:04", "01:00:04:27"), "give --rate"),
        ("a.edl", EDL.replace(LAST_EVENT, "").replace(" 01:", " 05:"), "runs from 05:00:00:00"),
        ("a.edl", EDL.replace("01:00:02:12 01:00:04", "01:00:02:00 01:00:04"), "B and C overlap"),
        ("a.otio", "{", "not an OTIO file"),
        ("a.otio", "[]", "no timeline"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)


def test_a_list_that_cannot_be_read_is_refused(read, tmp_path, film):
    with pytest.raises(InputError, match="does not exist"):
        read_cuts(tmp_path / "gone.edl", film)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["Scène 1", "Zoë’s café – B", "Åß", "€"])
def test_a_list_is_read_as_excel_saves_it(read, encoding, name):
    text = "\ufeff" * (encoding == "utf-16-be") + f"shot;first;last\r\n{name};1001;1100\r\n"
    assert read("a.csv", text, encoding=encoding) == [(name, 0, 100)]


@pytest.mark.parametrize("text", ["shot,first,last\n#10,1001,1024\n#20,1025,1100\n", "# cuts\n#10,1001\n#20,1025\n"])
def test_a_hash_before_a_name_is_no_comment(read, text):
    assert read("a.csv", text) == [("#10", 0, 24), ("#20", 24, 100)]


@pytest.mark.parametrize(
    "text",
    [
        "VFX ID,Start,Duration\nA,1001,10\nB,1025,76\n",
        "Shot,First Frame,Frames\nA,1001,10\nB,1025,76\n",
        "Shot,TC In,Length\nA,01:00:00:00,00:00:00:10\nB,01:00:01:00,76\n",
        "Shot,In,Out,Duration\nA,1001,1011,10\nB,1025,1101,76\n",
    ],
)
def test_a_length_ends_a_shot(read, text):
    assert read("a.csv", text) == [("A", 0, 10), ("unlisted", 10, 24), ("B", 24, 100)]


def test_whatever_is_not_read_is_told(tmp_path, film):
    text = "shot,first,last,length,artist,empty\nA,1001,1024,24,Ann,\n# later\nB,1025,1100,92,,\nTotal,,,100\n"
    (tmp_path / "a.csv").write_text(text)
    assert len(read_cuts(tmp_path / "a.csv", film, notes := [])) == 2
    assert [note.partition(": ")[2] for note in notes] == [
        "no shot is read from line 3, 5.",
        "nothing is read from column artist.",
        "on line 4 the length does not fit the start and the end, which are used.",
    ]


def test_a_sheet_may_have_negative_frames(read, manifest):
    text = "shot,first,last\nA,-24,-1\nB,0,35\nC,36,75\n"
    assert read("a.csv", text, manifest(first_number=-24, first_timecode=0)) == EXPECTED


def test_a_no_break_space_in_a_clips_name_is_a_space(read):
    assert read("a.edl", EDL.replace("NAME: B", "NAME:\u00a0B\u00a02"))[1] == ("B 2", 24, 60)


def test_limits_are_stated(read, monkeypatch):
    monkeypatch.setattr(events, "MOST_SHOTS", 2)
    with pytest.raises(InputError, match="limit of 2 shots"):
        read("a.csv", "1001\n1025\n1061\n")
    with pytest.raises(InputError, match="limit of 2 shots"):
        read("a.edl", EDL)
    monkeypatch.setattr(cuts, "LARGEST_LIST", 2**20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read("a.edl", EDL + "*" * 2**20)
