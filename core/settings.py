"""Every setting of a run, the three qualities, and the TOML file that holds them."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from stereoroto.core.errors import InputError
from stereoroto.core.exemplar.settings import ExemplarSettings
from stereoroto.core.frozen import Frozen
from stereoroto.core.layers.labelling import CutSettings
from stereoroto.core.layers.matte import MatteSettings
from stereoroto.core.media.locations import locate, read_file, refusing_unreadable
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.parts.settings import PartsSettings
from stereoroto.core.people import weights
from stereoroto.core.people.detector import DetectSettings
from stereoroto.core.people.following import TrackSettings
from stereoroto.core.people.posing import PoseSettings
from stereoroto.core.people.runtime import Runtime

Quality = Literal["draft", "standard", "best"]

_QUALITIES: dict[str, dict[str, Any]] = {
    "draft": {
        "media": {"pixels": 640 * 360},
        "detect": {"every": 12, "pixels": 640 * 352},
        "track": {"agreement": 0.7, "pixels": 80_000},
        "cut": {"overlap": 0, "smoothness": {"temporal": 0}},
        "pose": {"every": 2, "mirror": False},
        "matte": {"sweeps": 0},
    },
    "best": {
        "detect": {"every": 4, "pixels": 1024 * 576},
        "track": {"every": 2, "agreement": 0.92, "pixels": 360_000, "memories": 2},
        "matte": {"sweeps": 40},
    },
}


class Models(Frozen):
    """Each is a folder, `classic`, or a hub id: `owner/name@revision`, or `owner/name` for its main branch."""

    detector: str = weights.DETR
    segmenter: str = weights.SAM
    pose: str = weights.BLAZEPOSE


class Settings(Frozen):
    quality: Quality = "standard"
    """It sets the defaults of the other tables."""
    batch: int = Field(48, ge=4, le=96)
    """The most frames in one task."""
    media: MediaSettings = MediaSettings()
    models: Models = Models()
    runtime: Runtime = Runtime()
    detect: DetectSettings = DetectSettings()
    track: TrackSettings = TrackSettings()
    cut: CutSettings = CutSettings()
    pose: PoseSettings = PoseSettings()
    matte: MatteSettings = MatteSettings()
    parts: PartsSettings = PartsSettings()
    exemplar: ExemplarSettings = ExemplarSettings()

    @model_validator(mode="before")
    @classmethod
    def _over_the_quality(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        quality = str(given.get("quality", "standard")).strip().lower()
        return _merged(_QUALITIES.get(quality, {}), given | {"quality": quality})


def choices(quality: str | None, models: str | None, exemplar: str | None) -> dict[str, Any]:
    """As `overrides`, of those that were given. `models` fills every slot."""
    chosen: dict[str, Any] = {} if quality is None else {"quality": quality}
    chosen |= {} if models is None else {"models": dict.fromkeys(Models.model_fields, models)}
    return chosen | ({} if exemplar is None else {"exemplar": {"file": exemplar}})


def load_settings(path: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The file's settings, under any `overrides` of the same form. Paths in the file start from its own folder."""
    given: dict[str, Any] = {}
    if path is not None:
        location = locate(path)
        with refusing_unreadable(location):
            content = read_file(location, limit=2**20)
        try:
            given = tomllib.loads(content.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise InputError(f"{location} is not UTF-8 text; save it as UTF-8.") from error
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{location} is not valid TOML: {error}.") from error
        given = _from_folder(given, Path(location).parent)
    try:
        return Settings.model_validate(_merged(given, overrides or {}))
    except ValidationError as error:
        raise InputError("; ".join(map(_explained, error.errors())) + ".") from error


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for name, value in over.items():
        table = value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
        both = isinstance(table, dict) and isinstance(merged.get(name), dict)
        merged[name] = _merged(merged[name], table) if both else value
    return merged


def _from_folder(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    for table, name in [("media", "lut"), ("exemplar", "file"), *(("models", job) for job in Models.model_fields)]:
        value = given[table].get(name) if isinstance(given.get(table), dict) else None
        if isinstance(value, str) and value and (folder / value).exists():
            given[table][name] = str(folder / value)
    return given


def _explained(error: ErrorDetails) -> str:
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
