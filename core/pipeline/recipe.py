"""A run's recipe, and from it the fingerprints: a name for each output that changes when anything behind it does."""

from typing import Any, Self

from stereoroto.core.backends.choice import choose_methods, pin_models
from stereoroto.core.backends.protocols import Methods, Setup
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.pipeline.settings import Settings
from stereoroto.core.pipeline.stages import STAGES
from stereoroto.core.store.fixes import shot_fixes
from stereoroto.core.store.layout import Store
from stereoroto.core.store.output import Output


class Recipe(Setup):
    """All that decides a film's result, with each model pinned to its content."""

    footage: str
    """The film's identity."""
    settings: Settings
    fixes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """The keys of one shot's fixes: those that change mattes, and those that only name people."""

    @classmethod
    def resolved(cls, footage: str, settings: Settings) -> Self:
        """Fetch and pin the models that the settings name. Raises InputError."""
        return cls.model_validate({"footage": footage, **dict(pin_models(settings))})

    @classmethod
    def of(cls, store: Store) -> Self:
        """Read the recipe of a store's latest run. A setting that no longer exists is left out."""
        return cls.model_validate(store.root.recipe, extra="ignore")

    @property
    def methods(self) -> Methods:
        return choose_methods(self)

    def stored(self) -> dict[str, Any]:
        """Give the form in which a store keeps it."""
        return self.model_dump(mode="json")

    def for_shot(self, store: Store, shot: Shot) -> Self:
        """Add a shot's fixes. A name has no say in the mattes, so naming costs little."""
        entries = [entry for entry in shot_fixes(store, shot) if not entry.undone]
        fixes = tuple(entry.key for entry in entries if entry.fix.kind != "name")
        names = tuple(entry.key for entry in entries if entry.fix.kind == "name")
        return self.model_copy(update={"fixes": fixes, "names": names})

    def fingerprints(self, shot: Shot) -> dict[str, str]:
        """Name each stage's output for a shot."""
        prints: dict[str, str] = {}
        for name, stage in STAGES.items():
            ingredients = self._common() | {"program": stage.version} | stage.ingredients(self)
            inputs = [prints[before] for before in stage.all_inputs(self)]
            prints[name] = fingerprint(name, shot.start, shot.stop, ingredients, inputs)
        return prints

    def outputs(self, store: Store, shot: Shot) -> dict[str, Output]:
        """Find where each stage's output for a shot lies, whether or not it is done."""
        return store.outputs(shot, self.fingerprints(shot), self.settings.batch)

    def ingredient_prints(self) -> dict[str, str]:
        """Hash each thing that the fingerprints depend on, so that a stale result can tell what has changed."""
        own = {name: part for stage in STAGES.values() for name, part in stage.ingredients(self).items()}
        program = {"program": {name: stage.version for name, stage in STAGES.items()}}
        return {name: fingerprint(part) for name, part in (self._common() | program | own).items()}

    def _common(self) -> dict[str, Any]:
        return {"source": self.footage, "batch size": self.settings.batch, "working size": self.settings.media.pixels}
