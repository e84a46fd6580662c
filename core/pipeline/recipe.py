"""A shot's recipe, and from it the fingerprints: a name for each output that changes when anything behind it does."""

from collections.abc import Iterable
from typing import Any, Self

from stereoroto.core.backends.choice import choose_methods, pin_models
from stereoroto.core.backends.protocols import Methods, Setup
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.pipeline.settings import Settings
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.store.catalogue import Basis, StoredShot
from stereoroto.core.store.fixes import Entry, Fixes
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output


class Recipe(Setup):
    """All that decides a shot's result beside its pictures, with each model pinned to its content."""

    settings: Settings
    fixes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """The keys of the shot's fixes: those that change mattes, and those that only name people."""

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
        """Take other fixes. A name has no say in the mattes, so naming costs little."""
        kinds = {entry.key: entry.fix.kind for entry in entries}
        fixes, names = (tuple(key for key in kinds if (kinds[key] == "name") == is_name) for is_name in (False, True))
        return self.model_copy(update={"fixes": fixes, "names": names})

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

    def ingredient_prints(self, basis: Basis) -> dict[str, str]:
        """Hash each thing that the fingerprints depend on, so that a stale result can tell what has changed."""
        own = {name: part for stage in STAGES.values() for name, part in stage.ingredients(self).items()}
        program = {"program": {name: stage.version for name, stage in STAGES.items()}}
        return {name: fingerprint(part) for name, part in (self._common(basis) | program | own).items()}

    def _common(self, basis: Basis) -> dict[str, Any]:
        return {"source": basis.pictures, "batch size": self.settings.batch, "working size": self.settings.media.pixels}
