"""Telling whether footage has anything to do with a store, so that a mistyped one is left alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from stereoroto.core.base.errors import DamagedStoreError, InputError, PlainError
from stereoroto.core.base.frames import spaced
from stereoroto.core.media.film import Film
from stereoroto.core.media.matching import Reference
from stereoroto.core.media.readers.format1_digest import format1_digest
from stereoroto.core.media.scanning import FRAME, scan_frames
from stereoroto.core.pipeline.conform.intake import Arrival, Intake
from stereoroto.core.pipeline.probing import probe
from stereoroto.core.store.catalogue import Plate, StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.scans import read_frames, read_plates

_PLATES, _FRAMES = 6, 36
"""How many of the new plates are tried, and how many frames of them in all."""
_PROBES = 8


def check_related(store: Store, intake: Intake) -> None:
    """Raise InputError unless the footage comes from where the store's did, or has some of its pictures."""
    root, first = store.root, intake.arrivals[0]
    if not root.plates:
        return
    if root.show and not intake.show:
        raise InputError(
            f"The store {store.location} holds the plates of {root.show}; give those, and --shots for one."
        )
    if (intake.show and intake.show == root.show) or any(one.plate for one in intake.arrivals):
        return
    if first.film and first.known and (is_in_place(first.known.film, first.film) or is_former_film(store, first.film)):
        return
    samples = Reference(np.concatenate([np.empty(0, FRAME), *_samples(intake.arrivals)]))
    if not any(
        next(one.places_of(samples, range(len(samples.frames))), None) for _, one in references(store, root.plates)
    ):
        film = root.plates[0].film
        held = root.show or f"{film.reels[0].origin('left')} ({film.frame_count} frames, {film.size[0]}×{film.size[1]})"
        advice = "" if root.plates[0].chunks else " If it is a new edit, first run the old one once, as with --shots."
        raise InputError(f"The store {store.location} belongs to another film, {held}; give this one its own.{advice}")


class Strangers:
    """The shots of plates that are gone, whose pictures may have come back under other names."""

    def __init__(self, store: Store, shots: Sequence[StoredShot]) -> None:
        loaded = list(references(store, list(read_plates(store.keys, {shot.scan for shot in shots}))))
        self._shots, self._names = shots, [plate.name for plate, one in loaded for _ in one.frames["hash"]]
        self._everything = Reference(np.concatenate([np.empty(0, FRAME), *(one.frames for _, one in loaded)]))

    def like(self, scan: Reference) -> list[StoredShot]:
        """Find the shots of whichever plates had some of these pictures."""
        probes = spaced(range(len(scan.frames)), -(-len(scan.frames) // _PROBES)) if self._names else []
        plates = {self._names[place] for _, place in self._everything.places_of(scan, probes)}
        return [shot for shot in self._shots if shot.plate in plates]


def is_in_place(known: Film, film: Film) -> bool:
    """Tell whether a film has taken another's place: it has its files' names, its length, its size and its eyes."""

    def shape(one: Film) -> object:
        return [source.file_of(0) for reel in one.reels for source in reel.sources], one.frame_count, one.size, one.eyes

    return shape(known) == shape(film)


def is_former_film(store: Store, film: Film) -> bool:
    """Tell whether a film is the one that a store of format 1 was made from, and has yet to be scanned."""
    former, known = store.root.former, store.plates.get("")
    if not (
        former and known and not known.chunks and (known.film.reading, known.film.active) == (film.reading, film.active)
    ):
        return False
    return former.digests == tuple(format1_digest(source) for reel in film.reels for source in reel.sources)


def references(store: Store, plates: Sequence[Plate]) -> Iterator[tuple[Plate, Reference]]:
    """Load the scan of each plate that has one."""
    for plate in plates:
        with suppress(DamagedStoreError):
            yield plate, Reference(read_frames(store.keys, plate))


def _samples(arrivals: Sequence[Arrival]) -> Iterator[np.ndarray]:
    """Scan a few frames of a few plates, but for the blank ones, which any two films share."""
    good = [one for one in arrivals if one.media and not one.failure]
    tried = good[:: -(-len(good) // _PLATES) or 1]
    for arrival in tried:
        assert arrival.media
        with suppress(PlainError):
            film = arrival.film or probe(arrival.listed.reels, arrival.media)
            step = -(-film.frame_count * len(tried) // _FRAMES)
            frames = scan_frames(film, range(step // 2, film.frame_count, step) or range(1))
            yield frames[Reference(frames).detail.any(axis=1)]
