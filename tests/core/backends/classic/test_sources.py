import json
import shutil

import cv2
import numpy as np
import pycocotools.mask
import pytest

from stereoroto.core.backends.classic.gathering import gather
from stereoroto.core.backends.classic.samples import Sample
from stereoroto.core.backends.classic.sources import list_pictures
from stereoroto.core.backends.classic.training import choose_features, choose_pictures
from stereoroto.core.base.errors import InputError
from tests.helpers.scenes import TESTS

TWINS = TESTS / "clips/twins"
ROWS = json.loads((TWINS / "people.json").read_text())


def coco(folder, **changes):
    """One picture, at twice the working size, with a person, a crowd and a dog."""
    cv2.imwrite(str(folder / "a b.png"), np.zeros((1080, 1920), np.uint8))
    keypoints = [value for x, y, v in ROWS[0]["keypoints"] for value in (2 * x, 2 * y, v)]
    person = {"image_id": 7, "category_id": 3, "bbox": [200, 100, 400, 800], "keypoints": keypoints}
    person["segmentation"] = [[200, 100, 600, 100, 600, 900, 200, 900]]
    crowd = pycocotools.mask.encode(np.asfortranarray(np.pad(np.ones((80, 120), np.uint8), ((0, 1000), (0, 1800)))))
    others = [
        {
            "image_id": 7,
            "category_id": 3,
            "bbox": [0, 0, 120, 80],
            "iscrowd": 1,
            "segmentation": crowd | {"counts": crowd["counts"].decode()},
        },
        {"image_id": 7, "category_id": 1, "bbox": [900, 900, 50, 50]},
    ]
    document = {"images": [{"id": 7, "file_name": "a b.png"}], "annotations": [person | changes, *others]}
    document["categories"] = [{"id": 1, "name": "dog"}, {"id": 3, "name": "Person"}]
    (folder / "people.json").write_text(json.dumps(document), encoding="utf-8-sig")
    return str(folder / "people.json")


def test_a_coco_file_becomes_samples_at_the_working_size(tmp_path):
    gather(list_pictures(coco(tmp_path)), [tmp_path / "sample.npz"])
    sample = Sample.read(tmp_path / "sample.npz")
    assert [example.box for example in sample.examples] == [(100, 50, 300, 450)]
    assert sample.unsure == [(0, 0, 60, 40)] and not sample.has_depth
    assert sample.keypoints[0] == pytest.approx(np.array(ROWS[0]["keypoints"]))
    assert np.bincount(sample.labels().ravel())[1:].tolist() == [200 * 400, 60 * 40]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"keypoints": [1, 2, 2] * 16}, r"at annotations\[0\].keypoints, .* 17 items"),
        ({"bbox": [1, 2, "wide", 4]}, r"at annotations\[0\].bbox\[2\]"),
        ({"image_id": 8}, r"annotations\[0\] is of image 8"),
        ({"segmentation": {"size": [5, 5], "counts": "i0"}}, "A segmentation in .*a b.png"),
    ],
)
def test_a_malformed_annotation_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        gather(list_pictures(coco(tmp_path, **changes)), [tmp_path / "sample.npz"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:6], "has only 6 people to learn from, and 20 are needed"),
        ([], "has no keypoints"),
        (
            [*ROWS[:3], ROWS[3] | {"keypoints": [[1, 2, 5]] * 17}],
            r"people.json is malformed: at \[3\].keypoints\[0\]\[2\]",
        ),
        ([*ROWS, ROWS[0] | {"frame": 48}], "labels for frame 48, but its frames are 0 to 47"),
    ],
)
def test_too_few_or_malformed_people_in_a_clip_are_named(tmp_path, rows, message):
    shutil.copy(TWINS / "left.mp4", tmp_path)
    (tmp_path / "people.json").write_text(json.dumps(rows))
    with pytest.raises(InputError, match=message):
        choose_pictures(list_pictures(str(tmp_path)), 600, [str(tmp_path)])


def test_pictures_are_spread_evenly_and_none_is_taken_twice():
    pictures = choose_pictures([*list_pictures(str(TWINS)), *list_pictures(str(TWINS.parent))], 12, ["twins"])
    assert [one.frame for one in pictures] == np.linspace(0, 47, 12).round().tolist()


def test_features_follow_the_eyes(tmp_path):
    stereo, mono = list_pictures(str(TWINS)), list_pictures(coco(tmp_path))
    assert (choose_features([], stereo), choose_features([], mono)) == (["hog", "hogcomb"], ["hog"])
    assert choose_features(["HOGdisp"], stereo) == ["hog", "hogdisp"]
    with pytest.raises(InputError, match="need stereo clips"):
        choose_features(["hogcomb"], mono)
