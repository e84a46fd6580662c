"""A user's LUT, applied by FFmpeg's filters."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import av
import numpy as np

from stereoroto.core.errors import InputError
from stereoroto.core.frozen import Frozen
from stereoroto.core.media.colour import to_display, to_unit
from stereoroto.core.media.limits import LARGEST_LUT
from stereoroto.core.media.locations import locate, read_file, refusing_unreadable

_DOMAIN_KEYWORDS = ("DOMAIN_MIN", "DOMAIN_MAX", "LUT_1D_INPUT_RANGE", "LUT_3D_INPUT_RANGE")


class Lut(Frozen):
    location: str
    digest: str

    def load(self, size: tuple[int, int]) -> Callable[[np.ndarray], np.ndarray]:
        """A function from code values of this size to a uint8 display picture."""
        content = read_file(self.location, limit=LARGEST_LUT)
        if hashlib.sha256(content).hexdigest() != self.digest:
            raise InputError(f"{self.location} has changed since the film was probed.")
        # FFmpeg wants a local file, and finds its keywords only at the very start of a line.
        lines = [line.strip() for line in content.decode("utf-8-sig", "replace").splitlines()]
        curves, cube = (any(line.startswith(f"LUT_{kind}_SIZE") for line in lines) for kind in ("1D", "3D"))
        if curves and cube:
            raise InputError(f"{self.location} has a shaper before its cube; save it as .csp, or as a plain cube.")
        low, high = _domain(lines)
        lines = [line for line in lines if not line.startswith(_DOMAIN_KEYWORDS)]
        graph = av.filter.Graph()
        graph.threads = 1
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "table" + PurePosixPath(self.location).suffix.lower())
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


def _domain(lines: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest R, G and B that a cube takes. FFmpeg ignores the lowest, and rejects Resolve's form."""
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
    location = locate(typed)
    with refusing_unreadable(location):
        lut = Lut(location=location, digest=hashlib.sha256(read_file(location, limit=LARGEST_LUT)).hexdigest())
    try:
        lut.load((16, 16))
    except (av.FFmpegError, ValueError) as error:
        raise InputError(f"{location} is not a .cube, .3dl or .csp LUT that can be read.") from error
    return lut
