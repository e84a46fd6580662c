import csv
import html
import json
import subprocess
from fractions import Fraction
from itertools import product

import av
import cv2
import numpy as np
import opentimelineio as otio
import pytest
from pycocotools.coco import COCO

import stereoroto
from stereoroto.core.export.formats import NAMES
from stereoroto.core.export.formats.cryptomatte import id_of
from stereoroto.core.export.formats.exr import layer_of
from stereoroto.core.media.colour import STUDIO_CONFIG, to_unit
from stereoroto.core.media.plates import read_plates
from stereoroto.core.review.builder import FixBuilder
from tests.core.export.readers import decode_cryptomatte, mattes_from_blender, read_exr, read_prores, run_nuke_script
from tests.helpers import stores
from tests.helpers.forms import FORMS, Written, exr_channels, linear, window, write_exr, write_movie, write_sequence
from tests.helpers.scenes import SHARED, needs_shared
from tests.helpers.stores import AWKWARD_NAMES, DISPARITIES, GREEN, RED, iou, make_store, truth

SAMPLES = SHARED / "formats"
EYES = "left", "right"
PEOPLE = {"person1": RED, "person2": GREEN}
_FORMS = {
    "png": {"rate": "30000/1001", "timecode": "00:00:59;28"},
    "rotated": {},
    "anamorphic": {"timecode": "10:00:00:00", "first_frame": 997},
    "side-by-side-squeezed-tagged": {},
    "letterbox": {},
    "variable-rate": {},
    "odd-size": {},
}


@pytest.fixture(scope="module", params=_FORMS)
def film(request, tmp_path_factory):
    shots = ("sh0010", 1), ("sh0020", 3)
    return make_store(tmp_path_factory.mktemp(request.param), request.param, shots=shots, **_FORMS[request.param])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Two shots of two people, each with an awkward name, from a folder with one."""
    shots = ("[exit] $x {", 2), ("=2+2", 2)
    film = make_store(tmp_path_factory.mktemp("awkward") / "100% [exit] $HOME", shots=shots)
    for k, name in enumerate(AWKWARD_NAMES):
        shot = film[shots[k // 2][0]]
        stores.fix(film, shot, FixBuilder(shot).name(1 + k % 2, name))
    return film


def exported(film, format, folder, **choices):
    report = stereoroto.export(film.store.location, format=format, output=folder, **choices)
    assert not report.missing
    return report.path


def numbered(film, frame):
    """The PNG plates have six digits."""
    return f"{frame:06}" if film.film.reels[0].sources[0].kind == "sequence" else f"{frame:04}"


def every_picture(film):
    return [(shot, frame, eye) for shot in film for frame in shot.frames for eye in film.film.eyes]


def assert_is_the_matte(found, shot, frame, eye, person=None, tolerance=0.001):
    """`found` is in 255ths. It must be the store's, and lie where the person was drawn on that frame of that eye."""
    np.testing.assert_allclose(found, 255 * shot.alpha(frame, person, eye), atol=tolerance)
    active, labels = shot.film.active, truth(shot.index(frame), eye)
    drawn = np.zeros(found.shape, bool)
    drawn[active.slices] = np.isin(
        cv2.resize(labels, (active.width, active.height), interpolation=6), person or [RED, GREEN]
    )
    assert iou(found > 127, drawn) > 0.9


def test_ids_are_the_known_ones():
    assert [f"{id_of(name):08x}" for name in ("torus", "bunny", "равнина")] == ["f19c73fd", "13851a76", "9623511e"]


def test_no_id_is_a_float_that_programs_mangle():
    ids = np.array([id_of(f"person{number}") for number in range(3000)], np.uint32).view(np.float32)
    assert (np.isfinite(ids) & (np.abs(ids) >= np.finfo(np.float32).tiny)).all()


