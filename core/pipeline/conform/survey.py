"""Reading the plates that are new or have changed: probing them, scanning them, and finding their shots."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stereoroto.core.base.errors import InputError, cause_of
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frames import batches
from stereoroto.core.media.editorial.shots import CHANGES, CHANGES_VERSION, FIND, Shot, find_shots, measure_changes
from stereoroto.core.media.scanning import FRAME, scan_frames
from stereoroto.core.pipeline.conform.intake import Arrival, Intake
from stereoroto.core.pipeline.conform.kinship import is_former_film
from stereoroto.core.pipeline.probing import probe
from stereoroto.core.store.catalogue import Plate
from stereoroto.core.store.layout import Store
from stereoroto.core.store.scans import DATA, chunk_frames, chunk_keys, read_frames, scan_name, write_plate

_CHANGES = 1000
"""The frames that one task measures for finding shots. Each also decodes the hundred before its own."""


@dataclass(frozen=True)
class Reading:
    """Some work on one plate's pictures, which a worker can do without the store."""

    arrival: Arrival
    name: str
    work: Callable[[], Any]
    keep: Callable[[Any], None]
    frames: int = 1


Reader = Callable[[str, Sequence[Reading]], None]
"""Does some readings, under a title, and gives the arrival of each that fails its failure."""


def read_here(title: str, readings: Sequence[Reading]) -> None:
    """Do readings one after another, in this process."""
    for one in readings:
        try:
            one.keep(one.work())
        except (InputError, OSError) as error:
            one.arrival.failure = cause_of(error)


def survey(store: Store, intake: Intake, reader: Reader, *, scans: bool = True) -> None:
    """Give each arrival its plate and its shots, or its failure. Unless it `scans`, it only probes."""

    def good() -> list[Arrival]:
        return [one for one in intake.arrivals if not one.failure]

    reader("probing", [probing(one) for one in good() if one.film is None])
    new, there = [one for one in good() if one.plate is None], store.keys.listing(DATA)

    def kept(
        arrival: Arrival, verb: str, key: str, work: Callable[..., np.ndarray], frames: range, size: int
    ) -> Iterator[Reading]:
        """Plan to measure some frames and store that, unless it is there."""
        assert arrival.film
        if key not in there or there[key].size != size * len(frames):
            name = f"{arrival.listed.name or arrival.film.name} {verb} {arrival.film.numbers(frames)}"
            yield Reading(
                arrival,
                name,
                partial(work, arrival.film, frames),
                lambda rows: store.keys.write(f"{DATA}/{key}", rows.tobytes()),
                len(frames),
            )

    drafts = [(one, _draft(one, scans=scans)) for one in new]
    chunks = [
        (one, *chunk) for one, plate in drafts for chunk in zip(plate.chunks, chunk_frames(plate.film), strict=False)
    ]
    reader(
        "scanning",
        [each for one, key, frames in chunks for each in kept(one, "scan", key, scan_frames, frames, FRAME.itemsize)],
    )
    for one, plate in drafts:
        if not one.failure:
            one.plate = _scanned(store, one, plate) if scans else plate

    searched = [(one, one.plate) for one in good() if one.plate and _must_be_searched(one)]
    parts = [(one, *part) for one, plate in searched if scans for part in _change_keys(plate)]
    reader(
        "finding shots",
        [
            each
            for one, key, frames in parts
            for each in kept(one, "find shots", key, measure_changes, frames, 4 * CHANGES)
        ],
    )
    for one, plate in searched:
        if not scans:
            one.shots = [Shot(name="all shots", start=0, stop=plate.film.frame_count)]
        elif not one.failure:
            content = b"".join(store.keys.read(f"{DATA}/{key}") or b"" for key, _ in _change_keys(plate))
            one.shots = find_shots(plate.film, np.frombuffer(content, np.float32).reshape(-1, CHANGES))


def probing(arrival: Arrival) -> Reading:
    """Plan to find out what a plate is, and to read its cut list."""

    assert arrival.media

    def keep(film: Any) -> None:
        arrival.film = film.model_copy(update={"name": arrival.listed.name or film.name})
        arrival.list_shots()

    return Reading(arrival, f"{arrival.listed.name} probe", partial(probe, arrival.listed.reels, arrival.media), keep)


def _draft(arrival: Arrival, *, scans: bool) -> Plate:
    """Make a plate that is known only by its files."""
    assert arrival.film
    name = arrival.listed.name
    chunks = tuple(chunk_keys(name, arrival.film)) if scans else ()
    return Plate(
        name=name, film=arrival.film, scan=fingerprint(name, arrival.stamp), chunks=chunks, stamp=arrival.stamp
    )


def _scanned(store: Store, arrival: Arrival, draft: Plate) -> Plate:
    """Name a plate for its pictures. If they are those of a store of format 1, its old scan has them from now on."""
    if (known := arrival.known) and not known.chunks and is_former_film(store, draft.film):
        arrival.known = known.model_copy(update={"film": draft.film, "chunks": draft.chunks})
        write_plate(store.keys, arrival.known)
    return draft.model_copy(update={"scan": scan_name(draft.name, draft.film, read_frames(store.keys, draft))})


def _must_be_searched(arrival: Arrival) -> bool:
    known, plate = arrival.known, arrival.plate
    is_same = known and plate and (known.scan == plate.scan or known.chunks == plate.chunks)
    return arrival.cuts == FIND and (arrival.is_recut or not is_same or not arrival.has_shots)


def _change_keys(plate: Plate) -> list[tuple[str, range]]:
    starts = [reel.start for reel in plate.film.reels]
    parts = batches(range(plate.film.frame_count), _CHANGES)
    return [(fingerprint(CHANGES_VERSION, plate.scan, starts, frames.start), frames) for frames in parts]
