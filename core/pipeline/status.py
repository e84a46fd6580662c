"""What is done, stale or failed, and why."""

from collections.abc import Sequence
from typing import Literal

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.store.layout import Change, Store


class ShotStatus(Frozen):
    """Where one shot stands against the latest run's recipe."""

    name: str
    first: int
    last: int
    """The user's frame numbers."""
    state: Literal["done", "stale", "failed", "waiting"]
    """A stale shot has a result that the latest run's footage, settings or models would not give."""
    reason: str = ""
    people: int | None = None
    """None while the shot has no result."""
    seconds: dict[str, float] = {}  # noqa: RUF012 - pydantic copies it
    locked: bool = False
    change: Change | None = None
    """How much its result differs from the one before."""

    @property
    def length(self) -> int:
        return self.last - self.first + 1

    @property
    def label(self) -> str:
        return f"{self.state}, locked" if self.locked else self.state

    @property
    def wants_work(self) -> bool:
        return self.state != "done" and not self.locked


def shot_status(store: Store, shot: Shot, recipe: Recipe) -> ShotStatus:
    """Find a shot's status under the film's recipe and the shot's own fixes."""
    record, recipe = store.record(shot), recipe.for_shot(store, shot)
    facts = {"name": shot.name, "first": store.film.number(shot.start), "last": store.film.number(shot.stop - 1)}
    if result := record.current:
        facts |= {"people": result.people, "seconds": result.seconds, "locked": record.locked, "change": result.change}
    if result and result.fingerprints == recipe.fingerprints(shot):
        facts |= {"state": "done"}
    elif record.failure:
        facts |= {"state": "failed", "reason": record.failure}
    elif result:
        now, then = recipe.ingredient_prints(), result.ingredients
        changed = [name for name in now | then if now.get(name) != then.get(name)]
        facts |= {"state": "stale", "reason": f"changed: {', '.join(changed)}"}
    else:
        facts |= {"state": "waiting"}
    return ShotStatus.model_validate(facts)


def film_status(store: Store, shots: Sequence[Shot] | None = None) -> list[ShotStatus]:
    """Find the status of these shots, or of all."""
    shots, recipe = store.root.shots if shots is None else shots, Recipe.of(store)
    return store.keys.each(lambda shot: shot_status(store, shot, recipe), shots)


def by_change(shots: Sequence[ShotStatus]) -> list[ShotStatus]:
    """Pick the shots whose result replaced another, the most changed first."""
    return sorted((shot for shot in shots if shot.change), key=lambda shot: -shot.change.size if shot.change else 0)
