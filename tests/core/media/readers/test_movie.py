from contextlib import ExitStack
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import av
import numpy as np
import pytest

from stereoroto.core.base.errors import DamagedFrameError, InputError
from stereoroto.core.media.plates import read_or_report
from stereoroto.core.media.readers import movie_index
from tests.helpers.forms import PRORES, h264, hevc, write_movie
from tests.helpers.scenes import film_of, number_of, numbered, numbers_of, pictures_of, twins

LENGTH = 120
OPEN_GOP = h264("open-gop=1:keyint=12:bframes=3:b-adapt=0:scenecut=0")
DNXHR = {"codec": "dnxhd", "pixels": "yuv422p", "options": {"profile": "dnxhr_lb"}}
MPEG2 = {"codec": "mpeg2video", "options": {"g": "12", "bf": "2", "b": "2M"}}
UNEVEN = list(accumulate(np.random.default_rng(4).choice([1, 1, 1, 2, 7], LENGTH).tolist()))
MOVIES = {
    "long-gop.mp4": h264("keyint=50:bframes=3:b-adapt=0"),
    "open-gop.mp4": OPEN_GOP,
    "open-gop.mkv": OPEN_GOP | {"rate": Fraction(24000, 1001)},
    "open-gop.ts": OPEN_GOP,
    "open-gop.mxf": MPEG2 | {"rate": 25},
    "open-gop-hevc.mov": hevc("open-gop=1:keyint=10:bframes=3:b-adapt=0"),
    "variable.mp4": OPEN_GOP | {"stamps": UNEVEN},
    "variable.mkv": OPEN_GOP | {"stamps": UNEVEN},
    "late.mov": OPEN_GOP | {"stamps": range(5000, 6000)},
    "late.ts": hevc("keyint=16") | {"stamps": range(90_000, 91_000)},
    "fragmented.mp4": OPEN_GOP | {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "interlaced.mp4": h264("tff=1:keyint=12"),
    "intra.mov": PRORES,
    "intra.avi": {"codec": "mjpeg", "pixels": "yuvj420p", "full_range": True, "options": {}},
    "predicted.avi": {"codec": "mpeg4", "options": {"g": "12", "b": "2M"}},
    "b-frames.avi": h264("keyint=20:bframes=2:b-adapt=0"),
    "open-gop.avi": OPEN_GOP,
    "xvid.avi": {"codec": "mpeg4", "options": {"g": "12", "bf": "2", "b": "2M"}},
    "mpeg2.avi": MPEG2,
}


def large(count):
    """DNxHR takes nothing under 256×120."""
    return [picture.repeat(4, 0).repeat(4, 1) for picture in numbered(count)]


def packets(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("name", MOVIES)
def test_random_reads_are_exact(tmp_path, name):
    film = film_of(write_movie(tmp_path / name, numbered(LENGTH), **MOVIES[name]))
    straight = pictures_of(film)
    assert [number_of(picture) for picture in straight] == list(range(LENGTH))
    random = np.random.default_rng(list(name.encode()))
    for start in [LENGTH - 1, *random.integers(LENGTH, size=20).tolist()]:
        frames = range(start, LENGTH, random.choice([1, 1, 2, 13, 101]))[: random.integers(1, 4)]
        np.testing.assert_array_equal(pictures_of(film, frames), [straight[frame] for frame in frames], str(frames))


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    film = film_of(write_movie(tmp_path / "trimmed.mov", numbered(30), **OPEN_GOP, stamps=range(-5, 25)))
    assert numbers_of(film) == list(range(5, 30))
    assert numbers_of(film, range(9, 11)) == [14, 15]


def test_a_stream_that_was_joined_midway_starts_at_its_first_whole_frame(tmp_path):
    path = Path(write_movie(tmp_path / "air.ts", numbered(40), **OPEN_GOP))
    path.write_bytes(path.read_bytes()[packets(path)[4][0] :])
    assert numbers_of(film_of(path)) == list(range(12, 40))


@pytest.mark.parametrize("suffix", ["mov", "mkv", "ts"])
@pytest.mark.parametrize("rate", ["24000/1001", "24", "25", "30000/1001", "48", "60000/1001", "120"])
def test_rates_are_exact(tmp_path, suffix, rate):
    film = film_of(write_movie(tmp_path / f"a.{suffix}", numbered(12), rate=Fraction(rate)))
    assert (film.rate, film.notes) == (Fraction(rate), ())


def test_a_variable_rate_is_noted(tmp_path):
    film = film_of(write_movie(tmp_path / "a.mp4", numbered(LENGTH), stamps=UNEVEN))
    assert film.rate == 24
    assert "variable rate" in film.notes[0]


@pytest.mark.parametrize(("suffix", "codec"), [("mov", PRORES), ("mxf", DNXHR)])
def test_drop_frame_timecode_runs_on_from_the_first_frame(tmp_path, suffix, codec):
    tags = {"timecode": "01:00:59;28"}
    film = film_of(write_movie(tmp_path / f"a.{suffix}", large(3), **codec, rate=Fraction(30000, 1001), tags=tags))
    assert [film.timecode(index) for index in range(3)] == ["01:00:59;28", "01:00:59;29", "01:01:00;02"]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_movie_is_stood_upright(tmp_path, turns):
    stored = (np.rot90(picture, -turns) for picture in numbered(3, first=5))
    film = film_of(write_movie(tmp_path / "a.mov", stored, rotation=90 * turns))
    assert (film.size, numbers_of(film)) == ((64, 48), [5, 6, 7])


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("index-last.mov", PRORES),
        ("index-first.mp4", {"muxer": {"movflags": "faststart"}}),
        ("a.mkv", {}),
        ("a.mxf", DNXHR),
        ("a.avi", MOVIES["intra.avi"]),
    ],
)
@pytest.mark.parametrize("kept", [0.02, 0.6, 0.9])
def test_a_half_copied_movie_is_refused(tmp_path, name, form, kept):
    path = Path(write_movie(tmp_path / name, large(10), **form))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}.*cut off"):
        film_of(path)


