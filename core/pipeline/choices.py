"""What a user has chosen for a shot or a plate. A store keeps it, so an option that is left out stays as it was."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline.settings import Settings, load_settings, merged, read_settings, resolve_paths
from stereoroto.core.store import format1
from stereoroto.core.store.layout import Store

_FORMAT_1_DEFAULTS = {"track": {"agreement": 0.8, "pixels": 180_000}}
"""Those that have changed since. Its recipes do not tell what was chosen from what was left alone."""
_RIVALS = {"lut": "colourspace", "colourspace": "lut"}


class Choices(Frozen):
    file: dict[str, Any] | None = None
    """The content of the settings file. A new one replaces it whole."""
    options: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it
    """Options, in the same form. Each stands until it, or a file that sets it, is given again."""
    is_whole: bool = False
    """Whether it replaces all that was chosen before."""

    @classmethod
    def typed(cls, config: str | os.PathLike[str] | None, options: Mapping[str, Any]) -> Self:
        """Read a settings file, with options over it. Raises InputError if they are wrong."""
        given = {name: value for name, value in options.items() if value != {}}
        choices = cls(file=None if config is None else read_settings(config), options=resolve_paths(given, Path.cwd()))
        choices.settings()
        return choices

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Take whatever some settings have that their quality would not."""
        own, usual = (one.model_dump(mode="json") for one in (settings, Settings(quality=settings.quality)))
        return cls(file=resolve_paths(_unlike(own, usual), Path.cwd()) | {"quality": settings.quality}, is_whole=True)

    @classmethod
    def stored(cls, store: Store, key: str) -> Self:
        """Read a store's choices. With no key, nothing was chosen."""
        if key == format1.KEY:
            settings = store.root.recipes[key]["settings"]
            own = cls.of(Settings.model_validate(_unlike(settings, _FORMAT_1_DEFAULTS), extra="ignore"))
            return own.model_copy(update={"is_whole": False})
        return cls.model_validate(store.root.choices.get(key, {}))

    @property
    def key(self) -> str:
        return fingerprint(self)

    def over(self, before: Choices) -> Choices:
        """Lay these choices over earlier ones."""
        if self.is_whole:
            return Choices(file=self.file, options=self.options)
        rivals = {"media": {_RIVALS[name]: None for name in self.options.get("media", ()) if name in _RIVALS}}
        options = merged(_without(before.options, self.file or {}), rivals if rivals["media"] else {})
        return Choices(file=before.file if self.file is None else self.file, options=merged(options, self.options))

    def settings(self) -> Settings:
        """Raises InputError if they are wrong."""
        return load_settings(None, merged(self.file or {}, self.options))

    def media(self, listed: Mapping[str, str]) -> MediaSettings:
        """Give a plate's media settings, with those of its row in a list on top. Raises InputError."""
        return Choices(options={"media": dict(listed)}).over(self).settings().media


def _unlike(table: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the values of a nested table that another does not have too."""
    own = {
        name: _unlike(value, other.get(name, {})) if isinstance(value, dict) else value for name, value in table.items()
    }
    return {name: value for name, value in own.items() if value != {} and (name not in other or value != other[name])}


def _without(table: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the values of a nested table for which another has none."""
    kept = {name: value for name, value in table.items() if isinstance(value, dict) or name not in other}
    return {
        name: _without(value, other.get(name, {})) if isinstance(value, dict) else value for name, value in kept.items()
    }
