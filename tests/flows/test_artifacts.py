import cv2
import numpy as np
from markdown_it import MarkdownIt

from stereoroto.flows.artifacts import escape_markdown
from stereoroto.flows.contact_sheets import ContactSheets
from stereoroto.flows.progress import Progress


def test_a_name_stays_text_in_markdown():
    name = "# ![a](b) <i>x</i> *y* `z` | 1\\2 &amp;"
    [inline] = [token for token in MarkdownIt().parse(escape_markdown(name)) if token.type == "inline"]
    assert [(token.type, token.content) for token in inline.children] == [("text", name)]


def test_only_the_sheets_that_gained_a_shot_are_drawn_again():
    names, jpeg = [f"sh{k}" for k in range(1500)], cv2.imencode(".jpg", np.zeros((16, 36, 3), np.uint8))[1].tobytes()
    sheets = ContactSheets(names)
    for name in names[:29]:
        sheets.add(name, jpeg)
    drawn = [(len(shots), cv2.imdecode(np.frombuffer(one, np.uint8), 0).shape) for _, shots, one in sheets.changed()]
    assert drawn == [(24, (240, 160)), (5, (80, 160))]
    sheets.add(names[-1], jpeg)
    assert [(number, shots) for number, shots, _ in sheets.changed()] == [(63, ["sh1499"])]


def test_plates_of_any_shape_share_a_sheet():
    shapes = {"scope": (134, 320), "upright": (320, 181), "square": (320, 320)}
    sheets = ContactSheets(list(shapes))
    for name, shape in shapes.items():
        sheets.add(name, cv2.imencode(".jpg", np.full(shape, 255, np.uint8))[1].tobytes())
    [(_, _, jpeg)] = sheets.changed()
    cells = np.hsplit(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0)[:324] > 127, 3)
    assert [cell.sum() for cell in cells] == [height * width for height, width in shapes.values()]


def test_work_that_was_already_done_has_no_say_in_the_time_left(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0)
    progress = Progress("film", 100)
    progress.skip(50)
    monkeypatch.setattr("time.monotonic", lambda: 60)
    progress.advance(10)
    assert progress.state == "60%, 0:04:00 left"
