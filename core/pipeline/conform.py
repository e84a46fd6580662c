"""Fitting a store to its footage as that now is. Each shot takes over from whichever earlier one had its pictures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from stereoroto.core.base.errors import DamagedStoreError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frames import spaced
from stereoroto.core.media.editorial.cuts import FIND, unique_names
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.matching import Reference
from stereoroto.core.media.scanning import FRAME
from stereoroto.core.pipeline.intake import Arrival, Intake
from stereoroto.core.pipeline.kinship import is_in_place, references
from stereoroto.core.pipeline.lineage import ancestor_of, as_match, followed, overlaps_of
from stereoroto.core.store.catalogue import Basis, Match, Plate, Root, StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.layout import Store
from stereoroto.core.store.scans import pictures_hash, read_frames, read_plate, write_plate


def conformed(store: Store, intake: Intake) -> Root:
    """Make the root for surveyed footage. Nothing that the present root refers to is changed until that is saved."""
    return _Conformer(store, intake).root()


@dataclass
class _Placed:
    """A plate and its shots, as the new root will have them."""

    plate: Plate
    shots: list[StoredShot]
    keeps_names: bool = False
    """Whether its shots' names are only numbers, so that each had better keep the one that it had."""


class _Conformer:
    def __init__(self, store: Store, intake: Intake) -> None:
        self._store, self._intake, self._fixes = store, intake, Fixes(store)
        self._shots, self._retired = defaultdict[str, list[StoredShot]](list), defaultdict[str, list[StoredShot]](list)
        for shots, by_plate in ((store.root.shots, self._shots), (store.root.retired, self._retired)):
            for shot in shots:
                by_plate[shot.plate].append(shot)
        self._ids = {shot.id for shot in (*store.root.shots, *store.root.retired)}
        self._taken: set[str] = set()

    def root(self) -> Root:
        old, arrivals = self._store.root, self._intake.arrivals
        placed = [one for arrival in arrivals if (one := self._placed(arrival))]
        shots = [shot for one in placed for shot in one.shots]
        names, living = unique_names([shot.name for shot in shots]), {shot.id for shot in shots}
        gone = [shot for shot in (*old.shots, *old.retired) if shot.id not in living]
        changes = {
            "name": self._intake.name,
            "identity": old.identity or (fingerprint([one.plate.scan for one in placed]) if placed else ""),
            "show": self._intake.show,
            "plates": tuple(one.plate for one in placed),
            "refused": {one.listed.name: one.failure for one in arrivals if one.failure},
            "shots": tuple(shot.model_copy(update={"name": name}) for shot, name in zip(shots, names, strict=True)),
            "retired": tuple(shot for shot in gone if shot in old.retired or self._store.record(shot).current),
            "choices": old.choices | {one.choices.key: one.choices.model_dump() for one in arrivals},
        }
        return old.model_copy(update=changes)

    def _placed(self, arrival: Arrival) -> _Placed | None:
        known, before = arrival.known, self._shots[arrival.listed.name]
        if arrival.failure or arrival.plate is None:
            return _Placed(known, before) if known else None
        chosen = {"choices": arrival.choices.key, "cuts": arrival.cuts, "cuts_digest": arrival.cuts_digest}
        plate = arrival.plate.model_copy(update=chosen | {"history": known.history if known else ()})
        cuts = arrival.shots
        if cuts is None and arrival.cuts is None:
            cuts = [Shot(name=plate.name, start=0, stop=plate.film.frame_count)]
        elif cuts and plate.name and arrival.cuts == FIND:
            cuts = [one.model_copy(update={"name": f"{plate.name}_{one.name}"}) for one in cuts]
        is_same = known and known.scan == plate.scan
        if is_same and (cuts is None or [_plain(one) for one in before] == cuts):
            placed = _Placed(plate, before)
        else:
            placed = self._recut(plate, known, cuts, keeps_names=arrival.cuts == FIND and not arrival.is_recut)
        if placed.plate != known:
            write_plate(self._store.keys, placed.plate)
        return placed

    def _recut(self, plate: Plate, known: Plate | None, cuts: list[Shot] | None, *, keeps_names: bool) -> _Placed:
        scan = Reference(read_frames(self._store.keys, plate)) if plate.chunks else None
        before = self._shots[plate.name]
        if cuts is None:
            cuts = self._followed(plate, scan, known, before)
        earlier = [*before, *self._retired[plate.name]]
        history, matches = self._matched(plate, scan, cuts, known, earlier)
        if scan and not any(matches.values()) and not any(one.scan == plate.scan for one in earlier):
            strangers = self._strangers_like(scan)
            more, matches = self._matched(plate, scan, cuts, None, strangers)
            earlier, history = [*earlier, *strangers], [*history, *more]
        shots = list(
            self._heirs([self._new_shot(plate, scan, one, matches[one]) for one in cuts], earlier, keeps_names)
        )
        return _Placed(plate.model_copy(update={"history": tuple(dict.fromkeys(history))}), shots)

    def _followed(
        self, plate: Plate, scan: Reference | None, known: Plate | None, before: Sequence[StoredShot]
    ) -> list[Shot]:
        """Find where the known shots now lie, for a new version that has no cut list of its own."""
        cuts, length = [_plain(one) for one in before], plate.film.frame_count
        for old, theirs in references(self._store, [known] if known and scan else []):
            assert scan
            cuts = followed(overlaps_of(cuts, old, theirs, plate, scan, {}), length)
        starts = sorted(
            {0, *(one.start for one in cuts if one.start < length), *(reel.start for reel in plate.film.reels)}
        )
        names = [next((one.name for one in cuts if start in one.frames), "") or "unlisted" for start in starts]
        return [
            Shot(name=name, start=a, stop=b) for name, a, b in zip(names, starts, [*starts[1:], length], strict=True)
        ]

    def _matched(
        self,
        plate: Plate,
        scan: Reference | None,
        cuts: Sequence[Shot],
        known: Plate | None,
        earlier: Sequence[StoredShot],
    ) -> tuple[list[str], dict[Shot, list[Match]]]:
        """Find shots in the scans of some earlier ones, and in those before on which results or fixes were made."""
        plates = {one.scan: one for one in self._plates({shot.scan for shot in earlier})} | (
            {known.scan: known} if known else {}
        )
        results = (one for shot in earlier for one in self._store.record(shot).results)
        used = self._fixes.scans | {shot.basis.scan for shot in earlier} | {one.basis.scan for one in results}
        older = {name for one in plates.values() for name in one.history if name in used} - plates.keys()
        others = [one for one in (*plates.values(), *self._plates(older)) if one.scan != plate.scan]
        matches: dict[Shot, list[Match]] = {one: [] for one in cuts}
        for other, theirs in references(self._store, others if scan else []):
            assert scan
            own = ((shot, one) for shot in earlier for one in shot.matches if one.scan == other.scan)
            starts = {shot.name: shot.start + one.shift for shot, one in reversed(list(own))}
            for shot, overlap in overlaps_of(cuts, plate, scan, other, theirs, starts):
                matches[shot].append(as_match(shot, other.scan, overlap))
        if known and not known.chunks and known.scan != plate.scan and is_in_place(known.film, plate.film):
            # The pictures of a store of format 1 were replaced before they were ever scanned.
            for shot in cuts:
                matches[shot].append(Match(scan=known.scan, shift=0, runs=((shot.start, shot.stop),), is_exact=False))
        return [one.scan for one in others], matches

    def _plates(self, scans: set[str]) -> Iterator[Plate]:
        for scan in sorted(scans):
            with suppress(DamagedStoreError):
                yield read_plate(self._store.keys, scan)

    @cached_property
    def _strangers(self) -> tuple[list[StoredShot], np.ndarray, Reference]:
        """Gather the shots of the plates that are gone, with all their frames in a row and the scan of each."""
        listed = {one.listed.name for one in self._intake.arrivals}
        shots = [shot for shot in (*self._store.root.shots, *self._store.root.retired) if shot.plate not in listed]
        loaded = list(references(self._store, list(self._plates({shot.scan for shot in shots}))))
        scans = (
            np.repeat([plate.scan for plate, _ in loaded], [len(one.frames) for _, one in loaded])
            if loaded
            else np.empty(0)
        )
        return shots, scans, Reference(np.concatenate([np.empty(0, FRAME), *(one.frames for _, one in loaded)]))

    def _strangers_like(self, scan: Reference) -> list[StoredShot]:
        """Find the shots of whichever plates, under other names, had some of these pictures."""
        shots, scans, everything = self._strangers
        probes = spaced(range(len(scan.frames)), -(-len(scan.frames) // 8)) if len(scans) else []
        found = {scans[place] for _, place in everything.places_of(scan, probes)}
        plates = {shot.plate for shot in shots if shot.scan in found}
        return [shot for shot in shots if shot.plate in plates]

    def _new_shot(self, plate: Plate, scan: Reference | None, shot: Shot, matches: Sequence[Match]) -> StoredShot:
        name = next(one for k in count() if (one := fingerprint(plate.scan, shot.start, shot.stop, k)) not in self._ids)
        pictures = pictures_hash(plate.film, scan.frames[shot.start : shot.stop]) if scan else plate.scan
        basis = Basis(scan=plate.scan, start=shot.start, stop=shot.stop, pictures=pictures, home=name)
        return StoredShot(**dict(shot), id=name, plate=plate.name, scan=plate.scan, basis=basis, earlier=tuple(matches))

    def _heirs(
        self, shots: Sequence[StoredShot], earlier: Sequence[StoredShot], keeps_names: bool
    ) -> Iterator[StoredShot]:
        """Give each shot what its ancestor had. Its closest heir takes the id, and any other a copy of the record."""
        by_scan = defaultdict[str, list[StoredShot]](list)
        for one in earlier:
            by_scan[one.scan].append(one)
        near = {
            shot: [one for scan in dict.fromkeys(one.scan for one in shot.matches) for one in by_scan[scan]]
            for shot in shots
        }
        found = {shot: pair for shot in shots if (pair := ancestor_of(shot, near[shot]))}
        counts, heirs = Counter(ancestor.id for ancestor, _ in found.values()), {}
        for shot, (ancestor, _) in sorted(found.items(), key=lambda item: -item[1][1]):
            record, is_first = self._store.record(ancestor), ancestor.id not in self._taken
            self._taken.add(ancestor.id)
            if not is_first:
                self._store.write_record(shot, record)
            own = shot.basis.model_copy(update={"home": ancestor.id if is_first else shot.id})
            bases = (*(one.basis for one in record.results), ancestor.basis)
            heirs[shot] = shot.model_copy(
                update={
                    "name": ancestor.name if keeps_names and is_first else shot.name,
                    "id": own.home,
                    "basis": next((one for one in bases if self._can_go_on(shot, one)), own),
                    "is_split": ancestor.is_split or counts[ancestor.id] > 1,
                    "choices": ancestor.choices,
                    "recipe": ancestor.recipe,
                }
            )
        kept = {heirs[shot].name for shot in heirs if keeps_names and heirs[shot].id != shot.id}
        for shot in shots:
            heir = heirs.get(shot, shot)
            if heir.id == shot.id and heir.name in kept:
                stem, number = heir.name[:-1], count(1)
                heir = heir.model_copy(
                    update={"name": next(name for k in number if (name := f"{stem}{k}") not in kept)}
                )
            yield heir

    def _can_go_on(self, shot: StoredShot, basis: Basis) -> bool:
        """Tell whether the stages would be shown just the same pictures of a shot as they were of a basis."""
        if len(basis.frames) != len(shot.frames) or not shot.lies_in(basis):
            return False
        former = self._store.root.former
        return basis.pictures == shot.basis.pictures or bool(
            former and basis.pictures == former.scan and self._is_former_framing(shot)
        )

    def _is_former_framing(self, shot: StoredShot) -> bool:
        film = next(one.film for one in self._intake.arrivals if one.listed.name == shot.plate)
        former = self._store.root.former
        return bool(film and former and read_plate(self._store.keys, former.scan).film.active == film.active)


def _plain(shot: Shot) -> Shot:
    return Shot(name=shot.name, start=shot.start, stop=shot.stop)
