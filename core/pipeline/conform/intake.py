"""A first look at a run's footage: which plates there are, and which have changed. It reads no picture."""

import hashlib
import posixpath
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.colour import choose_colour
from stereoroto.core.media.editorial.cuts import locate_cuts, read_cuts, read_list
from stereoroto.core.media.editorial.plate_list import PLATE_LISTS
from stereoroto.core.media.editorial.shots import FIND, KEPT, Shot
from stereoroto.core.media.film import Film
from stereoroto.core.media.locations import locate
from stereoroto.core.media.readers.opening import files_of
from stereoroto.core.media.scanning import FRAME
from stereoroto.core.media.settings import WORKING_AREA, MediaSettings
from stereoroto.core.media.show import ListedPlate, Reels, list_show
from stereoroto.core.media.stamps import stamp
from stereoroto.core.pipeline.choices import Choices
from stereoroto.core.store.catalogue import Plate
from stereoroto.core.store.keys import Listed
from stereoroto.core.store.layout import Store
from stereoroto.core.store.scans import DATA, chunk_frames


class Wanted(Frozen):
    """The footage that a store is to hold, and what is chosen for which of its shots."""

    reels: Reels
    """A film's, or one path that stands for many plates."""
    choices: Choices = Choices()
    cuts: str | None = None
    reset: bool = False
    """Whether to forget what was chosen before."""
    frames: str | None = None
    shots: str | None = None

    @property
    def is_selective(self) -> bool:
        return self.frames is not None or self.shots is not None

    def over(self, store: Store, key: str) -> Choices:
        """Lay its choices over some that the store has."""
        return self.choices.over(Choices.stored(store, "" if self.reset else key))


@dataclass
class Arrival:
    """A plate on its way into the store. What is None has yet to be found out."""

    listed: ListedPlate
    known: Plate | None
    choices: Choices
    media: MediaSettings | None = None
    stamp: str = ""
    cuts: str | None = None
    cuts_digest: str = ""
    is_recut: bool = False
    """Whether its shots are to come from `cuts`, even if its pictures are the same."""
    is_cut_by_list: bool = False
    """Whether `cuts` is a list that speaks of this version. One that is only remembered may be of an earlier edit."""
    film: Film | None = None
    plate: Plate | None = None
    shots: list[Shot] | None = None
    """They stay None if those of the known plate are to be kept, or followed to their new places."""
    failure: str | None = None
    has_shots: bool = False
    """Whether the store has any of it."""
    cuts_notes: list[str] = field(default_factory=list)

    def list_shots(self) -> None:
        """Read its shots from its cut list, if it has one. Raises InputError."""
        if self.film and self.cuts and self.is_cut_by_list and (self.is_recut or self.plate is None):
            self.shots = read_cuts(self.cuts, self.film, self.cuts_notes)


@dataclass(frozen=True)
class Intake:
    show: str | None
    arrivals: list[Arrival]

    @property
    def name(self) -> str:
        if self.show is None:
            return self.arrivals[0].film.name if self.arrivals[0].film else ""
        parts = [part for part in PurePosixPath(self.show).parts if not {"*", "?"} & set(part)]
        return posixpath.splitext(parts[-1])[0] if self.show.lower().endswith(PLATE_LISTS) else parts[-1]

    @property
    def notes(self) -> list[str]:
        """List what was assumed or decided of the plates that have been probed, and what their lists hold unread."""
        told = (note for one in self.arrivals for note in (*(one.film.notes if one.film else ()), *one.cuts_notes))
        return list(dict.fromkeys(told))

    @property
    def needs_pictures(self) -> bool:
        """Whether any plate must be read before its shots are known."""
        return any(
            not one.failure and (one.plate is None or (one.cuts == FIND and (one.is_recut or not one.has_shots)))
            for one in self.arrivals
        )


def look(store: Store, wanted: Wanted) -> Intake:
    """List the plates, and stamp their files. Raises InputError, but a show's plate that is bad only fails."""
    (left, right), show = wanted.reels[0], None
    listed = None if right or wanted.reels[1:] else list_show(left, is_show=locate(left) == store.root.show)
    if listed is None:
        listed = [ListedPlate("", tuple((locate(left), right and locate(right)) for left, right in wanted.reels))]
    else:
        show = locate(left)
        if wanted.cuts and wanted.cuts.strip().lower() != FIND:
            raise InputError(f"{show} has many plates, so name each one's cut list in a CSV file, or give --cuts find.")
    scanned, chosen = store.keys.listing(DATA), _chosen_plates(store, wanted) if show else None

    with_shots, colour_of = {shot.plate for shot in store.root.shots}, cache(choose_colour)

    def arrive(plate: ListedPlate) -> Arrival:
        known = store.plates.get(plate.name)
        is_chosen = chosen is None or known is None or plate.name in chosen
        key = known.choices if known else store.root.usual
        arrival = Arrival(plate, known, wanted.over(store, key) if is_chosen else Choices.stored(store, key))
        arrival.has_shots = plate.name in with_shots
        try:
            if plate.failure:
                raise InputError(plate.failure)
            _stamp_files(arrival, scanned, colour_of)
            forgets = wanted.reset and not wanted.is_selective
            _choose_cuts(
                arrival, plate.cuts or (wanted.cuts if is_chosen else None), None if show else FIND, forgets=forgets
            )
            arrival.list_shots()
        except InputError as error:
            if show is None:
                raise
            arrival.failure = str(error)
        return arrival

    return Intake(show, store.keys.each(arrive, listed))


def _chosen_plates(store: Store, wanted: Wanted) -> set[str] | None:
    """Name the known plates that have a shot which is asked for, or give None for all."""
    if not wanted.is_selective:
        return None
    with suppress(InputError):  # The shots may be those of a new plate.
        return {shot.plate for shot in store.select(wanted.frames, wanted.shots)}
    return set()


def _stamp_files(arrival: Arrival, scanned: Mapping[str, Listed], colour_of: Callable[[MediaSettings], Any]) -> None:
    """Stamp a plate's files, and take the known plate if that stands."""
    arrival.media = media = arrival.choices.media(arrival.listed.media).model_copy(update={"pixels": WORKING_AREA})
    files = [file for left, right in arrival.listed.reels for file in files_of(left, right)]
    arrival.stamp, known = fingerprint(media, *colour_of(media), files, list(map(stamp, files))), arrival.known
    if known and known.stamp == arrival.stamp:
        arrival.film, sizes = known.film, [len(frames) * FRAME.itemsize for frames in chunk_frames(known.film)]
        if [key in scanned and scanned[key].size for key in known.chunks] == sizes:
            arrival.plate = known


def _choose_cuts(arrival: Arrival, given: str | None, usual: str | None, *, forgets: bool) -> None:
    known = None if forgets else arrival.known
    given = given and locate_cuts(given)
    arrival.cuts = given or (known.cuts if known else usual)
    arrival.cuts_digest = known.cuts_digest if known and known.cuts == arrival.cuts else ""
    if arrival.cuts not in (None, FIND, KEPT):
        # A list that is only remembered may have been thrown away. Its shots stay.
        with suppress(*() if given else (InputError,)):
            arrival.cuts_digest = hashlib.sha256(read_list(str(arrival.cuts)).encode()).hexdigest()[:16]
    before = arrival.known and (arrival.known.cuts, arrival.known.cuts_digest)
    arrival.is_recut = before != (arrival.cuts, arrival.cuts_digest)
    arrival.is_cut_by_list = bool(arrival.cuts_digest) and (bool(given) or arrival.is_recut)
