"""What a run would compute, why, and roughly at what cost in time and space."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.film import Film
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.pipeline.status import ShotStatus, film_status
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


def forecast(store: Store, shots: Sequence[Shot]) -> list[ShotForecast]:
    """Tell what each shot that needs work lacks. The best guide to a cost is the shot's past, then the film's."""
    statuses = dict(zip(shots, film_status(store, shots), strict=True))
    usual = _usual_seconds(store.film, list(statuses.values()))
    recipe, sizes = Recipe.of(store), {name: stage.cost.size(store.film) for name, stage in STAGES.items()}

    def need(shot: Shot) -> ShotForecast:
        status, outputs = statuses[shot], recipe.for_shot(store, shot).outputs(store, shot)
        missing = {stage: count for stage, output in outputs.items() if (count := sum(map(len, output.missing())))}
        rates = {**usual, **{stage: seconds / status.length for stage, seconds in status.seconds.items()}}
        seconds, size = (sum(each.get(stage, 0) * n for stage, n in missing.items()) for each in (rates, sizes))
        return ShotForecast(status, missing, seconds, round(size))

    return store.keys.each(need, [shot for shot, status in statuses.items() if status.wants_work])


def check_space(store: Store, shots: Sequence[Shot]) -> None:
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


def _usual_seconds(film: Film, shots: Sequence[ShotStatus]) -> Mapping[str, float]:
    """Estimate each stage's CPU seconds a frame, from the film's finished shots or else from the declared costs."""
    if known := [shot for shot in shots if shot.seconds]:
        frames = sum(shot.length for shot in known)
        return {stage: sum(shot.seconds.get(stage, 0) for shot in known) / frames for stage in known[0].seconds}
    return {name: stage.cost.seconds(film) for name, stage in STAGES.items()}
