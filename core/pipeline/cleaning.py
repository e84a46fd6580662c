"""Removing the outputs that no shot needs."""

from collections.abc import Iterator
from dataclasses import dataclass

from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.store.changes import changes_output
from stereoroto.core.store.keys import metadata_key
from stereoroto.core.store.layout import Record, Store, shot_path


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
    sizes = []
    for path in _unneeded(store, keep, forget=not dry_run):
        sizes.append(store.keys.size(path))
        if not dry_run:
            # Markers first: if this is cut short, what is left must not pass for done.
            for batch in filter(str.isdigit, store.keys.names(path)):
                store.keys.remove_file(metadata_key(f"{path}/{batch}"))
            store.keys.remove(path)
    return Cleared(len(sizes), sum(sizes))


def _unneeded(store: Store, keep: int, *, forget: bool) -> Iterator[str]:
    """List the outputs to remove. With `forget`, a record lets go of a result before any of its paths is given."""
    recipe = Recipe.of(store)
    listed = {shot_path(shot): shot for shot in store.root.shots}
    for folder in _groups(store, "shots"):
        start, stop = map(int, folder.removeprefix("shots/").split("-"))
        shot = listed.get(folder) or Shot(name="", start=start, stop=stop)
        record = store.record(shot)
        wanted = folder in listed or record.locked
        left = record.model_copy(update={"earlier": record.earlier[:keep]}) if wanted else Record()
        if forget and left != record:
            store.write_record(shot, left)
        prints = [result.fingerprints for result in (left.current, *left.earlier) if result]
        if folder in listed:
            prints.append(recipe.for_shot(store, shot).fingerprints(shot))
        needed = {f"{folder}/{stage}/{name}" for one in prints for stage, name in one.items()}
        for stage in STAGES:
            yield from (path for path in _groups(store, f"{folder}/{stage}") if path not in needed)
    yield from (path for path in _groups(store, "changes") if path != changes_output(store).path)


def _groups(store: Store, folder: str) -> list[str]:
    """List the groups in a folder that are named by frames or fingerprints. Anything else is not ours."""
    return [f"{folder}/{name}" for name in store.keys.names(folder) if not name.strip("0123456789abcdef-")]
