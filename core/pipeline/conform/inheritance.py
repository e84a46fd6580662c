"""Giving each shot of a new edit what its ancestor had: its results, its approval and its choices."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

from stereoroto.core.store.catalogue import Basis, Plate, StoredShot
from stereoroto.core.store.layout import Store
from stereoroto.core.store.scans import read_plate


def inherit(
    store: Store, plate: Plate, shots: Sequence[StoredShot], earlier: Sequence[StoredShot], taken: set[str]
) -> list[tuple[StoredShot, StoredShot | None]]:
    """Give a plate's new shots what they inherit, each with the earlier shot whose id it has taken, if any.

    An ancestor's closest heir takes its id, which is added to `taken`. Any other gets a copy of its record.
    """
    by_scan = defaultdict[str, list[StoredShot]](list)
    for one in earlier:
        by_scan[one.scan].append(one)
    found = {shot: pair for shot in shots if (pair := _ancestor_of(shot, by_scan))}
    counts = Counter(ancestor.id for ancestor, _ in found.values())
    heirs: dict[StoredShot, tuple[StoredShot, StoredShot | None]] = {}
    for shot, (ancestor, _) in sorted(found.items(), key=lambda item: -item[1][1]):
        record, is_first = store.record(ancestor), ancestor.id not in taken
        taken.add(ancestor.id)
        if not is_first:
            store.write_record(shot, record)
        own = shot.basis.model_copy(update={"home": ancestor.id if is_first else shot.id})
        bases = (*(one.basis for one in record.results), ancestor.basis)
        inherited = {
            "id": own.home,
            "basis": next((one for one in bases if _can_go_on(store, plate, shot, one)), own),
            "is_split": ancestor.is_split or counts[ancestor.id] > 1,
            "choices": ancestor.choices,
            "recipe": ancestor.recipe,
        }
        heirs[shot] = shot.model_copy(update=inherited), ancestor if is_first else None
    return [heirs.get(shot, (shot, None)) for shot in shots]


def with_old_names(heirs: Sequence[tuple[StoredShot, StoredShot | None]]) -> list[StoredShot]:
    """Give shots that were only numbered their ancestors' names. A new one whose number is taken gets the next."""
    kept, shots = {ancestor.name for _, ancestor in heirs if ancestor}, []
    for shot, ancestor in heirs:
        free = (name for k in count() if (name := f"{shot.name[:-1]}{k}") not in kept)
        shots.append(shot.model_copy(update={"name": ancestor.name if ancestor else next(free)}))
    return shots


def _ancestor_of(shot: StoredShot, by_scan: dict[str, list[StoredShot]]) -> tuple[StoredShot, float] | None:
    """Find the earlier shot that a shot most nearly is, with the IoU of their frames.

    Half of the shorter one must be in the other. Of equals, it is the first.
    """
    found = []
    for other in (one for scan in dict.fromkeys(one.scan for one in shot.matches) for one in by_scan[scan]):
        shared = min(sum(one.count(other.frames) for one in shot.matches if one.scan == other.scan), len(other.frames))
        if 2 * shared >= min(len(shot.frames), len(other.frames)):
            found.append((other, shared / (len(shot.frames) + len(other.frames) - shared)))
    return max(found, key=lambda pair: pair[1], default=None)


def _can_go_on(store: Store, plate: Plate, shot: StoredShot, basis: Basis) -> bool:
    """Tell whether the stages would be shown just the same pictures of a shot as they were of a basis."""
    if len(basis.frames) != len(shot.frames) or not shot.lies_in(basis):
        return False
    if basis.pictures == basis.scan:  # Format 1 had no hash of a shot's own pictures, so the bars are compared.
        return read_plate(store.keys, basis.scan).film.active == plate.film.active
    return basis.pictures == shot.basis.pictures
