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
)
"""Each comes after its inputs."""

STAGES: dict[str, Stage] = {name: import_module(f"{__name__}.{name}").STAGE for name in _ORDER}