@needs_shared
@pytest.mark.parametrize(
    "sample", ["special_chars", "sidecar_manifest", "multichannel", "cornellBox_CryptoWildcard.0001"]
)
def test_the_decoder_reads_the_formats_own_samples(sample):
    path = SAMPLES / f"cryptomatte/{sample}.exr"
    layers, (header, _) = decode_cryptomatte(path), read_exr(path)
    for layer, mattes in layers.items():
        assert header[f"cryptomatte/{id_of(layer) >> 4:07x}/name"] == layer
        assert {name: code for name, (code, _) in mattes.items()} == {name: f"{id_of(name):08x}" for name in mattes}
    total = sum(coverage for _, coverage in next(iter(layers.values())).values())
    assert total.max() == pytest.approx(1, abs=0.01)
    assert ((total > 0.1) & (total < 0.9)).any()
    if sample == "multichannel":
        # The assets are made of the materials, edge for edge.
        materials = [coverage for _, coverage in layers["crypto_material"].values()]
        assert np.abs(sum(one for one in materials if (one * total).sum() > 0.5 * one.sum()) - total).mean() < 0.001


def test_cryptomatte(film, tmp_path):
    exported(film, "cryptomatte", tmp_path)
    for shot, frame, eye in every_picture(film):
        path = tmp_path / f"{shot.name}/cryptomatte/{shot.name}_{eye}.{numbered(film, frame)}.exr"
        ((_, mattes),), (_, channels) = decode_cryptomatte(path).items(), read_exr(path)
        assert list(mattes) == list(PEOPLE)
        for name, (_, coverage) in mattes.items():
            assert_is_the_matte(255 * coverage, shot, frame, eye, PEOPLE[name])
            assert ((coverage > 0) & (coverage < 1)).any()
        assert len(channels) == 2 * 2 + 1
        assert (channels["crypto_people00.G"] >= channels["crypto_people00.A"]).all()
        assert_is_the_matte(255 * channels["A"], shot, frame, eye)


def test_exr(film, tmp_path):
    exported(film, "exr", tmp_path)
    for shot, frame, eye in every_picture(film):
        header, channels = read_exr(tmp_path / f"{shot.name}/exr/{shot.name}.{numbered(film, frame)}.exr")
        assert header["multiView"] == list(EYES)
        assert (header["framesPerSecond"], header["pixelAspectRatio"]) == (
            film.film.rate,
            pytest.approx(film.film.pixel_aspect),
        )
        time = header["timeCode"]
        timecode = f"{time.hours:02}:{time.minutes:02}:{time.seconds:02}{';' if time.dropFrame else ':'}{time.frame:02}"
        assert timecode == film.film.timecode(shot.index(frame))
        names = {None: "A" if eye == "left" else "right.A"} | {
            one: f"matte_{name}.{eye}.mask" for name, one in PEOPLE.items()
        }
        for person, name in names.items():
            assert_is_the_matte(np.rint(255 * channels[name].astype(float)), shot, frame, eye, person)
            if person:
                vectors = channels["disparityR.x" if eye == "left" else "disparityL.x"][channels[name] == 1]
                towards = (-1 if eye == "left" else 1) * DISPARITIES[person] * film.film.size[0] / stores.WIDTH
                assert np.median(vectors) == pytest.approx(towards, abs=0.5)


@needs_shared
def test_disparity_has_the_meaning_that_it_has_in_openexrs_own_stereo_sample():
    _, channels = read_exr(SAMPLES / "openexr/Beachball_singlepart.0001.exr")
    left, right, vectors = (channels[name].astype(np.float32) for name in ("left.G", "G", "disparityR.x"))
    y, x = np.indices(left.shape, np.float32)
    assert np.abs(cv2.remap(right, x + vectors, y, cv2.INTER_LINEAR) - left)[vectors != 0].mean() < 0.002


def test_png(film, tmp_path):
    exported(film, "png", tmp_path)
    for shot, frame, eye in every_picture(film):
        for name, person in (PEOPLE | {"all": None}).items():
            path = tmp_path / f"{shot.name}/png/{name}_{eye}/{shot.name}_{name}_{eye}.{numbered(film, frame)}.png"
            assert_is_the_matte(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), shot, frame, eye, person)


def test_foreground(film, tmp_path):
    exported(film, "foreground", tmp_path)
    for shot, frame, eye in every_picture(film):
        (plate,) = next(read_plates(film.film, range(shot.index(frame), shot.index(frame) + 1), eyes=[eye]))
        for name, person in (PEOPLE | {"all": None}).items():
            file = f"{shot.name}/foreground/{name}_{eye}/{shot.name}_{name}_{eye}.{numbered(film, frame)}.exr"
            _, channels = read_exr(tmp_path / file)
            colours, alpha = np.dstack([channels[letter] for letter in "RGB"]), channels["A"]
            assert_is_the_matte(255 * alpha, shot, frame, eye, person)
            assert np.abs(255 * colours - plate)[alpha == 1].mean() < 2 and not colours[alpha == 0].any()


