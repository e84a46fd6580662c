"""The two ways in which footage, or what a user typed, can be at fault."""


class InputError(Exception):
    """Bad input, found before any work. The message is one sentence for the user; the exit status is 2."""


class DamagedFrameError(Exception):
    """A frame that cannot be decoded. It fails its own shot, and is not worth a retry."""
