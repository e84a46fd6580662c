"""What is done, stale or failed, and why."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from stereoroto.core.base.frozen import Frozen
from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.store.catalogue import StoredShot
from stereoroto.core.store.fixes import Fixes
from stereoroto.core.store.integrity import READ_STAGES, damaged_stages
from stereoroto.core.store.layout import Store
from stereoroto.core.store.reading import ShotResult
from stereoroto.core.store.records import Change, Record, Result
from stereoroto.core.store.verdicts import Verdicts


class ShotStatus(Frozen):
    """Where one shot stands against its pictures and its recipe."""

    name: str
    first: int
    last: int
    """The user's frame numbers."""
    state: Literal["done", "stale", "failed", "waiting"]
    """A stale shot has a result that is damaged, or that its pictures, settings, models or fixes would not give."""
    reason: str = ""
    people: int | None = None
    """None while the shot has no result."""
    seconds: dict[str, float] = {}  # noqa: RUF012 - pydantic copies it
    locked: bool = False
    sent_back: str | None = None
    """The supervisor's note."""
    dismissed: int = 0
    """How many of its doubts have been."""
    change: Change | None = None
    """How much its result differs from the one before."""
    wants_work: bool = Field(False, exclude=True)
    """Whether a run would compute it."""

    @property
    def length(self) -> int:
        return self.last - self.first + 1

    @property
    def label(self) -> str:
        return self.state + (", locked" if self.locked else ", sent back" if self.sent_back else "")


def wanted_prints(shot: StoredShot, recipe: Recipe, result: Result | None, fixes: Fixes) -> dict[str, str]:
    """Give the fingerprints of the result that a shot should have.

    A shot that has been trimmed keeps its longer result, for as long as nothing else changes. A fix that is in that
    result and on frames that have gone is no change.
    """
    if result and result.recipe and result.basis != shot.basis and shot.lies_in(result.basis) and not shot.is_split:
        then = {name: tuple(result.recipe.get(name, ())) for name in ("fixes", "relabels", "names")}
        keys, now = [key for own in then.values() for key in own], {*recipe.fixes, *recipe.relabels, *recipe.names}
        is_unfixed = now <= set(keys) and not any(entry.undone for entry in fixes.read(keys))
        if is_unfixed and recipe.model_copy(update=then).fingerprints(result.basis) == result.fingerprints:
            return result.fingerprints
    return recipe.fingerprints(shot.basis)


def shot_status(store: Store, shot: StoredShot, fixes: Fixes | None = None) -> ShotStatus:
    """Find a shot's status under its own recipe and fixes."""
    record, film, fixes = store.record(shot), store.film(shot), fixes or Fixes(store)
    result, refusal = record.current, store.root.refused.get(shot.plate)
    facts = {"name": shot.name, "first": film.number(shot.start), "last": film.number(shot.stop - 1)}
    facts |= {"state": "failed" if record.failure else "waiting", "reason": record.failure or ""}
    facts |= {"wants_work": bool(shot.recipe) and not record.locked}
    if result:
        facts |= {"people": result.people, "seconds": result.seconds, "locked": record.locked, "change": result.change}
        facts |= _judged(store, shot, record, result, fixes)
        verdicts = Verdicts(store, shot)
        facts["sent_back"] = None if record.locked else verdicts.note
        if verdicts.has_dismissed and not damaged_stages(store, result, READ_STAGES):
            facts["dismissed"] = len(verdicts.dismissed(ShotResult(store, shot, result)))
    if refusal:
        facts |= {"state": "failed", "reason": refusal, "wants_work": False}
    return ShotStatus.model_validate(facts)


def _judged(store: Store, shot: StoredShot, record: Record, result: Result, fixes: Fixes) -> dict[str, Any]:
    recipe = Recipe.of(store, shot, fixes)
    is_wanted = result.fingerprints == wanted_prints(shot, recipe, result, fixes)
    if damaged := ", ".join(damaged_stages(store, result, None if is_wanted else READ_STAGES)):
        # An approved result is made again only if it would come out as it was.
        if record.locked and not (is_wanted and result.basis == shot.basis):
            return {"state": "failed", "reason": f"damaged: {damaged}; unlock the shot to compute it anew"}
        return {"wants_work": True} | ({} if record.failure else {"state": "stale", "reason": f"damaged: {damaged}"})
    if is_wanted:
        return {"state": "done", "reason": "", "wants_work": False}
    if record.failure:
        return {}
    now, then = recipe.ingredient_prints(shot.basis), result.ingredients
    changed = [name for name in now | then if now.get(name) != then.get(name)]
    if shot.lies_in(result.basis) and result.basis != shot.basis:
        changed = [*(name for name in changed if name != "source"), "cuts"]
    return {"state": "stale", "reason": f"changed: {', '.join(changed)}"}


def film_status(store: Store, shots: Sequence[StoredShot] | None = None) -> list[ShotStatus]:
    """Find the status of these shots, or of all. With all comes a failure for each plate that could never be read."""
    fixes = Fixes(store)
    statuses = store.keys.each(
        lambda shot: shot_status(store, shot, fixes), store.root.shots if shots is None else shots
    )
    unread = [(name, cause) for name, cause in store.root.refused.items() if shots is None and name not in store.plates]
    return statuses + [ShotStatus(name=name, first=0, last=-1, state="failed", reason=cause) for name, cause in unread]


def by_change(shots: Sequence[ShotStatus]) -> list[ShotStatus]:
    """Pick the shots whose result replaced another, the most changed first."""
    return sorted((shot for shot in shots if shot.change), key=lambda shot: -shot.change.size if shot.change else 0)
