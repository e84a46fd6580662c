"""A name, as each place that it goes to must have it for it to stay a name."""

import re
import unicodedata
import zlib

_LONGEST = 60
"""In bytes. A file's name may hold a film's, a shot's and a person's, and file systems allow 255."""


def in_path(name: str) -> str:
    """Letters of any alphabet, digits, dashes and underscores."""
    return _spelt(name, re.sub(r"[^\w-]+", "_", name).strip("_-"))


def in_identifier(name: str) -> str:
    """ASCII letters, digits and underscores, as Nuke wants for a layer."""
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return _spelt(name, re.sub(r"\W+", "_", unaccented).strip("_"))


def in_cell(name: str) -> str:
    """A spreadsheet takes a cell for a formula by its first character."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _spelt(name: str, plain: str) -> str:
    """A name that lost more than its spaces gets a checksum, so that two names do not become one."""
    plain = plain.encode()[:_LONGEST].decode(errors="ignore")
    if plain == name or ("_" not in name and plain == name.replace(" ", "_")):
        return plain
    return f"{plain}_{zlib.crc32(name.encode()) & 0xFFFFFF:06x}".lstrip("_")