@pytest.mark.parametrize("form", ["png", "dpx-log", "exr-acescg"])
def test_an_opaque_foreground_pixel_is_the_plates_own_value(form, tmp_path):
    film = make_store(tmp_path, form)
    frames = film["sh0010"].frames[::3]
    exported(film, "foreground", tmp_path / "out", frames=",".join(map(str, frames)), eye="left")
    plates = film.film.reels[0].sources[0].read(range(0, 4, 3), deep=True)
    for path, (plate, *_) in zip(sorted(tmp_path.glob("out/*/*/all_left/*.exr")), plates, strict=True):
        header, channels = read_exr(path)
        is_opaque, colours = channels["A"] == 1, np.dstack([channels[letter] for letter in "RGB"])
        assert is_opaque.sum() > 3000 and np.array_equal(colours[is_opaque], to_unit(plate)[is_opaque])
        assert header["stereoroto/colourspace"] == film.film.reels[0].colourspace
        if form == "png":
            file = film.film.reels[0].sources[0].file_of(0 if path.stem.endswith("0") else 3)
            assert np.array_equal(np.rint(255 * colours[is_opaque]), cv2.imread(file, cv2.IMREAD_COLOR_RGB)[is_opaque])


@pytest.mark.parametrize("open_pixels", [10**9, 1], ids=["together", "one movie at a time"])
def test_prores(film, tmp_path, monkeypatch, open_pixels):
    monkeypatch.setattr("stereoroto.core.export.formats.prores._OPEN_PIXELS", open_pixels)
    exported(film, "prores", tmp_path)
    for shot, eye in ((shot, eye) for shot in film for eye in EYES):
        for name, person in (PEOPLE | {"all": None}).items():
            facts, frames = read_prores(tmp_path / f"{shot.name}/prores/{shot.name}_{name}_{eye}.mov")
            rate = facts[1] if film.film.times(shot.shot.frames) else film.film.rate
            assert facts == ("ap4h", rate, film.film.timecode(shot.shot.start), film.film.pixel_aspect)
            for frame, (alpha, brightness) in zip(shot.frames, frames, strict=True):
                assert_is_the_matte(np.rint(alpha), shot, frame, eye, person)
                assert np.abs(brightness - alpha).max() < 4


def test_a_prores_matte_keeps_step_with_a_variable_rate_and_each_frame_has_its_colour_tags(tmp_path):
    film = make_store(tmp_path, "variable-rate", shots=(("a", 1), ("b", 6)), mono=True)
    matte = exported(film, "prores", tmp_path / "out") / "b/prores/b_all_left.mov"
    with av.open(str(tmp_path / "plates/left.mp4")) as plate, av.open(str(matte)) as ours:
        theirs = [frame.time for frame in plate.decode(video=0)][1:]
        packets = [packet for packet in ours.demux(video=0) if packet.size]
        assert [float(one.pts * one.time_base) for one in packets] == pytest.approx(
            [time - theirs[0] for time in theirs]
        )
        # In SMPTE RDD 36, bytes 22 to 24 of a frame are its primaries, transfer and matrix.
        codec = ours.streams.video[0].codec_context
        assert (
            {bytes(one)[22:25] for one in packets}
            == {bytes([codec.color_primaries, codec.color_trc, codec.colorspace])}
            == {b"\1\1\1"}
        )


