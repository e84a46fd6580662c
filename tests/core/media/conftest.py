from fractions import Fraction

import pytest

from stereoroto.core.media.film import Film
from tests.helpers.forms import write_movie
from tests.helpers.scenes import film_of, numbered


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Makes films of any length and numbering, for code that reads no pictures."""
    film = film_of(write_movie(tmp_path_factory.mktemp("manifest") / "film.mp4", numbered(2)))

    def make(frame_count=100, rate=24, **placing) -> Film:
        reel = film.reels[0]
        source = reel.sources[0].model_copy(update={"frame_count": frame_count})
        placing.setdefault("first_timecode", placing.get("first_number", 0))
        reel = reel.model_copy(update={"sources": (source,), **placing})
        return film.model_copy(update={"reels": (reel,), "rate": Fraction(rate)})

    return make
