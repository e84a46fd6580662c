"""An export format is one declaration, and one line in the list."""

import sys
from pathlib import Path

import pytest

import stereoroto
from stereoroto.core.export import formats
from tests.helpers.stores import make_store

_HEADCOUNT = """
from stereoroto.core.base.files import write_text
from stereoroto.core.export.format import Format, shot_by_shot


def write(excerpt):
    for frame in excerpt.frames:
        write_text(excerpt.path(frame=frame), str(len(excerpt.people(frame))))


FORMAT = Format(template="{shot}/headcount.{frame}.txt", write=shot_by_shot(write))
"""


@pytest.fixture
def headcount(tmp_path, monkeypatch):
    (tmp_path / "headcount.py").write_text(_HEADCOUNT)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    monkeypatch.setattr(formats, "NAMES", (*formats.NAMES, "headcount"))
    yield "headcount"
    sys.modules.pop(f"{formats.__name__}.headcount", None)


def test_a_new_format_is_exported_resumes_and_takes_the_options(headcount, tmp_path):
    film = make_store(tmp_path, shots=[("a", 2), ("b", 1)])

    def export(folder, **choices):
        report = stereoroto.export(film.store.location, format=headcount, output=tmp_path / folder, **choices)
        texts = {str(path.relative_to(report.path)): path.read_text() for path in report.path.rglob("*.txt")}
        return report.written, report.kept, texts

    files = dict.fromkeys(["a/headcount.000000.txt", "a/headcount.000001.txt", "b/headcount.000002.txt"], "2")
    assert export("out") == (3, 0, files)
    assert export("out") == (0, 3, files)
    assert export("one", shots="b", people=[1], path="{format}{frame}") == (1, 0, {"headcount000002.txt": "1"})


def test_every_formats_file_is_listed():
    assert sorted(formats.NAMES) == sorted(path.stem for path in Path(formats.__file__).parent.glob("[!_]*.py"))