@pytest.mark.parametrize("format", ["cryptomatte", "exr", "foreground"])
def test_an_exported_exr_has_the_plates_display_window(tmp_path, format, monkeypatch):
    def write(path, picture):
        windows = {"displayWindow": window(30, -20, *stores.SIZE), "dataWindow": window(28, -22, 260, 148)}
        write_exr(path, exr_channels(np.pad(linear(picture), ((2, 2), (2, 2), (0, 0)))), **windows)

    monkeypatch.setitem(
        FORMS, "moved", lambda folder, left, _: Written(write_sequence(folder, left, "a.{:04}.exr", write=write))
    )
    film = make_store(tmp_path, "moved", shots=(("a", 1),), mono=True)
    for path in (paths := list(exported(film, format, tmp_path / "out").rglob("*.exr"))):
        header, _ = read_exr(path)
        assert np.array_equal([header["displayWindow"], header["dataWindow"]], [window(30, -20, *stores.SIZE)] * 2)
    assert paths


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_coco(film, tmp_path):
    exported(film, "coco", tmp_path)
    for shot, frame, eye in every_picture(film):
        coco = COCO(tmp_path / f"{shot.name}/coco/{shot.name}_{eye}.json")
        assert coco.getImgIds() == list(shot.frames)
        annotations = coco.imgToAnns[frame]
        assert {one["name"]: one["track_id"] for one in annotations} == PEOPLE
        for one in annotations:
            mask = coco.annToMask(one)
            np.testing.assert_array_equal(mask, shot.alpha(frame, one["track_id"], eye) > 0.5)
            assert (one["bbox"], one["area"]) == (list(cv2.boundingRect(mask)), mask.sum())
            x, y, seen = one["keypoints"][:3]
            assert (one["num_keypoints"], seen, mask[int(y), int(x)]) == ((17, 2, 1) if eye == "left" else (0, 0, 0))


def test_mot(film, tmp_path):
    exported(film, "mot", tmp_path)
    for shot, frame, eye in every_picture(film):
        rows = np.loadtxt(tmp_path / f"{shot.name}/mot/{shot.name}_{eye}.txt", delimiter=",")
        own = rows[rows[:, 0] == frame - shot.frames[0] + 1]
        assert own[:, 1].tolist() == [RED, GREEN]
        for row in own:
            box = cv2.boundingRect((shot.labels(frame, eye) == row[1]).astype(np.uint8))
            assert tuple(row[2:6] - [1, 1, 0, 0]) == box


