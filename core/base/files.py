"""Writing files so that none that is half written ever has its final name."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".stereoroto-partial-"


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, and rename it to `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically, making its folder if need be."""
    with whole_file(path) as partial:
        partial.write_bytes(text.encode())
