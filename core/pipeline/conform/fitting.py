"""Fitting a store to its footage as that now is. Each shot takes over from whichever earlier one had its pictures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.media.editorial.cuts import unique_names
from stereoroto.core.media.editorial.shots import FIND, Shot
from stereoroto.core.media.matching import Reference
from stereoroto.core.pipeline.conform.inheritance import inherit, with_old_names
from stereoroto.core.pipeline.conform.intake import Arrival, Intake
from stereoroto.core.pipeline.conform.kinship import Strangers, is_in_place, references
from stereoroto.core.pipeline.conform.lineage import as_match, followed, overlaps_of
from stereoroto.core.store.catalogue import Basis, Match, Plate, Root, StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.layout import Store
from stereoroto.core.store.scans import pictures_hash, read_frames, read_plates, write_plate


def conformed(store: Store, intake: Intake) -> Root:
    """Make the root for surveyed footage. Nothing that the present root refers to is changed until that is saved."""
    return _Conformer(store, intake).root()


@dataclass
class _Placed:
    """A plate and its shots, as the new root will have them."""

    plate: Plate
    shots: list[StoredShot]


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
        """Place a plate whose pictures or cuts are new. With no `cuts`, the known shots are followed."""
        scan = Reference(read_frames(self._store.keys, plate)) if plate.chunks else None
        before = self._shots[plate.name]
        if cuts is None:
            cuts = self._followed(plate, scan, known, before)
        earlier = [*before, *self._retired[plate.name]]
        history, matches = self._matched(plate, scan, cuts, known, earlier)
        if scan and not any(matches.values()) and not any(one.scan == plate.scan for one in earlier):
            strangers = self._strangers.like(scan)
            more, matches = self._matched(plate, scan, cuts, None, strangers)
            earlier, history = [*earlier, *strangers], [*history, *more]
        new = [self._new_shot(plate, scan, one, matches[one]) for one in cuts]
        heirs = inherit(self._store, plate, new, earlier, self._taken)
        shots = with_old_names(heirs) if keeps_names else [shot for shot, _ in heirs]
        return _Placed(plate.model_copy(update={"history": tuple(dict.fromkeys(history))}), shots)

    def _followed(
        self, plate: Plate, scan: Reference | None, known: Plate | None, before: Sequence[StoredShot]
    ) -> list[Shot]:
        """Find where the known shots now lie, for a new version that has no cut list of its own."""
        cuts, length = [_plain(one) for one in before], plate.film.frame_count
        for old, theirs in references(self._store, [known] if known and scan else []):
            assert scan
            found = list(overlaps_of(cuts, old, theirs, plate, scan, {}))
            # If nothing has moved, a shot whose pictures were replaced is still that shot.
            if length != old.film.frame_count or any(one.offset != shot.start for shot, one in found):
                cuts = followed(found, length)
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
        plates = {one.scan: one for one in read_plates(self._store.keys, {shot.scan for shot in earlier})}
        plates |= {known.scan: known} if known else {}
        results = (one for shot in earlier for one in self._store.record(shot).results)
        used = self._fixes.scans | {shot.basis.scan for shot in earlier} | {one.basis.scan for one in results}
        older = {name for one in plates.values() for name in one.history if name in used} - plates.keys()
        others = [one for one in (*plates.values(), *read_plates(self._store.keys, older)) if one.scan != plate.scan]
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

    @cached_property
    def _strangers(self) -> Strangers:
        root, listed = self._store.root, {one.listed.name for one in self._intake.arrivals}
        return Strangers(self._store, [shot for shot in (*root.shots, *root.retired) if shot.plate not in listed])

    def _new_shot(self, plate: Plate, scan: Reference | None, shot: Shot, matches: Sequence[Match]) -> StoredShot:
        name = next(one for k in count() if (one := fingerprint(plate.scan, shot.start, shot.stop, k)) not in self._ids)
        pictures = pictures_hash(plate.film, scan.frames[shot.start : shot.stop]) if scan else plate.scan
        basis = Basis(scan=plate.scan, start=shot.start, stop=shot.stop, pictures=pictures, home=name)
        return StoredShot(**dict(shot), id=name, plate=plate.name, scan=plate.scan, basis=basis, earlier=tuple(matches))


def _plain(shot: Shot) -> Shot:
    return Shot(name=shot.name, start=shot.start, stop=shot.stop)
