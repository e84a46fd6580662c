"""From what a user typed to the sources of one reel."""

import posixpath
from collections.abc import Iterator

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.locations import file_system, locate, refusing_unreadable
from stereoroto.core.media.readers.listing import Listing, is_picture, list_folder, list_like
from stereoroto.core.media.readers.movie import Movie
from stereoroto.core.media.readers.movie_probing import probe_movie
from stereoroto.core.media.readers.sequence import ImageSequence
from stereoroto.core.media.readers.sequence_probing import probe_sequence
from stereoroto.core.media.settings import MediaSettings

_EYE_NAMES = (("left", "right"), ("Left", "Right"), ("LEFT", "RIGHT"))


def open_sources(left: str, right: str | None, settings: MediaSettings) -> tuple[Movie | ImageSequence, ...]:
    """Probe a reel's one source, or one for each eye."""
    sources: list[Movie | ImageSequence] = []
    for location in _locations(left, right):
        with refusing_unreadable(location):
            listing = _listing(location)
            sources.append(probe_sequence(listing, settings) if listing else probe_movie(location, settings))
    return tuple(sources)


def files_of(left: str, right: str | None) -> Iterator[str]:
    """List a reel's files, without opening any."""
    for location in _locations(left, right):
        with refusing_unreadable(location):
            listing = _listing(location)
        yield from (posixpath.join(listing.folder, name) for name in listing.names) if listing else [location]


def _locations(left: str, right: str | None) -> list[str]:
    """Locate each eye. As in Nuke, %V in a path stands for left and right, and %v for l and r."""
    locations = [locate(typed) for typed in (left, right) if typed is not None]
    with refusing_unreadable(locations[0]):
        if "%v" in locations[0].lower() and not _exists(locations[0]) and set(locations) == {locations[0]}:
            spellings = [[_for_eye(locations[0], eye) for eye in names] for names in _EYE_NAMES]
            return next((pair for pair in spellings if _may_exist(pair[0])), spellings[0])
    return locations


def _listing(location: str) -> Listing | None:
    """List a sequence's files, or return None for a movie."""
    system, path = file_system(location)
    if is_picture(location):
        return list_like(location)
    system.invalidate_cache(path)
    # Over HTTP, fsspec takes anything that answers for a folder, so the file is asked for first.
    if not system.isfile(path) and system.isdir(path):
        return list_folder(location)
    if system.size(path) == 0:
        raise InputError(f"{location} is empty.")
    return None


def _for_eye(location: str, eye: str) -> str:
    return location.replace("%V", eye).replace("%v", eye[0])


def _exists(location: str) -> bool:
    system, path = file_system(location)
    return system.exists(path)


def _may_exist(location: str) -> bool:
    """Tell whether a source may exist. A frame's name is matched in any case later, so its folder is enough."""
    return _exists(posixpath.dirname(location) if is_picture(location) else location)
