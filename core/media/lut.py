"""A user's LUT, applied by FFmpeg's filters."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import av
import numpy as np

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.colour import to_display, to_unit
from stereoroto.core.media.limits import LARGEST_LUT
from stereoroto.core.media.locations import locate, read_file, refusing_unreadable

_DOMAIN_KEYWORDS = ("DOMAIN_MIN", "DOMAIN_MAX", "LUT_1D_INPUT_RANGE", "LUT_3D_INPUT_RANGE")


class Lut(Frozen):
    location: str
    digest: str

    def load(self, size: tuple[int, int]) -> Callable[[np.ndarray], np.ndarray]:
        """Read the LUT, and return a function from code values of this size to a uint8 display picture."""
        content = read_file(self.location, limit=LARGEST_LUT)
        if hashlib.sha256(content).hexdigest() != self.digest:
            raise InputError(f"{self.location} has changed since the film was probed.")
        # FFmpeg wants a local file, and finds its keywords only at the very start of a line.
        lines = [line.strip() for line in content.decode("utf-8-sig", "replace").splitlines()]
        suffix = PurePosixPath(self.location).suffix.lower()
        if suffix == ".3dl":
            suffix, lines = ".cube", _as_cube(lines)
        curves, cube = (any(line.startswith(f"LUT_{kind}_SIZE") for line in lines) for kind in ("1D", "3D"))
        if curves and cube:
            raise InputError(f"{self.location} has a shaper before its cube; save it as .csp, or as a plain cube.")
        low, high = _domain(lines)
        lines = [line for line in lines if not line.startswith(_DOMAIN_KEYWORDS)]
        graph = av.filter.Graph()
        graph.threads = 1
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "table" + suffix)
            file.write_text("\n".join([*lines, ""]), "utf-8")
            graph.link_nodes(
                graph.add("buffer", video_size=f"{size[0]}x{size[1]}", pix_fmt="gbrpf32le", time_base="1"),
                graph.add("lut1d" if curves else "lut3d", file=str(file)),
                graph.add("buffersink"),
            ).configure()

        def apply(picture: np.ndarray) -> np.ndarray:
            graph.vpush(av.VideoFrame.from_ndarray((to_unit(picture) - low) / (high - low), format="gbrpf32le"))
            return to_display(graph.vpull().to_ndarray(), "display")

        return apply


def _as_cube(lines: list[str]) -> list[str]:
    """Rewrite a .3dl table as a .cube. FFmpeg takes every .3dl to have 17 steps and 12 bits."""
    rows = [cells for line in lines if (cells := line.split()) and cells[0].isdigit()]
    table = np.array([row for row in rows if len(row) == 3], float)
    size = round(len(table) ** (1 / 3))
    # Lustre states the depth. Elsewhere it is the smallest that holds every value.
    stated = [int(line.split()[-1]) for line in lines if line.startswith("Mesh")]
    bits = stated[0] if stated else next((bits for bits in (10, 12) if table.max() < 2**bits), 16)
    red_fastest = table.reshape(size, size, size, 3).transpose(2, 1, 0, 3).reshape(-1, 3) / (2**bits - 1)
    return [f"LUT_3D_SIZE {size}", *(f"{red:f} {green:f} {blue:f}" for red, green, blue in red_fastest.tolist())]


def _domain(lines: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Read the lowest and highest R, G and B that a cube takes.

    FFmpeg ignores the lowest, and rejects Resolve's form.
    """
    low, high = np.zeros(3, np.float32), np.ones(3, np.float32)
    for keyword, *numbers in (line.split() for line in lines if line.startswith(_DOMAIN_KEYWORDS)):
        if keyword.endswith("RANGE"):
            low[:], high[:] = map(float, numbers)
        else:
            (low if keyword.endswith("MIN") else high)[:] = list(map(float, numbers))
    if not (low < high).all():
        raise ValueError("the domain is empty")
    return low, high


def probe_lut(typed: str) -> Lut:
    """Hash a LUT file, and check that it loads. Raises InputError."""
    location = locate(typed)
    with refusing_unreadable(location):
        lut = Lut(location=location, digest=hashlib.sha256(read_file(location, limit=LARGEST_LUT)).hexdigest())
    try:
        lut.load((16, 16))
    except (av.FFmpegError, ValueError) as error:
        raise InputError(f"{location} is not a .cube, .3dl or .csp LUT that can be read.") from error
    return lut
