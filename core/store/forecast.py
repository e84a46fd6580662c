"""What a run would compute, why, and roughly at what cost in time and space."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stereoroto.core.errors import InputError
from stereoroto.core.media.film import Film
from stereoroto.core.media.settings import WORKING_AREA
from stereoroto.core.media.shots import Shot
from stereoroto.core.store.fixes import shot_recipe
from stereoroto.core.store.layout import Store
from stereoroto.core.store.recipe import Stage
from stereoroto.core.store.status import ShotStatus, film_status

_SECONDS = {"disparity": 0.14, "detect": 0.06, "track": 0.3, "cut": 0.3, "pose": 0.08, "matte": 0.16}
"""CPU time for a stereo frame of a few people at the working size. It stands in until the film has figures."""


@dataclass(frozen=True)
class Need:
    """What one shot lacks."""

    shot: ShotStatus
    frames: Mapping[Stage, int]
    """For each stage that is not done, how many frames are still to do."""
    seconds: float
    """CPU time."""
    size: int
    """Bytes."""


def forecast(store: Store, shots: Sequence[Shot]) -> list[Need]:
    """For those of the shots that a run would work on. The best guide to a cost is the shot's past, then the film's."""
    statuses = dict(zip(shots, film_status(store, shots), strict=True))
    usual, sizes = _usual_seconds(store.film, list(statuses.values())), _frame_sizes(store.film)

    def need(shot: Shot) -> Need:
        recipe, status = shot_recipe(store, shot, store.root.recipe), statuses[shot]
        outputs = store.outputs(shot, recipe.fingerprints(shot), recipe.settings.batch)
        missing = {stage: count for stage, output in outputs.items() if (count := sum(map(len, output.missing())))}
        rates = {**usual, **{str(stage): seconds / status.length for stage, seconds in status.seconds.items()}}
        seconds, size = (sum(each.get(stage, 0) * n for stage, n in missing.items()) for each in (rates, sizes))
        return Need(status, missing, seconds, round(size))

    return store.keys.each(need, [shot for shot, status in statuses.items() if status.wants_work])


def check_space(store: Store, shots: Sequence[Shot]) -> None:
    """An object store does not tell how much room it has."""
    if folder := store.keys.folder:
        free = shutil.disk_usage(next(one for one in (folder, *folder.parents) if one.exists())).free
        if (size := sum(need.size for need in forecast(store, shots))) > free:
            raise InputError(
                f"The run needs about {in_bytes(size)} for {store.location}, which has {in_bytes(free)} free;"
                " make room, as with `stereoroto clean`, or choose fewer --shots."
            )


def in_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _usual_seconds(film: Film, shots: Sequence[ShotStatus]) -> Mapping[str, float]:
    if known := [shot for shot in shots if shot.seconds]:
        frames = sum(shot.length for shot in known)
        return {stage: sum(shot.seconds.get(stage, 0) for shot in known) / frames for stage in known[0].seconds}
    scale = math.prod(film.working_size) / WORKING_AREA
    by_eyes = {"disparity": scale * (len(film.eyes) - 1)} | dict.fromkeys(("cut", "matte"), scale * len(film.eyes) / 2)
    return {stage: seconds * by_eyes.get(stage, 1) for stage, seconds in _SECONDS.items()}


def _frame_sizes(film: Film) -> Mapping[str, float]:
    """Bytes, at the low end of what the rendered clips take, since too high a guess would refuse a run that fits."""
    eyes, working = len(film.eyes), math.prod(film.working_size)
    return {
        "disparity": 0.25 * working * (eyes - 1),
        "cut": 0.005 * working * eyes,
        "matte": 0.035 * math.prod(film.size) * eyes,
    }
