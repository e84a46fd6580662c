"""Making the name of a person or a shot safe in a path, a Nuke layer or a spreadsheet."""

import re
import unicodedata
import zlib

_LONGEST = 60
"""In bytes. A file's name may hold a film's, a shot's and a person's, and file systems allow 255."""


def escape_for_path(name: str) -> str:
    """Reduce a name to letters of any alphabet, digits, dashes and underscores."""
    return _with_checksum(name, re.sub(r"[^\w-]+", "_", name).strip("_-"))


def escape_for_identifier(name: str) -> str:
    """Reduce a name to ASCII letters, digits and underscores, as Nuke wants for a layer."""
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return _with_checksum(name, re.sub(r"\W+", "_", unaccented).strip("_"))


def escape_for_cell(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would take for a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _with_checksum(name: str, plain: str) -> str:
    """Shorten an escaped name, and add a checksum if it lost more than its spaces, so that names stay apart."""
    plain = plain.encode()[:_LONGEST].decode(errors="ignore")
    if plain == name or ("_" not in name and plain == name.replace(" ", "_")):
        return plain
    return f"{plain}_{zlib.crc32(name.encode()) & 0xFFFFFF:06x}".lstrip("_")
