"""Removing the outputs that no shot needs."""

from dataclasses import dataclass

from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.requests import Shot
from stereoroto.core.pipeline.stages import ON_REQUEST, STAGES
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.keys import metadata_key
from stereoroto.core.store.layout import Store
from stereoroto.core.store.records import Record
from stereoroto.core.store.scans import DATA, read_plates


@dataclass(frozen=True)
class Cleared:
    """How many stage outputs were removed, or would be, and their size."""

    outputs: int
    size: int
    """Bytes."""


def clean(store: Store, *, keep: int = 0, dry_run: bool = False) -> Cleared:
    """Remove stage outputs that no shot needs, with `keep` earlier results left to roll back to.

    Unfinished work that the next run would resume stays, and so does a locked shot that has left the shot table.
    """
    outputs, scans = _needed(store, keep, forget=not dry_run)
    stages = (f"{folder}/{stage}" for folder in _groups(store, "shots") for stage in STAGES | ON_REQUEST)
    unneeded = [path for folder in (*stages, "changes") for path in _groups(store, folder) if path not in outputs]
    size = sum(map(store.keys.size, unneeded))
    for path in () if dry_run else unneeded:
        # Markers first: if this is cut short, what is left must not pass for done.
        for batch in filter(str.isdigit, store.keys.names(path)):
            store.keys.remove_file(metadata_key(f"{path}/{batch}"))
        store.keys.remove(path)
    return Cleared(len(unneeded), size + _clean_scans(store, scans, dry_run=dry_run))


def _needed(store: Store, keep: int, *, forget: bool) -> tuple[set[str], set[str]]:
    """Find the outputs and the scans to keep. With `forget`, the records and the root let go of the others."""
    fixes, root, paths = Fixes(store), store.root, set[str]()
    scans = fixes.scans | {plate.scan for plate in root.plates}
    locked = tuple(shot for shot in root.retired if store.record(shot).locked)
    wanted = {shot.id for shot in (*root.shots, *locked)}
    for shot in (*root.shots, *root.retired):
        record = store.record(shot)
        left = record.model_copy(update={"earlier": record.earlier[:keep]}) if shot.id in wanted else Record()
        if forget and left != record:
            store.write_record(shot, left)
        for result in left.results:
            paths |= {one.path for one in store.outputs(result.basis, result.fingerprints, result.batch).values()}
        if shot.recipe and left.current and (opened := Shot(store, shot, left.current)).is_in_place:
            paths |= {one.path for one in opened.job.outputs(store).values()}
        scans |= {result.basis.scan for result in left.results} | (
            {shot.scan, shot.basis.scan} if shot.id in wanted else set()
        )
    for shot in (shot for shot in root.shots if shot.recipe):
        paths |= {one.path for one in Recipe.of(store, shot, fixes).outputs(store, shot.basis).values()}
    if forget and locked != root.retired:
        store.save(retired=locked)
    return paths, scans


def _clean_scans(store: Store, needed: set[str], *, dry_run: bool) -> int:
    """Remove the other scans, and count their bytes."""
    chunks = {key for plate in (*store.root.plates, *read_plates(store.keys, needed)) for key in plate.chunks}
    files = {f"{DATA}/{key}": one.size for key, one in store.keys.listing(DATA).items() if key not in chunks}
    if not dry_run:
        for path in set(_groups(store, "scans")) - {f"scans/{scan}" for scan in needed}:
            store.keys.remove(path)
        for path in files:
            store.keys.remove_file(path)
    return sum(files.values())


def _groups(store: Store, folder: str) -> list[str]:
    """List the groups in a folder that are named by frames or fingerprints. Anything else is not ours."""
    return [f"{folder}/{name}" for name in store.keys.names(folder) if not name.strip("0123456789abcdef-")]
