"""Noticing that a result's files have been lost or damaged, without reading them all."""

from collections.abc import Collection, Mapping

from stereoroto.core.store.keys import Listed
from stereoroto.core.store.layout import Store, shot_path
from stereoroto.core.store.output import Output
from stereoroto.core.store.records import Result

READ_STAGES = "disparity", "matte", "people"
"""Those whose outputs are delivered."""
DAMAGED = "some of its files in the store are missing or damaged; run the film again to make them anew."


def tally(files: Mapping[str, Listed]) -> tuple[int, int]:
    """Count an output's files, and the bytes of their data."""
    return len(files), sum(one.size for key, one in files.items() if not key.endswith(".json"))


def damaged_stages(store: Store, result: Result, among: Collection[str] | None = None) -> list[str]:
    """List the stages of a result that are not whole.

    One listing clears each output whose tally is right and which is no newer than the result. Only the others are
    compared with their markers.
    """
    home, outputs = shot_path(result.basis.home), store.outputs(result.basis, result.fingerprints, result.batch)
    listing, damaged = store.keys.listing(home), []
    for stage, output in outputs.items():
        if among is None or stage in among:
            prefix = f"{output.path.removeprefix(home + '/')}/"
            files = {key: one for key, one in listing.items() if key.startswith(prefix)}
            is_untouched = all(one.changed <= result.finished.timestamp() for one in files.values())
            if not (is_untouched and tally(files) == result.tallies.get(stage)):
                is_lost = output.missing() or (
                    stage == "matte" and any(lacks_shard(outputs, one) for one in output.batches)
                )
                damaged += [stage] if is_lost else []
    return damaged


def lacks_shard(outputs: Mapping[str, Output], batch: range) -> bool:
    """Tell whether a batch of format 1, whose marker lists no files, has people and yet no matte."""
    matte, people = outputs["matte"], outputs["people"]
    if "files" in matte.notes(batch) or not people.done(batch) or not people.column(batch, "area").any():
        return False
    return not matte.keys.listing(f"{matte.path}/owner/c/{matte.batches.index(batch)}")
