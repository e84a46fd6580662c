"""Every setting of a run, the three qualities, and the TOML file that holds them."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, create_model, model_validator
from pydantic_core import ErrorDetails

from stereoroto.core.backends.choice import BACKENDS
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Tables
from stereoroto.core.media.locations import locate, read_file, refusing_unreadable
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.models.runtime import Runtime
from stereoroto.core.models.weights import Models
from stereoroto.core.pipeline.stages import ON_REQUEST, STAGES

Quality = Literal["draft", "standard", "best"]

_MEDIA_PRESETS = {"draft": {"pixels": 640 * 360}}


class _Common(Tables):
    """The settings that belong to no one stage or back end."""

    quality: Quality = "standard"
    """It sets the defaults of the tables."""
    batch: int = Field(48, ge=4, le=96)
    """The most frames in one task."""
    media: MediaSettings = MediaSettings()
    models: Models = Models()
    runtime: Runtime = Runtime()


def _declared_tables() -> dict[str, Any]:
    """Gather the tables that the stages and the back ends declare, as pydantic's fields."""
    tables = {name: stage.settings for name, stage in (STAGES | ON_REQUEST).items() if stage.settings}
    tables |= {name: table for backend in BACKENDS for name, table in backend.settings.items()}
    return {name: (table, table()) for name, table in tables.items()}


class Settings(create_model("_Declared", __base__=_Common, **_declared_tables())):  # type: ignore[misc]
    """Every setting of a run. docs/settings.md lists them."""

    @model_validator(mode="before")
    @classmethod
    def _apply_quality(cls, given: Any) -> Any:
        """Fill in the quality's presets wherever no setting was given."""
        if not isinstance(given, dict):
            return given
        quality = str(given.get("quality", "standard")).strip().lower()
        presets = {"media": _MEDIA_PRESETS} | {name: stage.presets for name, stage in STAGES.items()}
        preset = {name: own[quality] for name, own in presets.items() if quality in own}
        return merged(preset, given | {"quality": quality})


def choices(quality: str | None, models: str | None, exemplar: str | None, find: str | None = None) -> dict[str, Any]:
    """Turn the options that were given into `overrides` for `load_settings`. `models` fills every slot."""
    chosen: dict[str, Any] = {} if quality is None else {"quality": quality}
    chosen |= {} if models is None else {"models": dict.fromkeys(Models.model_fields, models)}
    chosen |= {} if find is None else {"detect": {"find": find}}
    return chosen | ({} if exemplar is None else {"exemplar": {"file": exemplar}})


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a settings file, without checking it. Paths in it start from its own folder."""
    location = locate(path)
    with refusing_unreadable(location):
        content = read_file(location, limit=2**20)
    try:
        return resolve_paths(tomllib.loads(content.decode("utf-8-sig")), Path(location).parent)
    except UnicodeDecodeError as error:
        raise InputError(f"{location} is not UTF-8 text; save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{location} is not valid TOML: {error}.") from error


def load_settings(path: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Read a settings file, under any `overrides` of the same form. Raises InputError."""
    given = {} if path is None else read_settings(path)
    try:
        return Settings.model_validate(merged(given, overrides or {}))
    except ValidationError as error:
        raise InputError("; ".join(map(_explained, error.errors())) + ".") from error


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two nested tables of settings. Where both have a value, `over` wins."""
    result = dict(under)
    for name, value in over.items():
        table = value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
        both = isinstance(table, dict) and isinstance(result.get(name), dict)
        result[name] = merged(result[name], table) if both else value
    return result


def resolve_paths(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Replace each relative path that exists in a folder with its path there."""
    for table, name in [
        ("media", "lut"),
        ("media", "ocio"),
        ("exemplar", "file"),
        *(("models", job) for job in Models.model_fields),
    ]:
        value = given[table].get(name) if isinstance(given.get(table), dict) else None
        if isinstance(value, str) and value and (folder / value).exists():
            given[table][name] = str(folder / value)
    return given


def _explained(error: ErrorDetails) -> str:
    """Put one of pydantic's errors into words, and suggest the setting that a misspelt name may mean."""
    name = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        return f"The setting {name} is wrong: {error['msg'].removeprefix('Value error, ')}"
    known, last = _names(Settings), str(error["loc"][-1]).lower()
    close = [one for one in known if one.endswith(f".{last}")] or get_close_matches(name.lower(), known, n=1)
    return f"There is no setting called {name}" + (f" (perhaps {' or '.join(close)})" if close else "")


def _names(model: type[BaseModel]) -> list[str]:
    names = list(model.model_fields)
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            names += [f"{name}.{inner}" for inner in _names(type(field.default))]
    return names
