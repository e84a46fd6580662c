import re

from hypothesis import given
from hypothesis import strategies as st

from stereoroto.core.export.escaping import escape_for_cell, escape_for_identifier, escape_for_path


def test_ordinary_names_are_left_readable():
    assert [escape_for_path(name) for name in ("sh0010", "12A-3", "Zoë", "Old Man")] == [
        "sh0010",
        "12A-3",
        "Zoë",
        "Old_Man",
    ]
    assert (escape_for_identifier("Old Man"), escape_for_cell("Anna")) == ("Old_Man", "Anna")


def test_names_that_lose_the_same_characters_stay_apart():
    names = ["x", "../x", "/x", "[x]", "李", "王", "é", "e", "a" * 70, "a" * 71]
    assert len(set(map(escape_for_path, names))) == len(set(map(escape_for_identifier, names))) == len(names)


@given(st.text(min_size=1))
def test_any_name_is_one_short_word(name):
    assert re.fullmatch(r"\w[\w-]*", escape_for_path(name))
    assert len(escape_for_path(name).encode()) < 70
    assert re.fullmatch(r"[A-Za-z0-9_]+", escape_for_identifier(name))
