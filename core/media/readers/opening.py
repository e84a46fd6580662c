"""From what a user typed to the sources of one reel."""

import posixpath

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.locations import file_system, locate, refusing_unreadable
from stereoroto.core.media.readers.listing import is_picture, list_folder, list_like
from stereoroto.core.media.readers.movie import Movie, probe_movie
from stereoroto.core.media.readers.sequence import ImageSequence, probe_sequence
from stereoroto.core.media.settings import MediaSettings

_EYE_NAMES = (("left", "right"), ("Left", "Right"), ("LEFT", "RIGHT"))


def open_sources(left: str, right: str | None, settings: MediaSettings) -> tuple[Movie | ImageSequence, ...]:
    """Probe a reel's one source, or one for each eye.

    As in Nuke, %V in a path stands for left and right, and %v for l and r.
    """
    locations = [locate(typed) for typed in (left, right) if typed is not None]
    with refusing_unreadable(locations[0]):
        has_views = "%v" in locations[0].lower() and not _exists(locations[0])
    if has_views and set(locations) == {locations[0]}:
        with refusing_unreadable(locations[0]):
            spellings = [[_for_eye(locations[0], eye) for eye in names] for names in _EYE_NAMES]
            locations = next((pair for pair in spellings if _may_exist(pair[0])), spellings[0])
    return tuple(_open(location, settings) for location in locations)


def _open(location: str, settings: MediaSettings) -> Movie | ImageSequence:
    with refusing_unreadable(location):
        system, path = file_system(location)
        if is_picture(location):
            return probe_sequence(list_like(location), settings)
        # Over HTTP, fsspec takes anything that answers for a folder, so the file is asked for first.
        if not system.isfile(path) and system.isdir(path):
            return probe_sequence(list_folder(location), settings)
        if system.size(path) == 0:
            raise InputError(f"{location} is empty.")
        return probe_movie(location, settings)


def _for_eye(location: str, eye: str) -> str:
    return location.replace("%V", eye).replace("%v", eye[0])


def _exists(location: str) -> bool:
    system, path = file_system(location)
    return system.exists(path)


def _may_exist(location: str) -> bool:
    """Tell whether a source may exist. A frame's name is matched in any case later, so its folder is enough."""
    return _exists(posixpath.dirname(location) if is_picture(location) else location)
