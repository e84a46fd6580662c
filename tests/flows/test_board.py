from markdown_it import MarkdownIt

from stereoroto.flows.board import plain
from stereoroto.flows.progress import Progress


def test_a_name_stays_text_in_markdown():
    name = "# ![a](b) <i>x</i> *y* `z` | 1\\2 &amp;"
    [inline] = [token for token in MarkdownIt().parse(plain(name)) if token.type == "inline"]
    assert [(token.type, token.content) for token in inline.children] == [("text", name)]


def test_work_that_was_already_done_has_no_say_in_the_time_left(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0)
    progress = Progress("film", 100)
    progress.skip(50)
    monkeypatch.setattr("time.monotonic", lambda: 60)
    progress.advance(10)
    assert progress.state == "60%, 0:04:00 left"
