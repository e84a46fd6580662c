import re

from hypothesis import given
from hypothesis import strategies as st

from stereoroto.core.export.spelling import in_cell, in_identifier, in_path


def test_ordinary_names_are_left_readable():
    assert [in_path(name) for name in ("sh0010", "12A-3", "Zoë", "Old Man")] == ["sh0010", "12A-3", "Zoë", "Old_Man"]
    assert (in_identifier("Old Man"), in_cell("Anna")) == ("Old_Man", "Anna")


def test_names_that_lose_the_same_characters_stay_apart():
    names = ["x", "../x", "/x", "[x]", "李", "王", "é", "e", "a" * 70, "a" * 71]
    assert len(set(map(in_path, names))) == len(set(map(in_identifier, names))) == len(names)


@given(st.text(min_size=1))
def test_any_name_is_one_short_word(name):
    assert re.fullmatch(r"\w[\w-]*", in_path(name))
    assert len(in_path(name).encode()) < 70
    assert re.fullmatch(r"[A-Za-z0-9_]+", in_identifier(name))
