"""Probing footage, with the stereo check that `media` cannot make itself."""

from collections.abc import Sequence

from stereoroto.core.media.film import Film
from stereoroto.core.media.probe import probe_film
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.stereo.handedness import find_handedness


def probe(reels: Sequence[tuple[str, str | None]], settings: MediaSettings) -> Film:
    """Work out what a film is. Each reel is a left eye and a right, or one path and None. Raises InputError."""
    return probe_film(reels, settings, lambda pairs: find_handedness(pairs) == "swapped")
