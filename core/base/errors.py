"""Errors whose messages are written for the user."""

import errno


class PlainError(Exception):
    """An error whose message says what is wrong without the name of its class."""


class InputError(PlainError):
    """Bad input, found before any work. The message is one sentence for the user; the exit status is 2."""


class DamagedFrameError(PlainError):
    """A frame that cannot be decoded. It fails its own shot, and is not worth a retry."""


class FootageChangedError(PlainError):
    """A file of the footage is not as it was when it was scanned. It fails its own shot, until the next run."""


class DamagedStoreError(PlainError):
    """Something that the store should hold is missing or damaged."""


def is_disk_full(error: object) -> bool:
    """Tell whether an error says that a disk, or the user's quota on it, is full."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def cause_of(error: Exception) -> str:
    """Describe an error on one line, with the name of its class unless it is a `PlainError`."""
    return " ".join((str(error) if isinstance(error, PlainError) else f"{type(error).__name__}: {error}").split())