@pytest.mark.parametrize(("name", "form"), [("a.mov", PRORES), ("a.mxf", DNXHR)])
def test_a_huge_master_is_indexed_from_its_header(tmp_path, monkeypatch, name, form):
    monkeypatch.setattr(movie_index, "READ_WHOLE_BELOW", 0)
    path = Path(write_movie(tmp_path / name, large(10), **form))
    film = film_of(path)
    assert [number_of(picture[::4, ::4]) for picture in pictures_of(film, range(3, 10))] == list(range(3, 10))
    path.write_bytes(path.read_bytes()[: packets(path)[7][0]])
    with pytest.raises(InputError, match="cut off"):
        film_of(path)


def damaged(path, packet):
    with av.open(path) as container:
        payload = [bytes(each) for each in container.demux(video=0)][packet]
    Path(path).write_bytes(Path(path).read_bytes().replace(payload, bytes(len(payload))))
    return path


@pytest.mark.parametrize("frame", [0, 4, 11])
def test_a_damaged_frame_is_named_and_the_rest_are_read(tmp_path, frame):
    film = film_of(damaged(write_movie(tmp_path / "a.mov", numbered(12), **PRORES), frame), first_frame=1001)
    read = list(read_or_report(film, range(12)))
    assert f"Frame {1001 + frame} of" in str(read.pop(frame))
    assert [number_of(plates[0]) for plates in read] == [number for number in range(12) if number != frame]
    with pytest.raises(DamagedFrameError):
        pictures_of(film, range(frame, frame + 1))


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("packet", [0, 12, 13, 17])
def test_damage_in_a_long_gop_never_moves_a_frame(tmp_path, suffix, packet):
    closed = h264("keyint=12:min-keyint=12:bframes=2:b-adapt=0:scenecut=0")
    film = film_of(damaged(write_movie(tmp_path / f"a.{suffix}", numbered(36), **closed), packet))
    for start in (0, 12, 18):
        read = dict(enumerate(read_or_report(film, range(start, 36)), start))
        sound = {frame: number_of(plates[0]) for frame, plates in read.items() if isinstance(plates, tuple)}
        assert list(sound) == list(sound.values())
        assert {frame // 12 for frame in read.keys() - sound} <= {packet // 12}


@pytest.mark.parametrize("packet", [12, 13, 14, 17, 23])
def test_damage_among_the_b_frames_of_an_avi_never_moves_a_frame(tmp_path, packet):
    closed = h264("keyint=12:min-keyint=12:bframes=2:b-adapt=0:scenecut=0")
    film = film_of(damaged(write_movie(tmp_path / "a.avi", numbered(48), **closed), packet))
    read = [number_of(plates[0]) if type(plates) is tuple else None for plates in read_or_report(film, range(48))]
    assert all(number in (None, frame) for frame, number in enumerate(read)) and None not in read[:9] + read[24:]


@pytest.mark.parametrize("packet", [13, 18])
def test_damage_in_an_open_gop_is_the_same_wherever_the_reading_starts(tmp_path, packet):
    film = film_of(damaged(write_movie(tmp_path / "a.mp4", numbered(60), **OPEN_GOP), packet))

    def numbers(start):
        read = read_or_report(film, range(start, 60))
        return [number_of(plates[0]) if isinstance(plates, tuple) else None for plates in read]

    straight = numbers(0)
    assert None in straight
    assert all(number in (None, frame) for frame, number in enumerate(straight))
    assert straight[36:] == list(range(36, 60))
    for start in (5, 14, 22, 30):
        assert numbers(start) == straight[start:]


def test_frames_that_a_transport_stream_lost_keep_their_numbers(tmp_path):
    path = Path(write_movie(tmp_path / "air.ts", numbered(48), **OPEN_GOP))
    start, content = packets(path)[18][0], path.read_bytes()
    path.write_bytes(content[:start] + content[start + 188 :])
    film = film_of(path)
    assert (film.frame_count, numbers_of(film, range(36, 48))) == (48, list(range(36, 48)))


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
@pytest.mark.parametrize("seed", range(12))
def test_a_loss_never_moves_a_frame_or_passes_off_a_wrong_one(tmp_path, suffix, seed):
    random = np.random.default_rng(seed)
    form = [OPEN_GOP, h264("keyint=12:bframes=0"), MPEG2][seed % 3]
    muxer = {"cluster_time_limit": "300"} if suffix == "mkv" else {}
    path = Path(write_movie(tmp_path / f"a.{suffix}", numbered(96), **form, muxer=muxer))
    sound, content = pictures_of(film_of(path)), path.read_bytes()
    start = packets(path)[random.integers(14, 50)][0]
    if suffix == "ts":
        path.write_bytes(content[:start] + content[start + 188 * random.integers(1, 30) :])
    else:
        path.write_bytes(
            content[: start - 3] + bytes(length := random.integers(8, 900)) + content[start - 3 + length :]
        )
    film = film_of(path)
    read = {frame: plates[0] for frame, plates in enumerate(read_or_report(film, range(96))) if type(plates) is tuple}
    assert film.frame_count == 96 and 48 < len(read) < 96 and film.rate == 24
    assert [frame for frame, picture in read.items() if not np.array_equal(picture, sound[frame])] == []


def remux(path, sources):
    """Put the pictures of some movies into one file, a stream for each."""
    with ExitStack() as stack:
        output = stack.enter_context(av.open(str(path), "w"))
        opened = [stack.enter_context(av.open(*source)) for source in sources]
        streams = [output.add_stream_from_template(one.streams.video[0]) for one in opened]
        for container, stream in zip(opened, streams, strict=True):
            for packet in (packet for packet in container.demux(video=0) if packet.size):
                packet.stream = stream
                output.mux(packet)
    return path


@pytest.mark.parametrize("suffix", ["mkv", "mov"])
def test_cover_art_is_not_the_film(tmp_path, suffix):
    cover = write_movie(tmp_path / "cover.mov", large(1), **MOVIES["intra.avi"])
    movie = write_movie(tmp_path / "film.mov", numbered(30), **OPEN_GOP)
    film = film_of(remux(tmp_path / f"a.{suffix}", [(cover,), (movie,)]))
    assert (film.size, numbers_of(film, range(20, 30))) == ((64, 48), list(range(20, 30)))


@pytest.mark.parametrize("suffix", ["mkv", "ts", "mp4"])
@pytest.mark.parametrize("count", [47, 48])
def test_soft_pulldown_is_film_at_its_own_rate(tmp_path, suffix, count):
    fields = list(accumulate([3, 2] * 24))[:count]
    film = film_of(write_movie(tmp_path / f"a.{suffix}", numbered(count), rate=Fraction(60000, 1001), stamps=fields))
    assert (film.rate, film.notes, numbers_of(film)) == (Fraction(24000, 1001), (), list(range(count)))


def test_mvc_is_refused_by_name(tmp_path):
    path = write_movie(tmp_path / "disc.mkv", numbered(2), tags={"stereo_mode": "block_lr"})
    with pytest.raises(InputError, match="MVC"):
        film_of(path)
    assert film_of(path, packing="mono").eyes == ("left",)


def test_interleaved_eyes_are_refused(tmp_path):
    with pytest.raises(InputError, match="row_interleaved_lr"):
        film_of(write_movie(tmp_path / "a.mkv", numbered(2), tags={"stereo_mode": "row_interleaved_lr"}))


@pytest.mark.parametrize(("fields", "late"), [("upper", 1), ("lower", 0)])
def test_fields_that_are_not_flagged_can_be_named(tmp_path, fields, late):
    early = twins()[0][0]
    woven = early.copy()
    woven[late::2] = twins()[0][3][late::2]
    film = film_of(write_movie(tmp_path / "a.mov", [woven], **PRORES), fields=fields)
    assert np.abs(pictures_of(film)[0].astype(int) - early)[1 - late :: 2].mean() < 3
