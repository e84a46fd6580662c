import json
import shutil

import cv2
import numpy as np
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box
from stereoroto.core.evaluate.detection import Curve
from stereoroto.core.evaluate.opening import open_pair
from stereoroto.core.evaluate.score import score
from stereoroto.core.media.clip_folder import Clip
from tests.helpers.scenes import TESTS
from tests.helpers.stores import make_store

TWINS = Clip(TESTS / "clips/twins")


@pytest.fixture
def clips(tmp_path):
    """Two frames of the truth, and a copy to spoil."""
    (tmp_path / "truth/labels_left").mkdir(parents=True)
    for frame in (0, 1):
        shutil.copy(TWINS.folder / f"labels_left/{frame:06}.png", tmp_path / "truth/labels_left")
    rows = [row | {"rank": row["person"]} for row in TWINS.people.values() if row["frame"] < 2]
    (tmp_path / "truth/people.json").write_text(json.dumps(rows))
    return Clip(tmp_path / "truth"), Clip(shutil.copytree(tmp_path / "truth", tmp_path / "result"))


def test_average_precision_on_paper():
    """Of three people: a hit, the same again, a hit, and one on someone who does not count."""
    boxes, curve = [Box(0, 0, 10, 10).moved(20 * k, 0) for k in range(4)], Curve()
    found = [(boxes[0], 0.9), (boxes[0].moved(1, 0), 0.8), (boxes[1], 0.7), (boxes[3], 0.95)]
    assert curve.add(list(zip(boxes, [True, True, True, False], strict=True)), found) == {0: 0, 1: 2}
    assert curve.average_precision == pytest.approx(1 / 3 * 1 + 1 / 3 * 2 / 3)


@pytest.mark.parametrize("hits", [[True, False], [False, True]])
def test_the_order_of_equal_scores_has_no_say(hits):
    assert Curve([1, 1], hits, 1).average_precision == 0.5


def test_the_truth_scores_full_marks(clips):
    figures = score(*clips).figures
    assert {name for name, value in figures.items() if value != 1} == {"stray", "switches", "jitter"}
    assert {"ap", "iou_upper", "order", "pcp_head", "pcp_limbs", "pcp_lower_legs"} < figures.keys()


def test_each_figure_sees_only_its_own_part(clips):
    truth, result = clips
    rows = json.loads((result.folder / "people.json").read_text())
    for row in rows:
        row["keypoints"][9][0] += 200
    (result.folder / "people.json").write_text(json.dumps(rows))
    for path in (result.folder / "labels_left").iterdir():
        cv2.imwrite(str(path), cv2.imread(str(path), 0) * (np.arange(540) < 400)[:, None])
    figures = score(truth, result).figures
    assert [figures[f"pcp_{part}"] for part in ("lower_arms", "upper_arms", "upper", "limbs")] == [0.5, 1, 0.8, 0.875]
    assert figures["iou_upper"] == 1 and figures["iou"] < 0.95


def test_soft_mattes_are_scored_against_true_alpha(tmp_path):
    (shot,) = make_store(tmp_path, mono=True)
    (tmp_path / "truth/alpha_left").mkdir(parents=True)
    for frame in shot.frames:
        alpha = np.rint(255 * shot.alpha(frame)).astype(np.uint8)
        alpha[:10, :40] = 255 * (frame == 1)
        cv2.imwrite(str(tmp_path / f"truth/alpha_left/{frame:06}.png"), alpha)
    figures = score(*open_pair(tmp_path / "truth", str(tmp_path / "store"))).figures
    # 400 pixels are wrong on one frame of four, and so in two changes of three. Their outline is 50 pixels long.
    along_a_step = 9.8**2 / (2 * np.sqrt(np.pi) * 1.4)
    assert figures == {
        "sad": pytest.approx(0.1),
        "chatter": pytest.approx(0.8 / 3),
        "gradient": pytest.approx(50 * along_a_step / 4000, rel=0.05),
    }


def test_boxes_as_a_spreadsheet_saves_them(tmp_path):
    (tmp_path / "boxes.txt").write_bytes("\ufeff1, 4, 10.2,20,30,40,1,-1\r\n,,,,\r\n\r\n2,4,0,0,5,5,0\r\n".encode())
    assert Clip(tmp_path).listed == {0: [(4, (10, 20, 40, 60), True)], 1: [(4, (0, 0, 5, 5), False)]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("labels_left/000001.png", None, "000001.png does not exist"),
        ("labels_left/000001.png", b"", "000001.png is not a grey PNG"),
        ("labels_left/000001.png", np.zeros((540, 960, 3), np.uint8), "000001.png is not a grey PNG"),
        ("labels_left/000001.png", np.zeros((270, 480), np.uint8), "is 960×540 in .* and 480×270 in"),
        ("labels_left/copy.png", b"", "copy.png is not named for its frame"),
        ("people.json", b"[{", "people.json is not valid JSON"),
        ("boxes.txt", b"1;1;0;0;5;5;1", "Line 1 of .*boxes.txt"),
    ],
)
def test_a_malformed_result_is_named(clips, name, content, message):
    (path := clips[1].folder / name).unlink(missing_ok=True)
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else cv2.imencode(".png", content)[1])
    with pytest.raises(InputError, match=message):
        score(*clips)
