"""The root of a store: its plates and its shots. An edit changes it in one write."""

from collections.abc import Iterator
from typing import Any

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.film import Film

FORMAT = 2


class Plate(Frozen):
    """One piece of footage, as it was when it was last scanned."""

    name: str
    """Empty for the one plate of a film."""
    film: Film
    scan: str
    """A name for its pictures. Results and fixes count their frames in a scan."""
    chunks: tuple[str, ...] = ()
    """The files that hold the scan. A plate of format 1 has none until it is run."""
    stamp: str = ""
    """Of its files and how they are read. While that stands, they are not read again."""
    choices: str = ""
    cuts: str | None = None
    """Its cut list, or `find`. With None it is one shot."""
    cuts_digest: str = ""
    history: tuple[str, ...] = ()
    """The scans of its earlier versions, on which results or fixes were made."""


class Basis(Frozen):
    """The frames on which outputs are computed. They keep these indices, wherever an edit moves the shot."""

    scan: str
    start: int
    stop: int
    pictures: str
    """A hash of them, for the fingerprints."""
    home: str
    """The id of the shot in whose folder the outputs lie."""

    @property
    def frames(self) -> range:
        return range(self.start, self.stop)


class Match(Frozen):
    """Where some of a shot's frames lie in a scan."""

    scan: str
    shift: int
    """An index there, less the index in the shot's plate."""
    runs: tuple[tuple[int, int], ...]
    """The starts and stops, in the shot's plate, of the frames that show the same scene."""
    is_exact: bool
    """Whether every frame of the shot is there, as the same bits."""

    def within(self, there: range) -> Iterator[range]:
        """Yield the runs of matched frames that lie in a range of the scan, as indices in the shot's plate."""
        clipped = (
            range(max(start, there.start - self.shift), min(stop, there.stop - self.shift)) for start, stop in self.runs
        )
        return filter(None, clipped)

    def count(self, there: range) -> int:
        return sum(map(len, self.within(there)))


class StoredShot(Shot):
    """A shot of a store. Its indices count in its plate."""

    id: str
    """It follows the pictures through every edit, and names the shot's folder."""
    plate: str
    scan: str
    basis: Basis
    earlier: tuple[Match, ...] = ()
    """Its frames in earlier scans."""
    is_split: bool = False
    """Whether it was one shot with another. A result from then was tracked across the cut, and is made again."""
    choices: str = ""
    recipe: str = ""
    """Keys in the root's tables. They are empty until a run has been asked for the shot."""

    @property
    def matches(self) -> tuple[Match, ...]:
        return Match(scan=self.scan, shift=0, runs=((self.start, self.stop),), is_exact=True), *self.earlier

    def match_with(self, scan: str, frames: range) -> Match | None:
        """Find the match that has most of some frames of a scan, if any has one."""
        found = (one for one in self.matches if one.scan == scan and one.count(frames))
        return max(found, key=lambda one: one.count(frames), default=None)

    def lies_in(self, basis: Basis) -> bool:
        """Tell whether all of its frames are a basis's, as the same bits."""
        match = self.match_with(basis.scan, basis.frames)
        return bool(match and match.is_exact and match.count(basis.frames) == len(self.frames))


class Former(Frozen):
    """What a store keeps of having had format 1."""

    scan: str
    """The identity that its film had. Its results and fixes count their frames there."""
    digests: tuple[str, ...]
    """Of the film's sources, by which the first run knows the same footage."""


class Root(Frozen):
    """The attributes of the store's root group."""

    format: int = FORMAT
    name: str = ""
    identity: str = ""
    """By which its exports know it, if it is moved."""
    show: str | None = None
    """The folder, glob or list of its plates. A film has none."""
    plates: tuple[Plate, ...] = ()
    refused: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it
    """Why the latest files of some plates cannot be used, by name."""
    shots: tuple[StoredShot, ...] = ()
    retired: tuple[StoredShot, ...] = ()
    """Those that have left the edit. They come back with their pictures, unless they are cleaned away."""
    choices: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    """What users chose, by key. `pipeline` reads these and the recipes."""
    recipes: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    usual: str = ""
    """The choices for new plates and shots."""
    former: Former | None = None
