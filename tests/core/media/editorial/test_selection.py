import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.selection import frame_spans, select_shots
from stereoroto.core.media.editorial.shots import Shot

NAMES = ["sh0010", "sh0020", "12-A [take 2]", "sh0040"]
SHOTS = [Shot(name=name, start=25 * place, stop=25 * place + 25) for place, name in enumerate(NAMES)]


@pytest.fixture
def film(manifest):
    return manifest(first_number=1001, first_timecode=86_400, has_timecode=True)


@pytest.mark.parametrize(
    ("frames", "names", "places"),
    [
        (None, None, [0, 1, 2, 3]),
        ("1025", None, [0]),
        ("1025 - 1026", None, [0, 1]),
        ("1001, 1076-", None, [0, 3]),
        ("-1026", None, [0, 1]),
        ("01:00:01:01-01:00:02:02", None, [1, 2]),
        (None, "SH0040, sh0010", [0, 3]),
        (None, "sh0020-sh0040", [1, 2, 3]),
        (None, "12-A [take 2]", [2]),
        (None, "sh*", [0, 1, 3]),
        ("1030-", "sh*", [1, 3]),
    ],
)
def test_whole_shots_are_chosen_by_what_the_user_sees(film, frames, names, places):
    assert select_shots(lambda _: film, SHOTS, frames, names) == [SHOTS[place] for place in places]


@pytest.mark.parametrize(
    ("frames", "names", "cause"),
    [
        ("0-10", None, "runs from 1001 to 1100"),
        ("1050-1010", None, "backwards"),
        ("ten", None, "ten is neither"),
        ("", None, "--frames is empty"),
        ("02:00:00:00", None, "runs from 01:00:00:00 to 01:00:04:03"),
        (None, "sh040", "did you mean sh0040"),
        ("1001", "sh0040", "None of the shots"),
    ],
)
def test_a_bad_selection_is_refused(film, frames, names, cause):
    with pytest.raises(InputError, match=cause):
        select_shots(lambda _: film, SHOTS, frames, names)


@pytest.mark.parametrize(("typed", "span"), [("-6--1", range(6)), ("-2-1", range(4, 8)), ("-3", range(3, 4))])
def test_a_dash_is_a_minus_in_a_film_with_negative_frames(manifest, typed, span):
    assert frame_spans(manifest(first_number=-6, first_timecode=0), typed, may_overrun=False) == [span]