def test_dataset(film, tmp_path):
    exported(film, "dataset", tmp_path)
    for shot, frame, eye in every_picture(film):
        index, own = shot.index(frame), shot.labels(frame, eye)
        labels = cv2.imread(str(tmp_path / f"labels_{eye}/{index:06}.png"), cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(labels, np.where(own, own + 2 * (shot.name == "sh0020"), 0))
        with av.open(tmp_path / f"{eye}.mp4") as movie:
            picture = list(movie.decode(video=0))[index].to_ndarray(format="rgb24")
        assert iou(stores.keyed(picture) > 0, labels > 0) > 0.9
        coded = cv2.imread(str(tmp_path / f"disparity/{index:06}.png"), cv2.IMREAD_UNCHANGED)
        nearest = np.median(coded[shot.labels(frame) == RED]) / 64 - 512
        assert nearest == pytest.approx(DISPARITIES[RED] * film.film.size[0] / stores.WIDTH, abs=0.5)
    people = json.loads((tmp_path / "people.json").read_text())
    assert [(row["frame"], row["person"], row["rank"]) for row in people[:4]] == [
        (0, 1, 0),
        (0, 2, 1),
        (1, 3, 0),
        (1, 4, 1),
    ]


def test_preview_tints_people_and_undoes_a_squeeze(film, tmp_path):
    with av.open(exported(film, "preview", tmp_path, people=[GREEN], eye="right")) as movie:
        assert movie.streams.video[0].average_rate == film.film.rate
        pictures = [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]
    height, width = pictures[-1].shape[:2]
    assert len(pictures) == 4
    assert width / height == pytest.approx(film.film.pixel_aspect * Fraction(*film.film.size), rel=0.01)
    labels = cv2.resize(film["sh0020"].labels(film.film.number(3), "right"), (width, height), interpolation=6)
    for person, colour in ((RED, (215, 45, 45)), (GREEN, (45, 200, 55))):
        change = np.abs(np.median(pictures[-1][labels == person], axis=0) - colour).max()
        assert change > 30 if person == GREEN else change < 10


def test_otio_has_the_shots_in_their_places_and_marks_a_lost_track(tmp_path):
    def loses_green(frame, labels):
        return {person: labels == person for person in (RED, GREEN) if person == RED or frame < 6}

    shots = ("a", 2), ("b", 8)
    film = make_store(tmp_path, shots=shots, found=loses_green, timecode="01:00:00:00", rate="25")
    timeline = otio.adapters.read_from_file(str(exported(film, "otio", tmp_path / "out", shots="b")))
    assert [track.name for track in timeline.tracks] == list(EYES)
    (clip,) = timeline.tracks[1].find_clips()
    assert (clip.name, clip.range_in_parent().start_time.value, clip.duration().value) == ("b", 2, 8)
    assert clip.source_range.start_time.to_timecode() == "00:00:00:02", "the media's own, and not the film's"
    assert timeline.global_start_time.to_timecode() == "01:00:00:00"
    assert clip.media_reference.target_url_for_image_number(2) == str(tmp_path / "plates/right/000002.png")
    (marker,) = [marker for marker in clip.markers if marker.color == "RED"]
    last_seen = film["b"].track(GREEN)["frame"].max()
    assert (marker.name, marker.marked_range.start_time.to_timecode()) == (
        "track lost: person2",
        f"00:00:00:{last_seen + 1:02}",
    )


@pytest.mark.parametrize(("own", "start"), [(None, "00:00:00:00"), ("10:00:00:05", "10:00:00:05")])
def test_otio_ranges_lie_within_a_movies_own_timecode(tmp_path, monkeypatch, own, start):
    def write(folder, left, _):
        return Written(write_movie(folder / "take 1.mov", left, tags=own and {"timecode": own}))

    monkeypatch.setitem(FORMS, "timed", write)
    film = make_store(tmp_path, "timed", mono=True, first_frame=1001, timecode="01:00:00:00")
    (clip,) = otio.adapters.read_from_file(str(exported(film, "otio", tmp_path / "out"))).find_clips()
    assert clip.source_range == clip.available_range() and clip.source_range.start_time.to_timecode() == start
    assert clip.media_reference.target_url == str(tmp_path / "plates/take 1.mov")


def test_blender_gets_each_persons_matte_back(tmp_path, program):
    film = make_store(tmp_path, shots=(("a", 1),))
    stores.fix(film, film["a"], FixBuilder(film["a"]).name(RED, "Zoë Ann"))
    shot, wanted = film["a"], {}
    for format in ("cryptomatte", "exr"):
        exported(film, format, tmp_path)
    for (person, name), eye in product(shot.names.items(), EYES):
        wanted["cryptomatte", str(tmp_path / f"a/cryptomatte/a_{eye}.000000.exr"), name, eye] = person, eye
        wanted["exr", str(tmp_path / "a/exr/a.000000.exr"), layer_of(name), eye] = person, eye
    mattes = mattes_from_blender(program("blender"), list(wanted), stores.SIZE, tmp_path)
    for matte, (person, eye) in zip(mattes, wanted.values(), strict=True):
        assert_is_the_matte(255 * matte, shot, 0, eye, person, tolerance=0.2)


def test_oiiotool_reads_every_exr(awkward, tmp_path, program):
    for format in ("cryptomatte", "exr"):
        exported(awkward, format, tmp_path)
    files = sorted(tmp_path.rglob("*.exr"))
    report = subprocess.run([program("oiiotool"), "-v", "--stats", *files], capture_output=True, text=True, check=True)
    assert (len(files), report.stdout.count("Stats Max"), report.stderr) == (12, 12, "")
    assert report.stdout.count("MurmurHash3_32") == 8


def test_a_mono_film_has_no_views_and_no_disparity(tmp_path):
    film = make_store(tmp_path, mono=True, rate="60")
    header, channels = read_exr(exported(film, "exr", tmp_path / "out") / "sh0010/exr/sh0010.000003.exr")
    assert sorted(channels) == ["A", "matte_person1.A", "matte_person1.mask", "matte_person2.A", "matte_person2.mask"]
    assert "multiView" not in header
    assert header["stereoroto/timecode"] == "00:00:00:03"


@pytest.mark.parametrize("format", NAMES)
def test_a_shot_with_nobody_in_it(format, tmp_path):
    film = make_store(tmp_path, shots=[("empty", 1)], found=lambda *_: {})
    exported(film, format, tmp_path / "out")
    assert list((tmp_path / "out").glob("[!.]*"))


@pytest.mark.parametrize("format", ["cryptomatte", "exr", "foreground", "png", "prores"])
def test_the_nuke_script_reads_files_that_exist_and_runs_no_name(format, awkward, tmp_path, program):
    exported(awkward, format, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    labels = set()
    for script in (tmp_path / "out/nuke").glob("*.nk"):
        nodes = run_nuke_script(program("tclsh"), script)
        first, last = int(nodes["root"]["first_frame"]), int(nodes["root"]["last_frame"])
        assert (first, last, nodes["root"]["fps"]) in ((0, 1, "24"), (2, 3, "24"))
        for read in (node for node in nodes.values() if node["class"] == "Read"):
            file = read["file"] if format == "prores" and "Matte" in read["name"] else read["file"] % last
            assert (script.parent / file).is_file()
        for join in (node for node in nodes.values() if node["class"] == "JoinViews"):
            assert all(eye in nodes[name]["file"] for eye, name in zip(EYES, join["inputs"].split(), strict=True))
        assert nodes["Matted"]["inputs"] == "Eyes0 " + ("Matte2" if format == "exr" else "Eyes2")
        labels |= {node["label"] for node in nodes.values() if "label" in node}
    assert not any("<" in label for label in labels)
    expected = {"[exit] $x {", "=2+2", "all", *(AWKWARD_NAMES if format != "cryptomatte" else ())}
    assert set(map(html.unescape, labels)) == expected


def test_the_nuke_script_unpacks_a_movie_and_starts_it_at_the_films_first_frame(tmp_path, program):
    film = make_store(tmp_path, "over-under", packing="full-over-under", first_frame=1001)
    nodes = run_nuke_script(
        program("tclsh"), exported(film, "prores", tmp_path / "out", frames="1002-1003") / "nuke/sh0010_prores.nk"
    )
    assert [nodes[f"Half_{eye}"]["box"] for eye in EYES] == ["0 144 256 288", "0 0 256 144"]
    timings = [[nodes[name][knob] for knob in ("first", "last", "frame")] for name in ("Plate_left", "Matte2")]
    assert timings == [["1", "4", "1001"], ["1", "2", "1002"]]


def test_the_nuke_script_of_a_right_eye_and_some_frames_has_those(tmp_path, program):
    film = make_store(tmp_path, "exr-multi-view")
    for frames, ends in (("1001-1004", ["1001", "1004"]), ("1002-1003", ["1002", "1003"])):
        folder = exported(film, "png", tmp_path / "out", eye="right", frames=frames)
        nodes = run_nuke_script(program("tclsh"), folder / "nuke/sh0010_png.nk")
        assert (
            [nodes["root"]["first_frame"], nodes["root"]["last_frame"]]
            == [nodes["Matte2"]["first"], nodes["Matte2"]["last"]]
            == ends
        )
    assert nodes["root"]["views"].split()[::2] == ["right", "left"] and nodes["View_right"]["view"] == "right"


@pytest.mark.parametrize(
    ("form", "config", "space"),
    [
        ("png", None, "sRGB"),
        ("h264", None, "rec709"),
        ("dpx-log", None, "Cineon"),
        ("exr-acescg", STUDIO_CONFIG, "ACEScg"),
    ],
)
def test_the_plates_read_has_its_colourspace(tmp_path, program, form, config, space):
    film = make_store(tmp_path, form, shots=(("a", 1),), mono=True)
    nodes = run_nuke_script(program("tclsh"), exported(film, "png", tmp_path / "out") / "nuke/a_png.nk")
    assert (nodes["root"].get("customOCIOConfigPath"), nodes["Plate_left"]["colorspace"]) == (config, space)


def test_names_stay_names_in_manifests_and_spreadsheets(awkward, tmp_path):
    for format in ("cryptomatte", "mot"):
        exported(awkward, format, tmp_path)
    for eye in EYES:
        files = sorted(tmp_path.rglob(f"*_{eye}.*.exr"))
        assert {name for path in files for name in decode_cryptomatte(path)["crypto_people"]} == set(AWKWARD_NAMES)
    tables = (path.read_text(encoding="utf-8-sig").splitlines() for path in tmp_path.rglob("*_left.csv"))
    rows = [row for table in tables for row in csv.DictReader(table)]
    assert {row["name"] for row in rows} == {*AWKWARD_NAMES[:3], "'=1+1"}
    assert {row["shot"] for row in rows} == {"[exit] $x {", "'=2+2"}
