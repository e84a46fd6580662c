from dataclasses import replace

import cv2
import numpy as np
import pytest

import stereoroto
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.parts import PARTS
from stereoroto.core.export.formats.exr import layer_of
from stereoroto.core.pipeline.cleaning import clean
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.shapes.crossings import feathered
from tests.core.export.readers import decode_cryptomatte, read_exr
from tests.core.export.spline_readers import masks_from_blender, read_fusion, read_fxs, read_roto
from tests.core.export.test_formats import exported
from tests.helpers.shapes import drawn
from tests.helpers.stores import AWKWARD_NAMES, GREEN, RED, faithful, fix, iou, make_store

READERS = {"roto": read_roto, "fxs": read_fxs, "fusion": read_fusion}


def found(frame, labels):
    """Green is away for a while, and has no head."""
    return {RED: labels == RED} | ({} if frame in (3, 4, 5) else {GREEN: (labels == GREEN) & (np.c_[:144] > 60)})


@pytest.fixture(scope="module", params=["png", "anamorphic"])
def film(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return make_store(folder, request.param, shots=[("a", 9)], found=found, batch=5, first_frame=1001)


@pytest.fixture
def lively(monkeypatch):
    """Makes every shape turn, grow, bend and soften, so that each sign and unit counts."""
    still = Shot.shapes

    def shapes(shot, person, eye="left"):
        bent = (
            replace(
                one,
                keys=[1001, 1004, 1009],
                points=one.points[0] + one.points[0].imag * np.reshape([0, 0.2, -0.1], (3, 1, 1)),
                turns=one.turns * np.exp((0.02 + 0.5j) * np.arange(len(one.frames))),
            )
            for one in still(shot, person, eye)
        )
        return [feathered(one, np.full(one.points.shape[:2], 2.0)) for one in bent]

    monkeypatch.setattr(Shot, "shapes", shapes)


def opened(film):
    return stereoroto.open(film.store.location)["a"]


@pytest.mark.parametrize("format", READERS)
def test_a_reader_gets_every_point_back_in_order_of_depth(film, lively, format, tmp_path):
    shot, folder = opened(film), exported(film, format, tmp_path, frames="1002-1009")
    for eye in shot.film.eyes:
        size, aspect, people = READERS[format](next(folder.rglob(f"a_{eye}.*")))
        assert (size, aspect) == (shot.film.size, pytest.approx(shot.film.pixel_aspect, abs=1e-4))
        for person, (name, own) in zip((GREEN, RED), people.items(), strict=True):
            shapes = shot.shapes(person, eye)
            assert f"person{person}" in name and list(own) == [one.name for one in shapes] and shapes
            for shape, frame in ((shape, frame) for shape in shapes for frame in shot.frames):
                read, true = own[shape.name](frame), shape.placed(frame)
                assert (read is None) == (true is None or frame == 1001)
                if read is not None:
                    np.testing.assert_allclose(read - (0.5 + 0.5j), true.real / aspect + 1j * true.imag, atol=0.03)
    assert all(one.outline(1005) is None for one in shot.shapes(GREEN))


def test_blender_renders_the_outlines(film, lively, program, tmp_path):
    shot, script = opened(film), exported(film, "blender", tmp_path) / "a/blender/a_right.py"
    wanted = [(RED, 1001), (RED, 1006), (GREEN, 1008), (GREEN, 1005)]
    masks = masks_from_blender(
        program("blender"), script, [(f"person{one} right", frame) for one, frame in wanted], tmp_path
    )
    for (person, frame), mask in zip(wanted[:3], masks, strict=False):
        assert iou(mask > 0.5, drawn(shot.shapes(person, "right"), frame, shot.film.size)) > 0.98
        assert np.count_nonzero((mask > 0.1) & (mask < 0.9)) > 100
    assert not masks[3].any()


def test_parts_sum_to_their_person_in_every_format(film, tmp_path):
    shot = opened(film)
    for format in ("png", "exr", "cryptomatte"):
        exported(film, format, tmp_path, parts=True, frames="1008", people=[RED])
    parts, whole = [PARTS[part] for part in shot.parts_in_view[RED]], shot.alpha(1008, RED, "right")
    channels = read_exr(next(tmp_path.glob("a/exr/*")))[1]
    crypto = decode_cryptomatte(next(tmp_path.glob("a/cryptomatte/*right*")))["crypto_parts"]
    assert len(parts) > 3 and set(crypto) == {f"person1/{part}" for part in parts}
    np.testing.assert_allclose(sum(one for _, one in crypto.values()), whole, atol=1e-5)
    for part in set(parts) - {"head"}:
        true = shot.mattes(RED, "right", part=part)[7]
        np.testing.assert_allclose(crypto[f"person1/{part}"][1], true, atol=1e-6)
        np.testing.assert_allclose(channels[f"matte_person1_{part}.right.mask"], true, atol=1e-3)
        assert np.array_equal(
            cv2.imread(str(next(tmp_path.glob(f"a/png/person1_{part}_right/*"))), 0), np.rint(255 * true)
        )
        assert layer_of(f"person1 {part.replace('_', ' ')}") in (tmp_path / "nuke/a_exr.nk").read_text()


@pytest.mark.parametrize("choice", [{"largest": 1}, {"min_size": "55%"}, {"min_size": 80}, {"min_size": 0.55}])
def test_the_leads_are_chosen_by_size(film, choice, tmp_path):
    exported(film, "png", tmp_path, frames="1001", eye="left", **choice)
    assert sorted(path.name for path in tmp_path.glob("a/png/*")) == ["chosen_left", "person1_left"]


@pytest.mark.parametrize(
    ("format", "choice", "message"),
    [
        ("png", {"largest": 0}, "count of people"),
        ("png", {"min_size": "big"}, "not a height"),
        ("png", {"min_size": "99%"}, "as tall as 99%"),
        ("png", {"tolerance": 1}, "take --tolerance"),
        ("roto", {"tolerance": float("nan")}, "The tolerance is from"),
        ("prores", {"parts": True}, "take --parts"),
    ],
)
def test_an_option_that_cannot_work_is_refused(film, format, choice, message, tmp_path):
    with pytest.raises(InputError, match=message):
        exported(film, format, tmp_path, **choice)
    assert not any(tmp_path.iterdir())


def test_shapes_are_made_only_on_request_outlast_a_name_and_follow_the_tolerance(tmp_path):
    film = make_store(tmp_path, shots=[("a", 4)], found=faithful, mono=True)

    def outputs():
        return {
            path.relative_to(tmp_path) for path in tmp_path.glob("store/shots/*/[ps][ah][ra][tp]*/*") if path.is_dir()
        }

    assert not outputs()
    exported(film, "fxs", tmp_path / "out")
    made = outputs()
    fix(film, film["a"], FixBuilder(film["a"]).name(RED, AWKWARD_NAMES[0]))
    exported(film, "fxs", tmp_path / "out")
    assert len(made) == 2 and outputs() == made
    assert AWKWARD_NAMES[0] in read_fxs(tmp_path / "out/a/fxs/a_left.fxs")[2]
    assert stereoroto.export(film.store.location, format="fxs", output=tmp_path / "out", tolerance=0.1).written == 1
    assert len(outputs()) == 3
    clean(film.store)
    assert outputs() == made


def test_names_stay_text(program, tmp_path):
    film, names = make_store(tmp_path, shots=[("a", 2)], mono=True), ["'''); exit(3) #\\", '} "x", [exit] {']
    for person, name in enumerate(names, 1):
        fix(film, film["a"], FixBuilder(film["a"]).name(person, name))
    for format, read in READERS.items():
        assert len(read(next(exported(film, format, tmp_path / format).rglob("a_left.*")))[2]) == 2
    script = exported(film, "blender", tmp_path / "out") / "a/blender/a_left.py"
    assert all(
        one.any()
        for one in masks_from_blender(program("blender"), script, [(f"{one} left", 0) for one in names], tmp_path)
    )
