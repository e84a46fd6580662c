"""Loading the script that rendered tests/clips, so that benchmarks can extend it."""

import importlib.util
from pathlib import Path
from typing import Any


def load_renderer(script: Path) -> tuple[Any, Any]:
    """Give the script as a module, and its model of a body."""
    spec = importlib.util.spec_from_file_location("renderer", script)
    assert spec and spec.loader
    spec.loader.exec_module(renderer := importlib.util.module_from_spec(spec))
    renderer.torch.set_grad_enabled(False)
    renderer.torch.set_num_threads(1)
    return renderer, renderer.anny.Anny().to(dtype=renderer.torch.float32)
