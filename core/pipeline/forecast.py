"""What a run would compute, why, and roughly at what cost in time and space."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stereoroto.core.base.errors import InputError
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.pipeline.status import ShotStatus, film_status
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.layout import Store


@dataclass(frozen=True)
class ShotForecast:
    """What one shot lacks."""

    shot: ShotStatus
    frames: Mapping[str, int]
    """For each stage that is not done, how many frames are still to do."""
    seconds: float
    """CPU time."""
    size: int
    """Bytes."""


def forecast(store: Store, shots: Sequence[StoredShot]) -> list[ShotForecast]:
    """Tell what each shot that needs work lacks. The best guide to a cost is the shot's past, then the film's."""
    statuses = dict(zip(shots, film_status(store, shots), strict=True))
    usual, fixes = _usual_seconds([status for status in statuses.values() if status.seconds]), Fixes(store)

    def need(shot: StoredShot) -> ShotForecast:
        status, recipe = statuses[shot], Recipe.of(store, shot, fixes)
        film = store.film(shot).model_copy(update={"working_area": recipe.settings.media.pixels})
        outputs = recipe.outputs(store, shot.basis)
        missing = {stage: count for stage, output in outputs.items() if (count := sum(map(len, output.missing())))}
        rates = {name: usual.get(name, stage.cost.seconds(film)) for name, stage in STAGES.items()}
        rates |= {stage: seconds / status.length for stage, seconds in status.seconds.items()}
        sizes = {name: stage.cost.size(film) for name, stage in STAGES.items()}
        seconds, size = (sum(each[stage] * n for stage, n in missing.items()) for each in (rates, sizes))
        return ShotForecast(status, missing, seconds, round(size))

    return store.keys.each(need, [shot for shot, status in statuses.items() if status.wants_work])


def check_space(store: Store, shots: Sequence[StoredShot]) -> None:
    """Raise InputError if the shots would not fit on the disk. An object store does not tell how much room it has."""
    if folder := store.keys.folder:
        free = shutil.disk_usage(next(one for one in (folder, *folder.parents) if one.exists())).free
        if (size := sum(need.size for need in forecast(store, shots))) > free:
            raise InputError(
                f"The run needs about {in_bytes(size)} for {store.location}, which has {in_bytes(free)} free;"
                " make room, as with `stereoroto clean`, or choose fewer --shots."
            )


def in_bytes(size: float) -> str:
    """Write a number of bytes as MB or GB."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _usual_seconds(finished: Sequence[ShotStatus]) -> Mapping[str, float]:
    """Average each stage's CPU seconds a frame over some finished shots."""
    frames, stages = sum(shot.length for shot in finished), {stage for shot in finished for stage in shot.seconds}
    return {stage: sum(shot.seconds.get(stage, 0) for shot in finished) / frames for stage in stages}
