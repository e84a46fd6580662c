import json

import numpy as np
import pytest

from stereoroto.core.backends.exemplar.files import PerformerPicture, read_joints, save_exemplar
from stereoroto.core.backends.exemplar.making import make_exemplar
from stereoroto.core.base.errors import InputError
from stereoroto.core.models.cardboard import PARTS, load_exemplar
from tests.core.backends.exemplar.puppet import RED, drawn, joints

JOINTS = joints().round(1)
PICTURE, MASK = drawn(JOINTS)


def changed(keypoint, value):
    rows = JOINTS.tolist()
    rows[keypoint] = value
    return rows


@pytest.mark.parametrize("mask", [None, MASK])
def test_the_model_has_the_figures_sizes_colours_and_area(mask):
    exemplar = make_exemplar(PICTURE, JOINTS, mask)
    parts = dict(zip(PARTS, exemplar.parts, strict=True))
    assert len(parts) == 9 and exemplar.shoulders == pytest.approx(0.3, abs=0.01)
    assert parts["left upper arm"].length == pytest.approx(0.54, abs=0.01)
    assert parts["right upper arm"].cards[0].width == pytest.approx(0.17, abs=0.04)
    assert parts["left upper leg"].colour == pytest.approx((40, 50, 140), abs=5)
    assert max(parts["torso"].cards[1].histogram, key=lambda row: row[3])[:3] == RED
    assert exemplar.area == pytest.approx(MASK.sum() / 70**2, rel=0.1)


@pytest.mark.parametrize("rows", [JOINTS, JOINTS[:, :2], JOINTS.ravel(), JOINTS[:, :2].ravel()])
def test_joints_are_read_in_each_usual_form(rows):
    assert np.array_equal(read_joints(rows.tolist(), "joints"), JOINTS)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (changed(9, None), "lacks its left_wrist"),
        (changed(14, [0, 0, 0]), "lacks its right_knee"),
        (changed(14, [0, 0]), "lacks its right_knee"),
        (changed(8, [100, 100, 0]), "lacks its right_elbow"),
        (JOINTS[:16].tolist(), "no right_ankle"),
        (changed(15, [100, 320]), "left_ankle, at 100, 320, is outside the 480×320 picture"),
        (changed(0, [-1, 20]), "nose, at -1, 20, is outside"),
        (changed(10, JOINTS[8].tolist()), "right lower arm, from right_elbow to right_wrist, has no length"),
        (changed(5, ["12", 40]), "left_shoulder in joints must be"),
        (changed(5, [float("nan"), 40]), "left_shoulder in joints must be"),
        ((JOINTS / [480, 320, 1]).tolist(), "must be in pixels"),
        ({"nose": [1, 2]}, "must be a list"),
    ],
)
def test_bad_joints_are_refused_by_name(rows, message):
    with pytest.raises(InputError, match=message):
        make_exemplar(PICTURE, read_joints(rows, "joints"))


def test_a_hidden_arm_takes_its_length_and_colours_from_the_other():
    parts = make_exemplar(PICTURE, np.array(changed(10, [20, 20, 1])), MASK).parts
    assert parts[4].length == parts[2].length == make_exemplar(PICTURE, JOINTS, MASK).parts[2].length
    assert parts[4].colour == parts[2].colour


def test_an_ear_that_cannot_be_seen_is_no_fault():
    assert make_exemplar(PICTURE, read_joints(changed(3, None), "joints")).area > 1


def test_the_file_round_trips_and_replaces_nothing_but_an_exemplar(tmp_path):
    (theirs := tmp_path / "joints.json").write_text("[1]")
    with pytest.raises(InputError, match="is not an exemplar"):
        save_exemplar(PerformerPicture(PICTURE, JOINTS), theirs)
    assert theirs.read_text() == "[1]"
    for _ in range(2):
        save_exemplar(PerformerPicture(PICTURE, JOINTS), path := tmp_path / "dancer.json")
    assert load_exemplar(str(path)) == make_exemplar(PICTURE, JOINTS)

    document = json.loads(path.read_text())
    document["parts"][2]["length"] = 0
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"at parts\[2\].length"):
        load_exemplar(str(path))
