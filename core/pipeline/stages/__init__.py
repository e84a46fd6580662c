"""A file for each stage. Each declares itself as `STAGE`."""

from importlib import import_module

from stereoroto.core.pipeline.stage import Stage

_ORDER = (
    "disparity",
    "detect",
    "track",
    "right",
    "link",
    "correct",
    "cut",
    "pose",
    "matte",
    "people",
    "parts",
    "shapes",
    "relabelled",
)
"""Each comes after its inputs."""

_ALL: dict[str, Stage] = {name: import_module(f"{__name__}.{name}").STAGE for name in _ORDER}
STAGES = {name: stage for name, stage in _ALL.items() if not stage.on_request}
"""Those that make a result."""
ON_REQUEST = {name: stage for name, stage in _ALL.items() if stage.on_request}
