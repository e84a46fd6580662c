"""A shot's recipe, and from it the fingerprints: a name for each output that changes when anything behind it does."""

from collections.abc import Iterable
from typing import Any, Self

from stereoroto.core.backends.choice import choose_methods, pin_models
from stereoroto.core.backends.protocols import Methods, Setup
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.relabelling import Relabelling
from stereoroto.core.fixes.kinds import Name, Region
from stereoroto.core.pipeline.settings import Settings
from stereoroto.core.pipeline.stages import ON_REQUEST, STAGES
from stereoroto.core.store.catalogue import Basis, StoredShot
from stereoroto.core.store.fixes import Entry, Fixes
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output
from stereoroto.core.store.records import Result


class Recipe(Setup):
    """All that decides a shot's result beside its pictures, with each model pinned to its content."""

    settings: Settings
    fixes: tuple[str, ...] = ()
    relabels: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """The keys of the shot's fixes: those that have a say in the mattes, those that only relabel, and the names."""

    @classmethod
    def resolved(cls, settings: Settings) -> Self:
        """Fetch and pin the models that the settings name. Raises InputError."""
        return cls.model_validate(dict(pin_models(settings)))

    @classmethod
    def of(cls, store: Store, shot: StoredShot, fixes: Fixes | None = None) -> Self:
        """Read what a shot was last run with, and add its fixes. A setting that no longer exists is left out."""
        if not shot.recipe:
            raise InputError(f"The shot {shot.name} has not been run.")
        recipe = cls.model_validate(store.root.recipes[shot.recipe], extra="ignore")
        return recipe.with_fixes(entry for entry in (fixes or Fixes(store)).of(shot) if not entry.undone)

    @property
    def methods(self) -> Methods:
        return choose_methods(self)

    def stored(self) -> dict[str, Any]:
        """Give the form in which a store keeps it."""
        return self.model_dump(mode="json")

    def with_fixes(self, entries: Iterable[Entry]) -> Self:
        """Take other fixes. A relabelling has a say in the mattes only if a region follows it, and a name never."""
        fixes = {entry.key: entry.fix for entry in entries}
        last = max((key for key, fix in fixes.items() if isinstance(fix, Region)), default="")
        names = tuple(key for key, fix in fixes.items() if isinstance(fix, Name))
        early, late = (
            tuple(key for key in fixes if key not in names and (key > last) == side) for side in (False, True)
        )
        return self.model_copy(update={"fixes": early, "relabels": late, "names": names})

    def fingerprints(self, basis: Basis) -> dict[str, str]:
        """Name each stage's output for some pictures."""
        prints: dict[str, str] = {}
        for name, stage in STAGES.items():
            ingredients = self._common(basis) | {"program": stage.version} | stage.ingredients(self)
            inputs = [prints[before] for before in stage.all_inputs(self)]
            prints[name] = fingerprint(name, basis.start, basis.stop, ingredients, inputs)
        return prints

    def outputs(self, store: Store, basis: Basis) -> dict[str, Output]:
        """Find where each stage's output for some pictures lies, whether or not it is done."""
        return store.outputs(basis, self.fingerprints(basis), self.settings.batch)

    def requested_prints(self, basis: Basis, result: Result, relabelling: Relabelling) -> dict[str, str]:
        """Name the output of each stage on request, for some frames of a result. No name has a say in it."""
        steps = [(step.start, step.ids) for step in relabelling.steps]
        prints = result.fingerprints | {
            "people": fingerprint(result.fingerprints["pose"], result.versions.get("people"), steps)
        }
        for name, stage in ON_REQUEST.items():
            own = {"program": stage.version, "batch size": self.settings.batch} | stage.ingredients(self)
            prints[name] = fingerprint(name, basis.start, basis.stop, own, [prints[before] for before in stage.inputs])
        return {name: prints[name] for name in ON_REQUEST}

    def ingredient_prints(self, basis: Basis) -> dict[str, str]:
        """Hash each thing that the fingerprints depend on, so that a stale result can tell what has changed."""
        own = {name: part for stage in STAGES.values() for name, part in stage.ingredients(self).items()}
        program = {"program": {name: stage.version for name, stage in STAGES.items()}}
        return {name: fingerprint(part) for name, part in (self._common(basis) | program | own).items()}

    def _common(self, basis: Basis) -> dict[str, Any]:
        return {"source": basis.pictures, "batch size": self.settings.batch, "working size": self.settings.media.pixels}
